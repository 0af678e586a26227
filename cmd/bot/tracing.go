package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/tracing"
)

// openTracer returns nil if tracing is off.
func (e *environment) openTracer(node string) (*tracing.Tracer, error) {
	if e.config.Tracing == nil {
		return nil, nil
	}
	for _, variable := range e.config.Tracing { // the library knows nothing of .env
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	tracer, err := tracing.Open(e.ctx, currentVersion(), node, logonce.New(e.logger))
	if err != nil {
		return nil, fmt.Errorf("the OTEL_* variables cannot be used: %w", err)
	}
	e.atExit(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), time.Second)
		defer cancel()
		if err := tracer.Close(ctx); err != nil {
			e.logger.Warn("the last traces were not exported", "error", err)
		}
	})
	return tracer, nil
}
