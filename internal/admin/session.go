package admin

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	sessionCookie = "errand_session"

	sessionLife = 12 * time.Hour
	directLife  = 15 * time.Minute

	// checkLife is how long a platform's word on an admin holds. Asking on every
	// request would spend a rate limit that questions need.
	checkLife = 30 * time.Second
	// checkPatience keeps the console usable while a platform or the database hangs.
	checkPatience = 3 * time.Second
)

// actor holds the ID too, since people choose their own display names.
func actor(holder store.PassHolder) string {
	if holder.User == "" {
		return "admin token"
	}
	return fmt.Sprintf("%s (%s %s)", holder.Name, holder.Platform, holder.User)
}

func holderOf(room chat.Room, person chat.Person) store.PassHolder {
	return store.PassHolder{
		Platform: string(room.Platform), Workspace: room.Workspace, User: string(person.ID), Name: textutil.Excerpt(person.Name, 80),
		Groups: person.Groups, GroupsUnknown: person.GroupsUnknown,
	}
}

func personOf(holder store.PassHolder) chat.Person {
	return chat.Person{ID: chat.UserID(holder.User), Groups: holder.Groups, GroupsUnknown: holder.GroupsUnknown}
}

// hash is keyed, so that whoever can write to the database still cannot make a pass.
func (c *Console) hash(secret string) []byte {
	mac := hmac.New(sha256.New, []byte(c.options.Token))
	mac.Write([]byte(secret))
	return mac.Sum(nil)
}

// private serves only those who are signed in, and still have the right to be.
func (c *Console) private(handle func(*visit) error) http.Handler {
	return c.open(func(v *visit) error {
		switch session, err := c.sessionOf(v); {
		case err == nil:
			v.session = &session
			return handle(v)
		case !errors.Is(err, store.ErrNotFound):
			return err
		case v.Method != http.MethodGet || v.URL.RequestURI() == "/admin/":
			return v.redirect("/admin/sign-in")
		}
		return v.redirect("/admin/sign-in?next=" + url.QueryEscape(v.URL.RequestURI()))
	})
}

// sessionOf returns store.ErrNotFound for a visitor who is not signed in. It ends the session of one who is no longer an admin.
func (c *Console) sessionOf(v *visit) (store.Pass, error) {
	cookie, err := v.Cookie(sessionCookie)
	if err != nil || c.options.Token == "" {
		return store.Pass{}, store.ErrNotFound
	}
	finding, cancel := context.WithTimeout(v.Context(), checkPatience)
	defer cancel()
	session, err := c.store.Pass(finding, store.SessionPass, c.hash(cookie.Value))
	if err != nil {
		return session, err
	}
	if admin, err := c.stillAdmin(v.Context(), &session); admin || err != nil {
		return session, err
	}
	event := store.Event{Actor: "Errand", Action: "session ended", Detail: actor(session.PassHolder) + " is no longer an admin"}
	if err := c.commit(v.Context(), event, func(tx *store.Store) error { return tx.DeletePass(v.Context(), session.Hash) }); err != nil {
		return session, err
	}
	return session, store.ErrNotFound
}

func (c *Console) isAdmin(platform chat.Platform, person chat.Person) bool {
	return c.options.Policy.IsAdmin(chat.Message{Thread: chat.ThreadID{Room: chat.Room{Platform: platform}}, Author: person})
}

// admits judges a pass's holder by the present configuration, and by what was last heard of them.
func (c *Console) admits(holder store.PassHolder) bool {
	switch {
	case holder.User == "":
		return true // The token keys the hash by which a pass is found.
	case holder.Platform == oidcPlatform:
		return c.options.OIDC.admits(holder)
	}
	return c.isAdmin(chat.Platform(holder.Platform), personOf(holder))
}

// stillAdmin is admits after asking the holder's platform, if that is due. While
// it is down its last word stands, since that is when admins need the console.
func (c *Console) stillAdmin(ctx context.Context, pass *store.Pass) (bool, error) {
	platform := chat.Platform(pass.Platform)
	i := slices.IndexFunc(c.options.Services, func(s chat.Service) bool { return s.Platform() == platform })
	if i < 0 || time.Since(pass.Checked) < checkLife {
		return c.admits(pass.PassHolder), nil
	}

	person := personOf(pass.PassHolder)
	asking, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	// Bots of several workspaces can share a console, and each knows only its own people.
	if ours, _ := c.options.Services[i].Serves(asking, chat.Room{Platform: platform, Workspace: pass.Workspace}); ours {
		switch current, err := c.options.Services[i].LookUp(asking, chat.Room{Platform: platform}, person.ID); {
		case err == nil:
			person = current
		case errors.Is(err, chat.ErrOutOfSight):
			return false, nil
		}
	}
	if !c.isAdmin(platform, person) {
		return false, nil
	}
	pass.Groups, pass.GroupsUnknown, pass.Checked = person.Groups, person.GroupsUnknown, time.Now()
	return true, c.store.Do(ctx, store.SaveCheck(*pass))
}

func (c *Console) setCookie(v *visit, name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: "/admin", MaxAge: int(life.Seconds()), HttpOnly: true,
		// Lax, so that an address pasted in chat opens signed in.
		SameSite: http.SameSiteLaxMode,
		Secure:   v.TLS != nil || strings.HasPrefix(c.options.PublicURL, "https:") || strings.HasPrefix(v.Header.Get("Origin"), "https:"),
	})
}

func (c *Console) signOut(v *visit) error {
	event := store.Event{Actor: v.actor(), Action: "sign-out", Detail: "from " + v.source()}
	err := c.commit(v.Context(), event, func(tx *store.Store) error { return tx.DeletePass(v.Context(), v.session.Hash) })
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	c.setCookie(v, sessionCookie, "", -time.Second)
	return v.redirect("/admin/sign-in")
}

// switchDirect shows or hides private content. Each page that then shows some records that too.
func (c *Console) switchDirect(v *visit) error {
	var while time.Duration
	if v.PostFormValue("show") == "yes" {
		while = directLife
		if err := c.record(v, store.Event{Action: "dm-unlock", Detail: "asked to see private content"}); err != nil {
			return err
		}
	}
	if err := c.store.Do(v.Context(), store.ShowDirect(v.session.Hash, while)); err != nil {
		return err
	}
	return v.redirect(v.next())
}
