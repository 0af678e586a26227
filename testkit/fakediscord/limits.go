package fakediscord

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/errandbot/errand/testkit/fakechat"
)

type rate struct {
	calls int
	per   time.Duration
}

// Discord documents the first two. It publishes no limits for routes: the one
// for messages is what is commonly seen, and the last is a plausible one.
var (
	globalRate   = rate{50, time.Second}
	identifyRate = rate{1, 5 * time.Second}
	messageRate  = rate{5, 5 * time.Second}
	routeRate    = rate{10, time.Second}
)

type rateLimits struct {
	speedup  int // zero while the limits are off
	windows  map[string]*window
	exceeded int
}

type window struct {
	used int
	end  time.Time
}

// EnforceLimits implements fakechat.Platform. It also holds interactions to
// their three seconds, which are never sped up.
func (s *Server) EnforceLimits(speedup int) {
	defer s.lock()()
	s.limits = rateLimits{speedup: speedup, windows: map[string]*window{}}
}

// RateLimited counts the calls that the limits have answered with 429.
func (s *Server) RateLimited() int {
	defer s.lock()()
	return s.limits.exceeded
}

// take counts a call. Remaining is negative if it is one too many.
func (l *rateLimits) take(key string, r rate) (remaining int, resetAfter time.Duration) {
	now, w := time.Now(), l.windows[key]
	if w == nil || !now.Before(w.end) {
		w = &window{end: now.Add(r.per / time.Duration(l.speedup))}
		l.windows[key] = w
	}
	w.used++
	return r.calls - w.used, w.end.Sub(now)
}

func (l *rateLimits) identify() bool {
	if l.speedup == 0 {
		return true
	}
	remaining, _ := l.take("identify", identifyRate)
	return remaining >= 0
}

// limit sets the rate headers, and returns the 429 if one is due.
func (s *Server) limit(header http.Header, r *http.Request, rt route) *response {
	defer s.lock()()
	l := &s.limits
	if l.speedup == 0 {
		return nil
	}
	if !rt.byInteraction() {
		if remaining, wait := l.take("global", globalRate); remaining < 0 {
			l.exceeded++
			return tooMany(header, wait, true)
		}
	}
	allowed := routeRate
	if rt.op == fakechat.OpPost || rt.op == fakechat.OpEdit || rt.op == fakechat.OpDelete {
		allowed = messageRate
	}
	remaining, wait := l.take(rt.pattern+cmp.Or(r.PathValue("channel"), r.PathValue("guild"), r.PathValue("token")), allowed)
	header.Set("X-RateLimit-Bucket", fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(rt.pattern))))
	header.Set("X-RateLimit-Limit", strconv.Itoa(allowed.calls))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(remaining, 0)))
	header.Set("X-RateLimit-Reset", fmt.Sprintf("%.3f", float64(time.Now().Add(wait).UnixMilli())/1000))
	header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", seconds(wait)))
	if remaining < 0 {
		l.exceeded++
		return tooMany(header, wait, false)
	}
	return nil
}

// seconds rounds up to the millisecond, so that waiting that long is enough.
func seconds(d time.Duration) float64 { return max(math.Ceil(d.Seconds()*1000), 1) / 1000 }

func tooMany(header http.Header, wait time.Duration, global bool) *response {
	header.Set("Retry-After", strconv.Itoa(int(math.Ceil(seconds(wait)))))
	header.Set("X-RateLimit-Scope", "user")
	if global {
		header.Set("X-RateLimit-Scope", "global")
		header.Set("X-RateLimit-Global", "true")
	}
	return &response{status: http.StatusTooManyRequests, body: encode(struct {
		Message    string  `json:"message"`
		RetryAfter float64 `json:"retry_after"`
		Global     bool    `json:"global"`
	}{"You are being rate limited.", seconds(wait), global})}
}
