package main

func runHook([]string) int { return 0 }
