package facts

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// kernelRoute is a line of /proc/net/route or ipv6_route.
type kernelRoute struct {
	to      netip.Prefix
	gateway netip.Addr
	device  string
	metric  uint64
}

// fromProc is for a host without ip. The kernel lists IPv4 addresses without their interfaces there,
// so each is placed by the route to its own network.
func (r *report) fromProc() (addresses []address, route4, route6 route) {
	var routes []kernelRoute
	for _, w := range rows(r.file("/proc/net/route")) {
		to := netip.PrefixFrom(r.hexAddress(w.at(1)), bits.OnesCount64(hexNumber(w.at(7))))
		routes = append(routes, kernelRoute{to, r.hexAddress(w.at(2)), w[0], uint64(number(w.at(6)))})
	}
	for _, w := range rows(r.file("/proc/net/ipv6_route")) {
		if w.at(9) != "lo" { // which is where the routes that reject are
			routes = append(routes, kernelRoute{netip.PrefixFrom(r.hexAddress(w[0]), int(hexNumber(w.at(1)))), r.hexAddress(w.at(4)), w.at(9), hexNumber(w.at(5))})
		}
	}
	routes = append(routes, kernelRoute{netip.MustParsePrefix("127.0.0.0/8"), netip.IPv4Unspecified(), "lo", 0})
	slices.SortStableFunc(routes, func(a, b kernelRoute) int { return cmp.Or(b.to.Bits()-a.to.Bits(), cmp.Compare(a.metric, b.metric)) })
	addresses = r.addresses4(routes)
	for _, w := range rows(r.file("/proc/net/if_inet6")) {
		scope := map[string]string{"00": "global", "10": "host", "20": "link", "40": "site"}[w.at(3)]
		if prefix := netip.PrefixFrom(r.hexAddress(w[0]), int(hexNumber(w.at(2)))); prefix.IsValid() {
			addresses = append(addresses, address{Prefix: prefix, device: w.at(5), label: w.at(5), scope: scope})
		}
	}
	return addresses, defaultRoute(routes, addresses, netip.IPv4Unspecified()), defaultRoute(routes, addresses, netip.IPv6Unspecified())
}

func (r *report) addresses4(routes []kernelRoute) (addresses []address) {
	var leaf netip.Addr
	seen := map[netip.Addr]bool{}
	for _, w := range rows(r.file("/proc/net/fib_trie")) {
		if w[0] == "|--" {
			leaf, _ = netip.ParseAddr(w.at(1)) // what is not one is passed over
		}
		if w[0] != "/32" || w.at(2) != "LOCAL" || !leaf.Is4() || seen[leaf] {
			continue
		}
		a := address{Prefix: netip.PrefixFrom(leaf, 32)}
		if i := slices.IndexFunc(routes, func(k kernelRoute) bool { return k.to.Bits() > 0 && k.gateway.IsUnspecified() && k.to.Contains(leaf) }); i >= 0 {
			a = address{Prefix: netip.PrefixFrom(leaf, routes[i].to.Bits()), device: routes[i].device, label: routes[i].device}
		}
		if octets := leaf.As4(); a.Bits() < 31 && a.device != "lo" {
			binary.BigEndian.PutUint32(octets[:], binary.BigEndian.Uint32(octets[:])|(1<<(32-a.Bits())-1))
			a.broadcast = netip.AddrFrom4(octets).String()
		}
		addresses, seen[leaf] = append(addresses, a), true
	}
	// An address with no network around it can be placed only if it is the host's only one.
	outer := slices.DeleteFunc(slices.Clone(addresses), func(a address) bool { return a.device == "lo" })
	if len(outer) == 1 && outer[0].device == "" {
		a := &addresses[slices.Index(addresses, outer[0])]
		a.device = defaultRoute(routes, nil, netip.IPv4Unspecified()).device
		a.label = a.device
	}
	return addresses
}

// defaultRoute leaves from its interface's address on the gateway's network, or else from the first that reaches further than the link.
func defaultRoute(routes []kernelRoute, addresses []address, zero netip.Addr) route {
	i := slices.IndexFunc(routes, func(k kernelRoute) bool { return k.to == netip.PrefixFrom(zero, 0) })
	if i < 0 {
		return route{}
	}
	way, gateway := route{device: routes[i].device}, routes[i].gateway
	if gateway.IsValid() && !gateway.IsUnspecified() {
		way.gateway = gateway.String()
	}
	for _, a := range addresses {
		if a.device != way.device || a.Addr().Is4() != zero.Is4() || a.scope == "link" {
			continue
		} else if a.Contains(gateway) {
			return route{way.device, way.gateway, a.Addr().String()}
		}
		way.source = cmp.Or(way.source, a.Addr().String())
	}
	return way
}

// hexAddress reads an address, which for IPv4 is in the host's byte order. It is invalid if the text is none.
func (r *report) hexAddress(text string) netip.Addr {
	data, err := hex.DecodeString(text)
	if err != nil {
		return netip.Addr{}
	}
	machine := r.uname().machine
	if bigEndian := strings.HasPrefix(machine, "s390") || strings.HasPrefix(machine, "sparc") || machine == "ppc64" || machine == "ppc"; len(data) == 4 && !bigEndian {
		slices.Reverse(data)
	}
	addr, _ := netip.AddrFromSlice(data)
	return addr
}

// hexNumber returns zero for what is not one.
func hexNumber(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 32)
	return n
}
