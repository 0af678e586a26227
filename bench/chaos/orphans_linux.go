package main

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers the exits that run no clean-up, such as kill -9.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
