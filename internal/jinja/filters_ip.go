package jinja

import (
	"math/big"
	"net/netip"
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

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
