package fetch

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// Options open parts of the private network to the tool.
type Options struct {
	// Allow lists what may be fetched although it is not public: host names
	// ("wiki.corp.example"), addresses ("10.1.2.3") and ranges ("10.1.0.0/16").
	Allow []string `yaml:"allow"`
}

// Validate names the first entry of Allow that has none of the three forms.
// Such an entry allows nothing.
func (o Options) Validate() error {
	for _, entry := range o.Allow {
		if _, ok := parseRange(entry); !ok && !hostName.MatchString(entry) {
			return fmt.Errorf("%q is not a host name, an IP address or a CIDR range; leave out any scheme, port, path or wildcard", entry)
		}
	}
	return nil
}

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

// parseRange takes an address for the range of that address alone.
func parseRange(entry string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(entry); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(entry)
	return prefix, err == nil
}

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
