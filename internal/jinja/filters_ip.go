package jinja

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// network is an address with a prefix length, which is the full one unless it was written.
type network struct {
	netip.Prefix
	written bool
}

func parseNetwork(v any) (n network, ok bool) {
	text, mask, written := strings.Cut(value.Str(v), "/")
	address, err := netip.ParseAddr(text)
	if number, isNumber := new(big.Int).SetString(text, 10); isNumber {
		if address, ok = addressOf(number, number.BitLen() <= 32); ok {
			err = nil
		}
	}
	length := address.BitLen()
	if dotted := net.ParseIP(mask).To4(); dotted != nil {
		if ones, size := net.IPMask(dotted).Size(); size > 0 {
			mask = strconv.Itoa(ones)
		}
	}
	if written && err == nil {
		length, err = strconv.Atoi(mask)
	}
	n = network{netip.PrefixFrom(address, length), written}
	return n, err == nil && n.IsValid()
}

func addressOf(n *big.Int, is4 bool) (netip.Addr, bool) {
	size := map[bool]int{true: 4, false: 16}[is4]
	if n.Sign() < 0 || n.BitLen() > 8*size {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(n.FillBytes(make([]byte, size)))
}

func numberOf(address netip.Addr) *big.Int { return new(big.Int).SetBytes(address.AsSlice()) }

func (n network) size() *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), uint(n.Addr().BitLen()-n.Bits()))
}

// nth returns an address of the network. A negative index counts from its end.
func (n network) nth(index *big.Int) (netip.Addr, bool) {
	if index.Sign() < 0 {
		index = new(big.Int).Add(index, n.size())
	}
	address, ok := addressOf(new(big.Int).Add(numberOf(n.Masked().Addr()), index), n.Addr().Is4())
	return address, ok && n.Contains(address)
}

func (n network) at(index int64) netip.Addr {
	address, _ := n.nth(big.NewInt(index))
	return address
}

func (n network) holds(other network) bool {
	return n.Contains(other.Addr()) && other.Bits() >= n.Bits()
}

// usable returns the first and the last address for hosts.
func (n network) usable() (first, last netip.Addr) {
	if n.Addr().BitLen()-n.Bits() < 2 {
		return n.at(0), n.at(-1)
	}
	return n.at(1), n.at(-2)
}

func (n network) mask(inverted bool) string {
	mask := net.CIDRMask(n.Bits(), n.Addr().BitLen())
	for i := range mask {
		if inverted {
			mask[i] = ^mask[i]
		}
	}
	address, _ := netip.AddrFromSlice(mask)
	return address.String()
}

func (n network) reverseName() string {
	var labels []string
	for _, b := range slices.Backward(n.Addr().AsSlice()) {
		if n.Addr().Is4() {
			labels = append(labels, strconv.Itoa(int(b)))
		} else {
			labels = append(labels, fmt.Sprintf("%x.%x", b&15, b>>4))
		}
	}
	return strings.Join(labels, ".") + map[bool]string{true: ".in-addr.arpa.", false: ".ip6.arpa."}[n.Addr().Is4()]
}

func (n network) isPrivate() bool {
	return n.Addr().IsPrivate() || n.Addr().IsLinkLocalUnicast() || slices.ContainsFunc([]string{"100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15"},
		func(other string) bool { return netip.MustParsePrefix(other).Contains(n.Addr()) })
}

func when(holds bool, v any) any {
	if holds {
		return v
	}
	return nil
}

// ask answers one of ipaddr's queries by name. Given is the value as it came.
func (n network) ask(query string, given any) (answer any, known bool) {
	address, single := n.Addr(), n.IsSingleIP()
	isBase, tiny := address == n.Masked().Addr(), n.Addr().BitLen()-n.Bits() < 2
	first, last := n.usable()
	switch query {
	case "":
		if !n.written {
			return address.String(), true
		}
		return n.String(), true
	case "bool":
		return true, true
	case "address", "ip":
		return when(tiny || !isBase || address.Is6(), address.String()), true
	case "host":
		return when(tiny || !isBase, n.String()), true
	case "address/prefix", "host/prefix", "ip/prefix", "gateway", "gw", "hostnet", "router":
		return when(!single && (tiny || !isBase && address != n.at(-1)), n.String()), true
	case "type":
		return map[bool]string{true: "network", false: "address"}[isBase && !single], true
	case "ipv6", "v6":
		if address.Is4() {
			return netip.PrefixFrom(netip.AddrFrom16(address.As16()), 128).String(), true
		}
		return given, true
	case "ipv4", "v4":
		if address.Is4In6() {
			return netip.PrefixFrom(address.Unmap(), 32).String(), true
		}
		return when(address.Is4(), given), true
	case "cidr":
		return n.String(), true
	case "net":
		return when(!single && isBase, n.String()), true
	case "subnet", "network/prefix":
		return n.Masked().String(), true
	case "network", "network_id":
		return n.Masked().Addr().String(), true
	case "netmask":
		return n.mask(false), true
	case "hostmask", "wildcard":
		return n.mask(true), true
	case "prefix":
		return int64(n.Bits()), true
	case "broadcast":
		return when(!tiny, n.at(-1).String()), true
	case "first_usable":
		return when(!single, first.String()), true
	case "last_usable":
		return when(!single, last.String()), true
	case "range_usable":
		return when(!single, first.String()+"-"+last.String()), true
	case "next_usable":
		return when(!single && address.Less(last), address.Next().String()), true
	case "previous_usable":
		return when(!single && first.Less(address), address.Prev().String()), true
	case "size":
		return value.Integer(n.size()), true
	case "size_usable":
		return value.Integer(new(big.Int).Sub(n.size(), big.NewInt(map[[2]bool]int64{{false, false}: 2, {true, true}: 1}[[2]bool{tiny, single}]))), true
	case "int":
		if n.written {
			return fmt.Sprint(numberOf(address), "/", n.Bits()), true
		}
		return value.Integer(numberOf(address)), true
	case "version":
		return map[bool]int64{true: 4, false: 6}[address.Is4()], true
	case "revdns":
		return n.reverseName(), true
	case "wrap":
		if address.Is6() {
			return strings.Replace(value.Str(given), strings.Split(value.Str(given), "/")[0], "["+address.String()+"]", 1), true
		}
		return given, true
	}
	is, known := map[string]bool{
		"private": n.isPrivate(), "public": address.IsGlobalUnicast() && !n.isPrivate(), "unicast": !address.IsMulticast(),
		"multicast": address.IsMulticast(), "loopback": address.IsLoopback(), "lo": address.IsLoopback(), "link-local": address.IsLinkLocalUnicast(),
	}[query]
	return when(is, given), known
}

