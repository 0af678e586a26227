package admin

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

const (
	linkLife = 10 * time.Minute

	maxAttempts   = 10
	attemptWindow = 5 * time.Minute
)

var errSpentLink = refusal{http.StatusUnauthorized, "That link was used or has expired. Send /errand admin in chat for a new one."}

// SignInLink returns a link that signs the person in once, within ten minutes. The caller
// shows it to nobody else. Anyone but an admin gets policy.ErrNotAdmin, which is recorded.
func (c *Console) SignInLink(ctx context.Context, room chat.Room, person chat.Person) (string, error) {
	holder := holderOf(room, person)
	if !c.isAdmin(room.Platform, person) {
		return "", cmp.Or(c.recordRefusal(ctx, holder, "asked for a link, and is not an admin"), policy.ErrNotAdmin)
	}
	if c.options.Token == "" || c.options.PublicURL == "" {
		return "", errors.New("a sign-in link needs the admin token and the console's public URL")
	}
	code := rand.Text()
	if err := c.store.Do(ctx, store.AddPass(store.Pass{Hash: c.hash(code), Kind: store.LinkPass, PassHolder: holder}, linkLife)); err != nil {
		return "", fmt.Errorf("storing a sign-in link: %w", err)
	}
	return c.options.PublicURL + "/admin/sign-in?code=" + code, nil
}

// recordRefusal records only someone's first few in a while, so that they cannot flood the log.
func (c *Console) recordRefusal(ctx context.Context, holder store.PassHolder, detail string) error {
	refusals, err := c.store.CountSignIns(ctx, hex.EncodeToString(c.hash(holder.Platform+" "+holder.User)), 1, attemptWindow)
	if err != nil || refusals > maxAttempts {
		return err
	}
	return c.log.Record(ctx, store.Event{Actor: actor(holder), Action: "sign-in refused", Detail: detail})
}

type signInView struct {
	Code, Next, Problem string
	// Page is new each time that the form is shown, and so tells a double click from a second use of a link.
	Page string
	// Provider is the address that begins a sign-in through OpenID Connect, if there is one.
	Provider string
}

func (c *Console) signInForm(v *visit) signInView {
	form := signInView{Next: v.next(), Page: rand.Text()}
	if c.options.OIDC != nil {
		// At the public address, since the provider returns there and the cookie must too.
		form.Provider = c.options.PublicURL + oidcStartPath + "?next=" + url.QueryEscape(form.Next)
	}
	return form
}

// signInPage only shows a link's button: a preview that fetches the link must not use it up.
func (c *Console) signInPage(v *visit) error {
	form := c.signInForm(v)
	form.Code = v.FormValue("code")
	return c.render(v, http.StatusOK, "signin", "Sign in", form)
}

func (c *Console) signIn(v *visit) error {
	if v.PostFormValue("code") != "" {
		return c.enter(v, c.admitByLink)
	}
	return c.enter(v, c.admitByToken)
}

// enter gives the visitor the secret of the session that admit begins, or says why there is none.
func (c *Console) enter(v *visit, admit func(*visit) (secret string, err error)) error {
	secret, err := admit(v)
	if refused, ok := errors.AsType[refusal](err); ok {
		form := c.signInForm(v)
		form.Problem = refused.message
		return c.render(v, refused.status, "signin", "Sign in", form)
	}
	if err != nil {
		return err
	}
	c.setCookie(v, sessionCookie, secret, sessionLife)
	return v.redirect(v.next())
}

// beginSession stores a session, and records that, in a transaction.
func (c *Console) beginSession(v *visit, tx *store.Store, secret string, holder store.PassHolder) error {
	session := store.Pass{Hash: c.hash(secret), Kind: store.SessionPass, PassHolder: holder, Source: v.source(), Checked: time.Now()}
	if err := tx.Do(v.Context(), store.AddPass(session, sessionLife)); err != nil {
		return err
	}
	return c.log.In(tx).Record(v.Context(), store.Event{Actor: actor(holder), Action: "sign-in", Detail: "from " + v.source()})
}

// admitByLink is not throttled. A link cannot be guessed, and it must still work
// while someone behind the same proxy guesses at the token.
func (c *Console) admitByLink(v *visit) (string, error) {
	ctx, code := v.Context(), v.PostFormValue("code")
	// Both clicks of a double click make the same secret. Without the page, nobody else can.
	secret := hex.EncodeToString(c.hash("session\n" + code + "\n" + cmp.Or(v.PostFormValue("page"), rand.Text())))

	err := c.useLink(v, c.hash(code), secret)
	if !errors.Is(err, store.ErrNotFound) {
		return secret, err
	}
	if _, err := c.store.Pass(ctx, store.SessionPass, c.hash(secret)); !errors.Is(err, store.ErrNotFound) {
		return secret, err
	}
	used, err := c.store.Pass(ctx, store.UsedLink, c.hash(code))
	if err == nil {
		err = c.recordRefusal(ctx, used.PassHolder, "their link was used again, from "+v.source())
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	return "", errSpentLink
}

func (c *Console) useLink(v *visit, hash []byte, secret string) error {
	ctx := v.Context()
	link, err := c.store.Pass(ctx, store.LinkPass, hash)
	if err != nil {
		return err
	}
	switch admin, err := c.stillAdmin(ctx, &link); {
	case err != nil:
		return err
	case !admin:
		err := c.recordRefusal(ctx, link.PassHolder, "used a link, and is no longer an admin, from "+v.source())
		return cmp.Or[error](err, refusal{http.StatusForbidden, "You are no longer one of the admins named in bot.yaml."})
	}
	return c.store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.UseLink(ctx, hash, sessionLife); err != nil {
			return err
		}
		return c.beginSession(v, tx, secret, link.PassHolder)
	})
}

func (c *Console) admitByToken(v *visit) (string, error) {
	ctx := v.Context()
	// Counted before it is judged, so that attempts made at once are counted too.
	attempts, err := c.store.CountSignIns(ctx, v.source(), 1, attemptWindow)
	if err != nil {
		return "", err
	}
	if attempts > maxAttempts {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(attemptWindow.Seconds())))
		return "", refusal{http.StatusTooManyRequests, "Too many attempts. Wait five minutes, or send /errand admin in chat for a link."}
	}
	given := strings.TrimSpace(v.PostFormValue("token"))
	if given == "" || !hmac.Equal(c.hash(given), c.hash(strings.TrimSpace(c.options.Token))) {
		err := c.log.Record(ctx, store.Event{Actor: "unknown", Action: "sign-in refused", Detail: "a wrong token from " + v.source()})
		return "", cmp.Or[error](err, refusal{http.StatusUnauthorized, "That is not the admin token."})
	}
	if _, err := c.store.CountSignIns(ctx, v.source(), -1, attemptWindow); err != nil { // only wrong tokens count
		return "", err
	}
	secret := rand.Text()
	return secret, c.store.InTx(ctx, func(tx *store.Store) error { return c.beginSession(v, tx, secret, store.PassHolder{}) })
}
