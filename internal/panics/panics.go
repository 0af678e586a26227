// Package panics keeps a panic to the call, file or turn that caused it.
package panics

import (
	"errors"
	"log/slog"
	"runtime/debug"
)

// Err stands for a panic that was caught.
var Err = errors.New("the code crashed; the details are in the log")

// Catch logs a panic and ends it there. Defer it. It sets *err to Err, if given.
func Catch(logger *slog.Logger, doing string, err *error) {
	if cause := recover(); cause != nil {
		logger.Error("panic while "+doing, "panic", cause, "stack", string(debug.Stack()))
		if err != nil {
			*err = Err
		}
	}
}
