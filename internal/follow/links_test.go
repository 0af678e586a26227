package follow

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAnAddressHasOneSpelling(t *testing.T) {
	base, _ := url.Parse("https://x.example/docs/a")
	parts := []string{"/", "//", "..", ".", "a", "é", "%c3%a9", "%2F", "%2e", "%", "?", "#", "&", "utm_a=1", " ", "\xff", "\x00", "https://", "X.example", ":443", "me@", "\\"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var link strings.Builder
		for range random.IntN(7) {
			link.WriteString(parts[random.IntN(len(parts))])
		}
		address := resolveLink(base, link.String())
		if address == nil || !scopeOf(base.JoinPath("..")).contains(address) {
			continue
		}
		name := address.String()
		if again := resolveLink(base, name); again == nil || again.String() != name || !utf8.ValidString(name) || strings.Contains(name, "#") {
			t.Fatalf("%q became %q, and then %v", link.String(), name, again)
		}
	}
}

func TestLinksToFilesOnEachHost(t *testing.T) {
	for repository, want := range map[string]string{
		"https://github.com/a/b.git":      "https://github.com/a/b/blob/team/v%231",
		"https://gitlab.example/a/b/c/":   "https://gitlab.example/a/b/c/-/blob/team/v%231",
		"https://codeberg.org/a/b":        "https://codeberg.org/a/b/src/team/v%231",
		"https://code.example:8443/a.git": "https://code.example:8443/a/blob/team/v%231",
	} {
		if got := fileAddress(repository, "team/v#1"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
