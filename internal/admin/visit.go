package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// visit is one request, with the session that made it, if any.
type visit struct {
	*http.Request
	w       http.ResponseWriter
	session *store.Pass
}

// refusal is an error whose message is meant for the visitor.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var errNoPage = refusal{http.StatusNotFound, "There is no such page."}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.Request, to, http.StatusSeeOther)
	return nil
}

func (v *visit) actor() string { return actor(v.session.PassHolder) }

// readForm leaves a body with files unread, for a handler that has checked the session.
func (v *visit) readForm() error {
	whole := v.Body
	defer func() { v.Body = whole }()
	if v.Body = http.MaxBytesReader(v.w, whole, maxForm); v.ParseForm() != nil {
		return refusal{http.StatusBadRequest, "The request is malformed or too large."}
	}
	return nil
}

// field is a form's value, trimmed and fit for Postgres.
func (v *visit) field(name string) string {
	return strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(v.FormValue(name), "\x00", ""), ""))
}

// name is the person or channel that a list is narrowed to.
func (v *visit) name() string { return strings.TrimLeft(v.field("name"), "#@") }

// seen is the time that a thing had when its form was shown. A malformed one matches nothing.
func (v *visit) seen() time.Time {
	micros, _ := strconv.ParseInt(v.field("seen"), 10, 64)
	return time.UnixMicro(micros)
}

// id is the number in the page's path.
func (v *visit) id() (int64, error) {
	id, err := strconv.ParseInt(v.PathValue("id"), 10, 64)
	if err != nil {
		return 0, errNoPage
	}
	return id, nil
}

// next is the form's destination, if that is in the console.
func (v *visit) next() string {
	to, err := url.Parse(v.FormValue("next"))
	if err != nil || !strings.HasPrefix(to.Path, "/admin/") || strings.Contains(to.Path, "..") {
		return "/admin/"
	}
	return (&url.URL{Path: to.Path, RawQuery: to.RawQuery}).String()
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
