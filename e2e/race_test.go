//go:build race

package e2e

// Under the race detector, the program that the tests drive has it too.
func init() { buildFlags = append(buildFlags, "-race") }
