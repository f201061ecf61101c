// Package conformance holds the contract between bedsit and a host, written once as scenarios that
// run on every real host, and on every route by which that host can be started:
//
//	go test -tags realhosts ./host/conformance
//	go test -tags realhosts ./host/conformance -run '/^claude$'
//
// A scenario names no host. What differs between hosts, such as the name of the shell tool, is in
// one driver for each, in driver_HOST_test.go. A scenario is skipped only where the host's
// descriptor declares that it lacks the ability. What only one host has is tested in only_HOST_test.go.
//
// Most scenarios share one start of their host, in the order that scenes_test.go gives. This runs one alone:
//
//	go test -tags realhosts ./host/conformance -run 'TestMail$/^claude$/interruptStopsATurn'
//
// To add a host, teach package realhost to install it, and write its driver.
package conformance