// ipaddr returns false for what is no address, and leaves such items out of a list.
func (a *args) ipaddr(v, query any, version int) any {
	if items, several := value.Items(v); several {
		return &value.List{Items: slices.DeleteFunc(mapped(items, func(item any) any { return a.ipaddr(item, query, version) }),
			func(answer any) bool { return !a.truth(answer) })}
	}
	n, ok := parseNetwork(v)
	if !ok || version == 4 && !n.Addr().Is4() || version == 6 && !n.Addr().Is6() {
		return false
	}
	if answer, known := n.ask(value.Str(query), v); known {
		return answer
	}
	if index, isNumber := new(big.Int).SetString(value.Str(query), 10); isNumber {
		if address, ok := n.nth(index); n.IsSingleIP() {
			return a.ipaddr(v, "", 0)
		} else if ok {
			return netip.PrefixFrom(address, n.Bits()).String()
		}
		return false
	}
	within, ok := parseNetwork(query)
	a.require(ok, "pinhop does not know the query %q", value.Str(query))
	return when(within.holds(n), v)
}

func (a *args) network(i int) network {
	n, ok := parseNetwork(a.v[i])
	a.require(ok, "%s is not an address or a network", a.signature.fixed[i].name)
	return n
}

func (a *args) bigNumber(i int) *big.Int {
	n, ok := new(big.Int).SetString(a.printed(i), 10)
	a.require(ok, "%s must be a whole number", a.signature.fixed[i].name)
	return n
}

func (a *args) ipWrap(v any) any {
	if items, several := value.Items(v); several {
		return mapped(items, a.ipWrap)
	} else if wrapped := a.ipaddr(v, "wrap", 6); a.truth(wrapped) {
		return wrapped
	}
	return v
}

func ipSubnet(a *args) any {
	n, ok := parseNetwork(a.v[0])
	if !ok {
		return false
	} else if a.v[1] == "" {
		return n.String()
	}
	length := int(a.bigNumber(1).Int64())
	if n.IsSingleIP() {
		return when(length >= 0 && length <= n.Bits(), netip.PrefixFrom(n.Addr(), length).Masked().String())
	}
	a.require(length >= n.Bits() && length <= n.Addr().BitLen(), "the subnets must be smaller than the network")
	if a.v[2] == nil {
		return new(big.Int).Lsh(big.NewInt(1), uint(length-n.Bits())).String()
	}
	if address, ok := n.nth(new(big.Int).Lsh(a.bigNumber(2), uint(n.Addr().BitLen()-length))); ok {
		return netip.PrefixFrom(address, length).String()
	}
	return false
}

func init() {
	filters.add("ansible.utils ansible.netcommon", builtins{
		"ipaddr(value, query='', version=False)": func(a *args) any { return a.ipaddr(a.v[0], a.v[1], a.whole(2)) },
		"ipv4(value, query='')":                  func(a *args) any { return a.ipaddr(a.v[0], a.v[1], 4) },
		"ipv6(value, query='')":                  func(a *args) any { return a.ipaddr(a.v[0], a.v[1], 6) },
		"ipwrap(value)":                          func(a *args) any { return a.ipWrap(a.v[0]) },
		"ipsubnet(value, query='', index=None)":  ipSubnet,
		"ipmath(value, amount)": func(a *args) any {
			address := a.network(0).Addr()
			moved, ok := addressOf(new(big.Int).Add(numberOf(address), a.bigNumber(1)), address.Is4())
			a.require(ok, "the result is no address")
			return moved.String()
		},
		"nthhost(value, query)": func(a *args) any {
			if address, ok := a.network(0).nth(a.bigNumber(1)); ok {
				return address.String()
			}
			return false
		},
		"next_nth_usable|previous_nth_usable(value, offset)": func(a *args) any {
			n, offset := a.network(0), a.bigNumber(1)
			if a.name[0] == 'p' {
				offset.Neg(offset)
			}
			first, last := n.usable()
			address, ok := addressOf(offset.Add(offset, numberOf(n.Addr())), n.Addr().Is4())
			return when(ok && !address.Less(first) && !last.Less(address), address.String())
		},
		"network_in_network(value, test)": func(a *args) any { return a.network(0).holds(a.network(1)) },
		"network_in_usable(value, test)": func(a *args) any {
			first, last := a.network(0).usable()
			return a.network(0).holds(a.network(1)) && !a.network(1).at(0).Less(first) && !last.Less(a.network(1).at(-1))
		},
	})
}
