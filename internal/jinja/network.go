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
	size := 16
	if is4 {
		size = 4
	}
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
	if n.Addr().Is4() {
		return strings.Join(labels, ".") + ".in-addr.arpa."
	}
	return strings.Join(labels, ".") + ".ip6.arpa."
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
		if isBase && !single {
			return "network", true
		}
		return "address", true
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
		if address.Is4() {
			return int64(4), true
		}
		return int64(6), true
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
