package modules

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/shell"
)

// tcpStates has Linux's numbers for the states that can count as active.
var tcpStates = map[string]string{"ESTABLISHED": "01", "SYN_SENT": "02", "SYN_RECV": "03", "FIN_WAIT1": "04", "FIN_WAIT2": "05", "TIME_WAIT": "06"}

// drained returns what tells whether the port has no active connection left.
func (v *vigil) drained() (func() (bool, error), error) {
	var addresses []netip.Addr
	for _, name := range append([]string{v.Args.Text("host")}, v.Args.Texts("exclude_hosts")...) {
		address, err := netip.ParseAddr(name)
		if err != nil || !v.Args.Has("port") {
			return nil, Declined{"state=drained has no port, or has a name in place of an address"}
		}
		addresses = append(addresses, address.Unmap())
	}
	port := fmt.Sprintf(":%04X", v.Args.Int("port"))
	// The kernel prints addresses in the host's byte order.
	script := `[ -r /proc/net/tcp ] && [ $(printf '\1\0' | od -An -d) = 1 ] || exit
		cat /proc/net/tcp /proc/net/tcp6 | grep -F '` + port + ` '; [ $? -le 1 ] && say read`
	return func() (bool, error) {
		ran, err := v.Host.Script(v.Ctx, shell.Request{Text: script})
		if err == nil && len(ran.Said) == 0 {
			err = Declined{"the host's connections cannot be read from /proc"}
		}
		for line := range strings.Lines(ran.Stdout) {
			if row := strings.Fields(line); len(row) > 3 && strings.HasSuffix(row[1], port) && v.isActive(row, addresses[0], addresses[1:]) {
				return false, err
			}
		}
		return true, err
	}, nil
}

// isActive reports whether a row of /proc/net/tcp is a connection to an address that has yet to end.
func (v *vigil) isActive(row []string, to netip.Addr, excluded []netip.Addr) bool {
	near, far := socketAddress(row[1]), socketAddress(row[2])
	isMeant := near.Unmap() == to || to.IsUnspecified() && (to.Is4() && near.Unmap().Is4() || to.Is6() && near.Is6())
	return isMeant && !slices.Contains(excluded, far.Unmap()) &&
		slices.ContainsFunc(v.Args.Texts("active_connection_states"), func(name string) bool { return tcpStates[name] == row[3] })
}

// socketAddress reads ADDRESS:PORT, in which the address is little-endian words in hexadecimal.
func socketAddress(field string) netip.Addr {
	digits, _, _ := strings.Cut(field, ":")
	octets, _ := hex.DecodeString(digits) // what is malformed equals no address
	for word := range slices.Chunk(octets, 4) {
		slices.Reverse(word)
	}
	address, _ := netip.AddrFromSlice(octets)
	return address
}
