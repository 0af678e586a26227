package admin

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	oidcStartPath    = "/admin/oidc"
	oidcCallbackPath = "/admin/oidc/callback"
	oidcCookie       = "errand_oidc"
	// oidcPlatform stands for a chat platform in a pass.
	oidcPlatform = "oidc"
	// bySubject starts the ID of someone with no verified email, so that it can never equal one that is listed.
	bySubject = "sub:"

	oidcPatience = 15 * time.Second
)

// OIDC is an identity provider, and whom it may let in.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Emails count only if the provider has verified them. Groups are looked for in the claim GroupsClaim.
	Emails, Groups []string
	GroupsClaim    string

	// discovered keeps the provider's endpoints and keys.
	discovered atomic.Pointer[oidc.Provider]
}

// admits is false for a nil OIDC, so that removing the provider ends its sessions.
func (o *OIDC) admits(holder store.PassHolder) bool {
	return o != nil && (slices.ContainsFunc(o.Emails, func(email string) bool { return lowerASCII(email) == holder.User }) ||
		slices.ContainsFunc(holder.Groups, func(group string) bool { return slices.Contains(o.Groups, group) }))
}

// lowerASCII leaves other letters alone: the Kelvin sign, for one, would become a k.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}

// client finds the provider when it is first needed, so that its outage cannot keep the bot from starting.
func (o *OIDC) client(ctx context.Context, publicURL string) (provider *oidc.Provider, config oauth2.Config, err error) {
	if provider = o.discovered.Load(); provider == nil {
		if provider, err = oidc.NewProvider(ctx, o.Issuer); err != nil {
			return nil, config, err
		}
		o.discovered.Store(provider)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	scopes := []string{oidc.ScopeOpenID, "email", "profile"}
	// Some providers send groups only for this scope, and others refuse a request that has it.
	if provider.Claims(&offered) == nil && len(o.Groups) > 0 && slices.Contains(offered.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return provider, oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: publicURL + oidcCallbackPath, Scopes: scopes,
	}, nil
}

// attempt is one sign-in's secrets. They follow from a cookie, so any replica can finish it, and only in the browser that began it.
type attempt struct{ state, nonce, verifier string }

func (c *Console) attemptOf(secret string) attempt {
	derive := func(purpose string) string { return hex.EncodeToString(c.hash(purpose + "\n" + secret)) }
	return attempt{derive("state"), derive("nonce"), derive("verifier")}
}

func (c *Console) providerFailed(step string, err error) error {
	c.logger.Warn("a sign-in through OpenID Connect failed", "step", step, "error", err)
	return refusal{http.StatusBadGateway, "The sign-in failed while " + step + ". Check OIDC_ISSUER, OIDC_CLIENT_ID and OIDC_CLIENT_SECRET; the bot's log has the cause."}
}

func (c *Console) startOIDC(v *visit) error {
	ctx, cancel := context.WithTimeout(v.Context(), oidcPatience)
	defer cancel()
	_, config, err := c.options.OIDC.client(ctx, c.options.PublicURL)
	if err != nil {
		return c.enter(v, func(*visit) (string, error) { return "", c.providerFailed("looking up the identity provider", err) })
	}
	secret := rand.Text()
	c.setCookie(v, oidcCookie, secret+"."+url.QueryEscape(v.next()), linkLife)
	a := c.attemptOf(secret)
	return v.redirect(config.AuthCodeURL(a.state, oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier)))
}

func (c *Console) finishOIDC(v *visit) error { return c.enter(v, c.admitByOIDC) }

func (c *Console) admitByOIDC(v *visit) (string, error) {
	var secret, next string
	if cookie, err := v.Cookie(oidcCookie); err == nil {
		secret, next, _ = strings.Cut(cookie.Value, ".")
	}
	a := c.attemptOf(secret)
	if secret == "" || !hmac.Equal([]byte(a.state), []byte(v.FormValue("state"))) {
		return "", refusal{http.StatusBadRequest, "That sign-in was not begun in this browser, or took too long. Try again."}
	}
	c.setCookie(v, oidcCookie, "", -time.Second)
	next, _ = url.QueryUnescape(next) // a damaged one leads to the overview
	v.Form.Set("next", next)
	if code := v.FormValue("error"); code != "" {
		return "", refusal{http.StatusUnauthorized, fmt.Sprintf("The identity provider did not sign you in: %s.", textutil.Excerpt(code, 60))}
	}

	holder, err := c.identify(v, a)
	if err != nil {
		return "", err
	}
	if !c.options.OIDC.admits(holder) {
		err := c.recordRefusal(v.Context(), holder, "has no listed verified email or group, from "+v.source())
		return "", cmp.Or[error](err, refusal{http.StatusForbidden,
			holder.Name + " is not an admin here. That takes a verified email that is in OIDC_ADMIN_EMAILS, or a group that is in OIDC_ADMIN_GROUPS."})
	}
	session := rand.Text()
	return session, c.store.InTx(v.Context(), func(tx *store.Store) error { return c.beginSession(v, tx, session, holder) })
}

// identify redeems the provider's code, and says whom it stands for.
func (c *Console) identify(v *visit, a attempt) (nobody store.PassHolder, err error) {
	ctx, cancel := context.WithTimeout(v.Context(), oidcPatience)
	defer cancel()
	o := c.options.OIDC
	provider, config, err := o.client(ctx, c.options.PublicURL)
	if err != nil {
		return nobody, c.providerFailed("looking up the identity provider", err)
	}
	token, err := config.Exchange(ctx, v.FormValue("code"), oauth2.VerifierOption(a.verifier))
	if err != nil {
		return nobody, c.providerFailed("redeeming the provider's code", err)
	}
	raw, _ := token.Extra("id_token").(string) // an empty one fails below
	id, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err == nil && id.Nonce != a.nonce {
		err = errors.New("its nonce is another sign-in's")
	}
	var claims json.RawMessage
	if err != nil || id.Claims(&claims) != nil {
		return nobody, c.providerFailed("checking the ID token", err)
	}
	holder := o.holderOf(id.Subject, store.PassHolder{}, claims)
	if o.admits(holder) && holder.Name != holder.User || provider.UserInfoEndpoint() == "" {
		return holder, nil
	}
	// Many providers keep emails, names and groups out of the token.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil || info.Subject != id.Subject || info.Claims(&claims) != nil {
		c.logger.Warn("the identity provider's user info cannot be used, so only the ID token counts", "error", err)
		return holder, nil
	}
	return o.holderOf(id.Subject, holder, claims), nil
}

// holderOf adds one set of claims to what is known. An email counts only with the word, in the same set, that it is verified.
func (o *OIDC) holderOf(subject string, known store.PassHolder, encoded json.RawMessage) store.PassHolder {
	claims := gjson.ParseBytes(encoded).Map()
	holder := store.PassHolder{Platform: oidcPlatform, User: cmp.Or(known.User, bySubject+subject), Groups: known.Groups}
	if email := claims["email"].Str; strings.Contains(email, "@") && claims["email_verified"].Bool() {
		holder.User = lowerASCII(email)
	}
	holder.Name = textutil.Excerpt(cmp.Or(claims["name"].Str, claims["email"].Str, known.Name, holder.User), 80)
	for _, group := range claims[cmp.Or(o.GroupsClaim, "groups")].Array() {
		if slices.Contains(o.Groups, group.Str) {
			holder.Groups = append(holder.Groups, group.Str)
		}
	}
	return holder
}
