//go:build !linux

package main

import "os/exec"

// dieWithParent needs Linux. Elsewhere, replicas outlive a run that is killed with -9.
func dieWithParent(*exec.Cmd) {}
