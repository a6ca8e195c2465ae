package resolver

import (
	"net/netip"
	"slices"
	"strings"
)

const fromDNS = "dns"

// lookup returns the addresses of a host and their source, which is empty if the host is its own
// address. Behind a jump, this machine's /etc/hosts and DNS describe another network and do not count.
func (j *job) lookup(host string, behind bool) (addresses []string, from string, err error) {
	name := canonical(host)
	if isIP(name) {
		return []string{name}, "", nil
	}
	addresses, from, err = j.fromHostsFiles(name, !behind)
	switch {
	case err != nil || len(addresses) > 0:
	case behind:
		return []string{host}, "", nil
	case name == "localhost":
		addresses = []string{"127.0.0.1", "::1"}
	case j.cfg.DNS.Never:
		err = &dnsError{summary: "is in no hosts file, and dns.use is never"}
	default:
		addresses, err = j.dns.lookup(j.ctx, j.cfg, strings.ToLower(host))
		from = fromDNS
	}
	return j.preferred(addresses), from, err
}

// preferred puts first the addresses in the earliest of the dns.prefer networks.
func (j *job) preferred(addresses []string) []string {
	rank := func(address string) int {
		ip, _ := netip.ParseAddr(address)
		if i := slices.IndexFunc(j.cfg.DNS.Prefer, func(p netip.Prefix) bool { return p.Contains(ip) }); i >= 0 {
			return i
		}
		return len(j.cfg.DNS.Prefer)
	}
	return slices.SortedStableFunc(slices.Values(addresses), func(a, b string) int { return rank(a) - rank(b) })
}
