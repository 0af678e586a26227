package turn

import (
	"context"
	"log/slog"
)

// riverLogger shows River's log at the debug level only. During an outage it
// reports every poll as an error, where the node's heartbeat says it once.
func riverLogger(logger *slog.Logger) *slog.Logger {
	if logger.Enabled(context.Background(), slog.LevelDebug) {
		return logger
	}
	return slog.New(slog.DiscardHandler)
}
