package export_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/errandbot/errand/tools/internal/export"
)

func FuzzAGuardOnlyAddsApostrophes(f *testing.F) {
	f.Add("\ufeffa;b\r\n\"=SUM(A1)\n\";-3\n\n@cmd|x;\"x\"y\n")
	f.Fuzz(func(t *testing.T, text string) {
		guarded := export.GuardCSV(export.Bytes("a.csv", []byte(text)))
		bare := strings.NewReplacer("'", "", "\x00", "").Replace // a wide apostrophe has NULs
		if got := string(guarded.Data); bare(got) != bare(text) || strings.Count(got, "'") != strings.Count(text, "'")+guarded.Escaped {
			t.Errorf("got %q, with %d escaped", got, guarded.Escaped)
		}
	})
}

func FuzzARewrittenCSVNeedsNoGuard(f *testing.F) {
	f.Add("a,b\n=1+cmd(),\"x\ny\"\n-3,+SUM(A1)\n")
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := export.RewriteCSV("a.csv", text); err == nil {
			if again := export.GuardCSV(export.Bytes("a.csv", file.Data)); again.Escaped > 0 {
				t.Errorf("%q holds a formula", file.Data)
			}
		}
	})
}

func FuzzANameIsNoPath(f *testing.F) {
	f.Add(`..\..//. .csv`)
	f.Fuzz(func(t *testing.T, name string) {
		if safe := export.SafeName(name); !filepath.IsLocal(safe) || strings.ContainsAny(safe, "/\\\x00") || safe[0] == '.' || len(safe) > 255 {
			t.Errorf("got %q", safe)
		}
	})
}
