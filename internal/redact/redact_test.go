package redact_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/redact"
)

const awkward = `p@ss word/"é"\+9`

func TestEverySpellingGoes(t *testing.T) {
	quoted, _ := json.Marshal(awkward)
	for _, spelling := range []string{awkward, url.QueryEscape(awkward), url.PathEscape(awkward), string(quoted[1 : len(quoted)-1])} {
		if got := redact.New(awkward).String("a " + spelling + " b " + spelling); got != "a [redacted] b [redacted]" {
			t.Errorf("%s became %s", spelling, got)
		}
	}
}

func TestASecretThatHoldsAnotherGoesWhole(t *testing.T) {
	if got := redact.New("token-1234", "token-1234-and-more").String("token-1234-and-more"); got != redact.Mark {
		t.Errorf("got %s", got)
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	const text = "Restart postgres, é 😀"
	for _, redactor := range []redact.Redactor{{}, redact.New("", "postgres", awkward)} {
		if got := redactor.String(text); got != text {
			t.Errorf("got %s", got)
		}
	}
}

func TestAnyTextComesOutCleanAndStorable(t *testing.T) {
	const secret = "sk-0123456789"
	redactor := redact.New(secret)
	pieces := []string{secret, secret[:5], secret[5:], "\x00", "\xff", "é"[:1], "é", " ", redact.Mark}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		got := redactor.String(text.String())
		if strings.Contains(got, secret) || strings.Contains(got, "\x00") || !utf8.ValidString(got) || redactor.String(got) != got {
			t.Fatalf("%q became %q", text.String(), got)
		}
	}
}

func TestLogs(t *testing.T) {
	var log strings.Builder
	writer := redact.New(awkward).Writer(&log)
	for _, handler := range []slog.Handler{slog.NewTextHandler(writer, nil), slog.NewJSONHandler(writer, nil)} {
		slog.New(handler).Error("refused", "error", errors.New("bad key "+awkward))
	}
	if strings.Count(log.String(), "bad key "+redact.Mark) != 2 {
		t.Errorf("log:\n%s", log.String())
	}
	if n, err := writer.Write([]byte(awkward)); n != len(awkward) || err != nil {
		t.Errorf("Write = %d, %v; want the length that was given", n, err)
	}
}
