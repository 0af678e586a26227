package admin

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	cookieName = "errand_session"

	linkLife    = 10 * time.Minute
	sessionLife = 12 * time.Hour
	directLife  = 15 * time.Minute

	maxAttempts   = 10
	attemptWindow = 5 * time.Minute
)

type session struct {
	store.ConsoleSession
	hash []byte
}

// actor holds the ID too, since people choose their own display names.
func (s *session) actor() string {
	if s.User == "" {
		return "admin token"
	}
	return fmt.Sprintf("%s (%s %s)", s.Name, s.Platform, s.User)
}

// hash is keyed, so that whoever can write to the database still cannot make a pass.
func (c *Console) hash(secret string) []byte {
	mac := hmac.New(sha256.New, []byte(c.options.Token))
	mac.Write([]byte(secret))
	return mac.Sum(nil)
}

// SignInLink returns a link that signs the person in once, within ten minutes.
// The caller checks that they are an admin, and shows it to nobody else.
func (c *Console) SignInLink(ctx context.Context, platform chat.Platform, person chat.Person) (string, error) {
	if c.options.Token == "" || c.options.PublicURL == "" {
		return "", errors.New("a sign-in link needs the admin token and the console's public URL")
	}
	secret := rand.Text()
	holder := store.PassHolder{Platform: string(platform), User: string(person.ID), Name: textutil.Excerpt(person.Name, 80)}
	if err := c.store.Do(ctx, store.AddPass(store.LinkPass, c.hash(secret), holder, linkLife)); err != nil {
		return "", fmt.Errorf("storing a sign-in link: %w", err)
	}
	return c.options.PublicURL + "/admin/sign-in?code=" + secret, nil
}

// private serves only those who are signed in.
func (c *Console) private(handle func(*visit) error) http.Handler {
	return c.open(func(v *visit) error {
		if cookie, err := v.Cookie(cookieName); err == nil && c.options.Token != "" {
			hash := c.hash(cookie.Value)
			found, err := c.store.ConsoleSession(v.Context(), hash)
			if err == nil {
				v.session = &session{found, hash}
				return handle(v)
			}
			if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		if v.Method != http.MethodGet || v.URL.RequestURI() == "/admin/" {
			return v.redirect("/admin/sign-in")
		}
		return v.redirect("/admin/sign-in?next=" + url.QueryEscape(v.URL.RequestURI()))
	})
}

// next is the form's destination, if that is in the console.
func (v *visit) next() string {
	to, err := url.Parse(v.FormValue("next"))
	if err != nil || !strings.HasPrefix(to.Path, "/admin/") || strings.Contains(to.Path, "..") {
		return "/admin/"
	}
	return (&url.URL{Path: to.Path, RawQuery: to.RawQuery}).String()
}

type signInView struct {
	Code, Next, Problem string
}

// signInPage only shows a link's button: a preview that fetches the link must not use it up.
func (c *Console) signInPage(v *visit) error {
	return c.render(v, http.StatusOK, "signin", "Sign in", signInView{Code: v.FormValue("code"), Next: v.next()})
}

func (c *Console) signIn(v *visit) error {
	admit := c.admitByToken
	if v.PostFormValue("code") != "" {
		admit = c.admitByLink
	}
	holder, err := admit(v)
	if refused, ok := errors.AsType[refusal](err); ok {
		return c.render(v, refused.status, "signin", "Sign in", signInView{Next: v.next(), Problem: refused.message})
	}
	if err != nil {
		return err
	}

	secret := rand.Text()
	admitted := session{store.ConsoleSession{PassHolder: holder}, c.hash(secret)}
	if err := c.log.Record(v.Context(), store.Event{Actor: admitted.actor(), Action: "sign-in", Detail: "from " + v.source()}); err != nil {
		return err
	}
	if err := c.store.Do(v.Context(), store.AddPass(store.SessionPass, admitted.hash, holder, sessionLife)); err != nil {
		return err
	}
	c.setCookie(v, secret, int(sessionLife.Seconds()))
	return v.redirect(v.next())
}

// admitByLink is not throttled. A link cannot be guessed, and it must still work
// while someone behind the same proxy guesses at the token.
func (c *Console) admitByLink(v *visit) (store.PassHolder, error) {
	holder, err := c.store.TakePass(v.Context(), store.LinkPass, c.hash(v.PostFormValue("code")))
	if errors.Is(err, store.ErrNotFound) {
		return holder, refusal{http.StatusUnauthorized, "That link was used or has expired. Send /errand admin in chat for a new one."}
	}
	return holder, err
}

func (c *Console) admitByToken(v *visit) (nobody store.PassHolder, err error) {
	// Counted before it is judged, so that attempts made at once are counted too.
	attempts, err := c.store.CountSignIns(v.Context(), v.source(), 1, attemptWindow)
	if err != nil {
		return nobody, err
	}
	if attempts > maxAttempts {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(attemptWindow.Seconds())))
		return nobody, refusal{http.StatusTooManyRequests, "Too many attempts. Wait five minutes, or send /errand admin in chat for a link."}
	}
	given := strings.TrimSpace(v.PostFormValue("token"))
	if given != "" && hmac.Equal(c.hash(given), c.hash(strings.TrimSpace(c.options.Token))) {
		_, err := c.store.CountSignIns(v.Context(), v.source(), -1, attemptWindow) // only wrong tokens count
		return nobody, err
	}
	err = c.log.Record(v.Context(), store.Event{Actor: "unknown", Action: "sign-in refused", Detail: "a wrong token from " + v.source()})
	return nobody, cmp.Or[error](err, refusal{http.StatusUnauthorized, "That is not the admin token."})
}

// source is the peer's address, or its /64, of which one host has every address.
// Forwarding headers are ignored, since the visitor can write them.
func (v *visit) source() string {
	peer, err := netip.ParseAddrPort(v.RemoteAddr)
	if err != nil {
		return "an unknown address"
	}
	address := peer.Addr().Unmap()
	if address.Is6() && !address.IsLoopback() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

func (c *Console) setCookie(v *visit, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/admin", MaxAge: seconds, HttpOnly: true,
		// Lax, so that an address pasted in chat opens signed in.
		SameSite: http.SameSiteLaxMode,
		Secure:   v.TLS != nil || strings.HasPrefix(c.options.PublicURL, "https:") || strings.HasPrefix(v.Header.Get("Origin"), "https:"),
	})
}

func (c *Console) signOut(v *visit) error {
	if _, err := c.store.TakePass(v.Context(), store.SessionPass, v.session.hash); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	c.setCookie(v, "", -1)
	return v.redirect("/admin/sign-in")
}

// switchDirect shows or hides the content of direct messages. Each page that then shows some records that too.
func (c *Console) switchDirect(v *visit) error {
	var while time.Duration
	if v.PostFormValue("show") == "yes" {
		while = directLife
		if err := c.record(v, store.Event{Action: "dm-unlock", Detail: "asked to see the content of direct messages"}); err != nil {
			return err
		}
	}
	if err := c.store.Do(v.Context(), store.ShowDirect(v.session.hash, while)); err != nil {
		return err
	}
	return v.redirect(v.next())
}
