package oauth

import (
	"net/http"
	"slices"
	"testing"
)

func FuzzChallenge(f *testing.F) {
	f.Add(`Basic realm="a,b", Bearer error="insufficient_scope", scope="a \"b", resource_metadata="https://e.test/m"`)
	f.Fuzz(func(t *testing.T, header string) {
		if challenge := ChallengeOf(http.Header{"Www-Authenticate": {header}}); slices.Contains(challenge.Scopes, "") {
			t.Errorf("got %+v", challenge)
		}
	})
}
