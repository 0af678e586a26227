package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"

	"code.dny.dev/ssrf"

	"github.com/errandbot/errand/internal/httpx"
)

const maxHeaderBytes = 256 << 10

var errPrivate = errors.New("it leads to a private, loopback or link-local address, which only an admin can allow (fetch.allow in bot.yaml)")

// Azure's platform address is private in all but its range.
var azurePlatform = netip.MustParsePrefix("168.63.129.16/32")

// guard decides on each address as it is dialled, so that neither a redirect
// nor a changed DNS answer gets round it.
type guard struct {
	hosts  []string
	ranges []netip.Prefix
	public *ssrf.Guardian
}

func newGuard(options Options) guard {
	g := guard{public: ssrf.New(ssrf.WithDeniedV4Prefixes(azurePlatform))}
	for _, entry := range options.Allow {
		if prefix, ok := parseRange(entry); ok {
			g.ranges = append(g.ranges, prefix)
		} else {
			g.hosts = append(g.hosts, canonicalHost(entry))
		}
	}
	return g
}

// permits reports whether host may be reached at the address it resolved to.
func (g guard) permits(host string, address netip.Addr) bool {
	address = address.Unmap()
	return g.public.SafeAddr(address) == nil ||
		slices.Contains(g.hosts, canonicalHost(host)) ||
		slices.ContainsFunc(g.ranges, func(allowed netip.Prefix) bool { return allowed.Contains(address) })
}

func (g guard) transport() *http.Transport {
	transport := httpx.Transport()
	transport.Proxy = nil // a proxy would dial for us, unchecked
	transport.DialContext = g.dial
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	return transport
}

func (g guard) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: timeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		if address, err := netip.ParseAddrPort(resolved); err != nil || !g.permits(host, address.Addr()) {
			return errPrivate
		}
		return nil
	}}
	connection, err := dialer.DialContext(ctx, network, target)
	if errors.Is(err, errPrivate) {
		return nil, errPrivate // without the address, which would map the network
	}
	return connection, err
}
