package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// describeMachine leaves out what it cannot learn.
func describeMachine(dir string) string {
	cpu, _ := field("/proc/cpuinfo", "model name")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	load, _ := os.ReadFile("/proc/loadavg")
	disk, _ := exec.Command("findmnt", "--noheadings", "--first-only", "--output", "FSTYPE", "--target", dir).Output()
	return fmt.Sprintf("%d × %s, Linux %s, %s, %s, load %.4s at the start.",
		runtime.NumCPU(), cpu, strings.TrimSpace(string(kernel)), strings.TrimSpace(string(disk)), runtime.Version(), load)
}

// field returns the value on a file's first line of the form "name: value".
func field(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func leadingNumber(text string) (int64, error) {
	number, _, _ := strings.Cut(text, " ")
	return strconv.ParseInt(number, 10, 64)
}

func numberField(path, name string) (int64, error) {
	value, err := field(path, name)
	if err != nil {
		return 0, err
	}
	return leadingNumber(value)
}

// mebibytes returns a memory figure of a process, such as VmRSS.
func mebibytes(pid int, name string) (float64, error) {
	kibibytes, err := numberField(fmt.Sprintf("/proc/%d/status", pid), name)
	return float64(kibibytes) / 1024, err
}

// overThreads sums a figure from one file of each of a process's threads.
func overThreads(pid int, file string, read func(path string) (int64, error)) (sum int64, err error) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, file)) // the pattern is valid
	if len(paths) == 0 {
		return 0, fmt.Errorf("cannot read the %s of process %d", file, pid)
	}
	for _, path := range paths {
		n, err := read(path)
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}

func cpuTime(pid int) (time.Duration, error) {
	nanos, err := overThreads(pid, "schedstat", func(path string) (int64, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		return leadingNumber(string(text))
	})
	return time.Duration(nanos), err
}

// wakeUps counts how often a process's threads have gone to sleep, which each does once for each time it wakes.
func wakeUps(pid int) (int64, error) {
	return overThreads(pid, "status", func(path string) (int64, error) { return numberField(path, "voluntary_ctxt_switches") })
}
