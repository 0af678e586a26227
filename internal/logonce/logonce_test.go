package logonce_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errandbot/errand/internal/logonce"
)

func TestAMessageIsLoggedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		logger := logonce.New(slog.New(slog.NewTextHandler(&out, nil)))
		for i := range 90 {
			logger.Info("chatter")
			logger.With("try", i).Error("lasting")
			logger.Warn("another")
			time.Sleep(time.Second)
		}
		for message, want := range map[string]int{"chatter": 0, "lasting": 2, "another": 2} {
			if got := strings.Count(out.String(), message); got != want {
				t.Errorf("%s was logged %d times, want %d", message, got, want)
			}
		}
	})
}
