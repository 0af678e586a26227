package livecheck

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// Warnings is a slog.Handler that collects what an adapter warns of. The zero value is ready.
type Warnings struct {
	mu    sync.Mutex
	lines []string
}

// Enabled implements slog.Handler.
func (*Warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// Handle implements slog.Handler.
func (w *Warnings) Handle(_ context.Context, record slog.Record) error {
	words := []string{record.Message}
	for attr := range record.Attrs {
		words = append(words, attr.Value.String())
	}
	line := strings.Join(words, ": ")
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.lines, line) {
		w.lines = append(w.lines, line)
	}
	return nil
}

// WithAttrs implements slog.Handler.
func (w *Warnings) WithAttrs([]slog.Attr) slog.Handler { return w }

// WithGroup implements slog.Handler.
func (w *Warnings) WithGroup(string) slog.Handler { return w }

func (w *Warnings) take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines := w.lines
	w.lines = nil
	return strings.Join(lines, "; ")
}
