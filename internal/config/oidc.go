package config

import (
	"strings"

	"github.com/errandbot/errand/internal/oauth"
)

// OIDC is the identity provider through which admins sign in to the console.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Emails, Groups                 []string
	GroupsClaim                    string
}

func (c *Config) readOIDC(env *environment) {
	list := func(name string) (values []string) {
		for value := range strings.SplitSeq(env.text(name, ""), ",") {
			if value = strings.TrimSpace(value); value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	o := OIDC{
		// As written, since a token's issuer must equal it, with or without a last slash.
		Issuer: env.text("OIDC_ISSUER", ""), ClientID: env.text("OIDC_CLIENT_ID", ""), ClientSecret: env.secret("OIDC_CLIENT_SECRET"),
		Emails: list("OIDC_ADMIN_EMAILS"), Groups: list("OIDC_ADMIN_GROUPS"), GroupsClaim: env.text("OIDC_GROUPS_CLAIM", "groups"),
	}
	nobody := len(o.Emails)+len(o.Groups) == 0
	switch {
	case o.Issuer == "" && o.ClientID == "" && nobody:
		return
	case o.Issuer == "":
		env.refuse("OIDC_ISSUER", "is needed with the other OIDC_ settings: set it to the identity provider's address, such as https://accounts.google.com")
	case env.url("OIDC_ISSUER") != "" && !oauth.Secure(o.Issuer):
		env.refuse("OIDC_ISSUER", "must start with https://, unless it is on localhost")
	case o.ClientID == "":
		env.refuse("OIDC_CLIENT_ID", "is needed with OIDC_ISSUER: register a client whose redirect URL is %s/admin/oidc/callback", c.PublicURL)
	case nobody:
		env.refuse("OIDC_ISSUER", "would let nobody in: list the admins in OIDC_ADMIN_EMAILS or OIDC_ADMIN_GROUPS, with commas")
	}
	for _, email := range o.Emails {
		if name, domain, _ := strings.Cut(email, "@"); name == "" || domain == "" || strings.ContainsAny(email, "*:; ") {
			env.refuse("OIDC_ADMIN_EMAILS", "holds %q: list whole addresses, with commas, and use OIDC_ADMIN_GROUPS for many people", email)
		}
	}
	c.OIDC = &o
}
