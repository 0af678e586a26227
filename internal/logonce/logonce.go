// Package logonce keeps a failure that lasts from filling the log.
package logonce

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const quietFor = time.Minute

// New returns a logger that passes on warnings and errors, each message at most
// once a minute. At the debug level it passes on everything.
func New(logger *slog.Logger) *slog.Logger {
	if logger.Enabled(context.Background(), slog.LevelDebug) {
		return logger
	}
	return slog.New(handler{logger.Handler(), new(sync.Map)})
}

type handler struct {
	slog.Handler
	// logged has the time at which each message was last passed on.
	logged *sync.Map
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if last, ok := h.logged.Load(record.Message); ok && record.Time.Sub(last.(time.Time)) < quietFor {
		return nil
	}
	h.logged.Store(record.Message, record.Time)
	return h.Handler.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.logged}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.logged}
}
