package config

import (
	"slices"
	"strings"
	"testing"
)

func TestOIDCNeedsAClientAndSomeoneToLetIn(t *testing.T) {
	const issuer, client = "OIDC_ISSUER=https://id.example/", " OIDC_CLIENT_ID=errand"
	load := func(settings string) (*Config, error) {
		return Load(append(strings.Fields(settings), "BOT_DATA_DIR="+t.TempDir()), t.TempDir())
	}
	for settings, want := range map[string]string{
		"OIDC_ADMIN_GROUPS=ops":                  "OIDC_ISSUER is needed",
		"OIDC_ISSUER=http://id.example" + client: "must start with https://",
		issuer:                                   "/admin/oidc/callback",
		issuer + client:                          "would let nobody in",
		issuer + client + " OIDC_ADMIN_EMAILS=@example.com": "list whole addresses",
	} {
		if _, err := load(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
	c, err := load(issuer + client + " OIDC_CLIENT_SECRET=the-client-secret OIDC_ADMIN_EMAILS=a@example.com,b@example.com,")
	if err != nil || c.OIDC.Issuer != "https://id.example/" || len(c.OIDC.Emails) != 2 || !slices.Contains(c.Secrets(), "the-client-secret") {
		t.Errorf("got %+v, %v", c, err)
	}
}
