package facts

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

const sysNet = "/sys/class/net/"

// The default route is the one to the far addresses that Ansible asks about. Asking sends no packet.
// Interfaces are listed in the folder's own order, which is that of all_ipv4_addresses.
var network = &family{
	name: "network", aliases: "all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces",
	linuxOnly: true, brings: []*family{platform, distribution}, parse: parseNetwork,
	probes: []*probe{{
		paths: sysNet + "*/brif/*",
		files: sysNet + strings.Join(strings.Fields(`*/address */mtu */operstate */type */flags */speed */bridge/bridge_id */bridge/stp_state
			*/bonding/slaves */bonding/mode */bonding/miimon */bonding/lacp_rate */bonding/primary */bonding/all_slaves_active */bonding_slave/perm_hwaddr`), " "+sysNet),
		script: `_part interfaces; ls -f /sys/class/net || find /sys/class/net -maxdepth 1
_part devices; _dir=$PWD
for _p in /sys/class/net/*/device /sys/class/net/*/device/driver/module; do cd -P "$_p" && printf '%s %s\n' "$_p" "${PWD##*/}"; done; cd "$_dir"
_part addresses
if ip -o addr; then _part route4; ip -4 route get 8.8.8.8; _part route6; ip -6 route get 2404:6800:400a:800::1012
else _files="$_files /proc/net/route /proc/net/fib_trie /proc/net/if_inet6 /proc/net/ipv6_route"; fi`,
	}},
}

// address is one of an interface's. Its label is the interface's name, or an alias such as eth0:1.
type address struct {
	netip.Prefix
	device, label, broadcast, scope string
	secondary                       bool
}

type route struct{ device, gateway, source string }

func parseNetwork(r *report) {
	addresses, route4, route6 := r.fromIP()
	if !r.has("route4") {
		addresses, route4, route6 = r.fromProc()
	}
	names, hardware := r.interfaceNames(addresses), pairs(r.part("devices"), " ")
	interfaces, place := new(value.Map), map[string]int{}
	for i, name := range names {
		interfaces.Put(name, r.link(name, hardware))
		place[name] = i
	}
	slices.SortStableFunc(addresses, func(a, b address) int { return place[a.device] - place[b.device] })

	var all4, all6 []string
	for _, a := range addresses {
		if a.Addr().Is4() && !a.Addr().IsLoopback() {
			all4 = append(all4, a.Addr().String())
		} else if !a.Addr().IsLoopback() {
			all6 = append(all6, a.Addr().String())
		}
		a.addTo(interfaces)
	}
	var listed []string
	for _, e := range interfaces.Entries() {
		listed = append(listed, strings.ReplaceAll(e.Name(), ":", "_"))
		r.set(listed[len(listed)-1], e.Value)
	}
	r.set("interfaces", value.ListOf(listed), "all_ipv4_addresses", value.ListOf(all4), "all_ipv6_addresses", value.ListOf(all6),
		"default_ipv4", r.defaults(route4, addresses, interfaces), "default_ipv6", r.defaults(route6, addresses, interfaces))
}

func (r *report) fromIP() (addresses []address, route4, route6 route) {
	for line := range strings.Lines(r.part("addresses")) {
		w := row(strings.Fields(upTo(line, `\`)))
		a := address{device: w.at(1), label: w.at(1), broadcast: w.after("brd"), scope: w.after("scope"), secondary: slices.Contains(w, "secondary")}
		written := w.at(3)
		if _, bits, _ := strings.Cut(w.after("peer"), "/"); bits != "" {
			written += "/" + bits
		}
		if w.at(2) == "inet" {
			a.label = w.at(len(w) - 1)
		}
		var err error
		if a.Prefix, err = netip.ParsePrefix(written); err == nil {
			addresses = append(addresses, a)
		}
	}
	routeIn := func(part string) route {
		w := row(strings.Fields(r.part(part)))
		if w.at(0) == "unreachable" || w.at(0) == "prohibit" {
			return route{}
		} else if gateway := w.after("via"); gateway != "inet6" {
			return route{w.after("dev"), gateway, w.after("src")}
		}
		return route{w.after("dev"), w.after("inet6"), w.after("src")}
	}
	return addresses, routeIn("route4"), routeIn("route6")
}

// interfaceNames also has those that only their addresses betray, for a host without /sys.
func (r *report) interfaceNames(addresses []address) (names []string) {
	seen := map[string]bool{"": true}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for name := range strings.FieldsSeq(r.part("interfaces")) {
		if name = path.Base(name); r.files[sysNet+name+"/mtu"] != nil {
			add(name)
		}
	}
	for _, a := range addresses {
		add(a.device)
	}
	return names
}

var linkTypes = map[string]string{"1": "ether", "32": "infiniband", "512": "ppp", "772": "loopback", "65534": "tunnel"}

// link returns what /sys has on an interface.
func (r *report) link(name string, hardware map[string]string) *value.Map {
	link := value.MapOf("device", name)
	read := func(file string) string { return r.file(sysNet + name + "/" + file) }
	if read("mtu") == "" {
		return link
	}
	const promiscuous = 0x100
	flags, _ := strconv.ParseInt(read("flags"), 0, 64) // without them, none is set
	link.Update(value.MapOf("mtu", number(read("mtu")), "active", read("operstate") != "down", "promisc", flags&promiscuous != 0,
		"type", cmp.Or(linkTypes[read("type")], "unknown")))
	for _, pair := range [][2]string{
		{"macaddress", read("address")}, {"perm_macaddress", read("bonding_slave/perm_hwaddr")}, {"primary", read("bonding/primary")},
		{"pciid", hardware[sysNet+name+"/device"]}, {"module", hardware[sysNet+name+"/device/driver/module"]},
	} {
		if pair[1] != "" && pair[1] != "00:00:00:00:00:00" {
			link.Put(pair[0], pair[1])
		}
	}
	if read("speed") != "" {
		link.Put("speed", number(read("speed")))
	}
	if read("bridge/bridge_id") != "" {
		var ports []string
		for _, found := range slices.Sorted(maps.Keys(r.present)) {
			if port, ok := strings.CutPrefix(found, sysNet+name+"/brif/"); ok {
				ports = append(ports, port)
			}
		}
		link.Update(value.MapOf("type", "bridge", "interfaces", value.ListOf(ports), "id", read("bridge/bridge_id"), "stp", read("bridge/stp_state") == "1"))
	}
	if read("bonding/mode") != "" {
		link.Update(value.MapOf("type", "bonding", "slaves", value.ListOf(strings.Fields(read("bonding/slaves"))),
			"mode", upTo(read("bonding/mode"), " "), "miimon", read("bonding/miimon"), "lacp_rate", upTo(read("bonding/lacp_rate"), " ")))
		if read("bonding/primary") != "" {
			link.Put("all_slaves_active", read("bonding/all_slaves_active") == "1")
		}
	}
	return link
}

func (a address) fields() *value.Map {
	prefix := strconv.Itoa(a.Bits())
	if !a.Addr().Is4() {
		return value.MapOf("address", a.Addr().String(), "prefix", prefix, "scope", a.scope)
	}
	return value.MapOf("address", a.Addr().String(), "broadcast", a.broadcast, "netmask", net.IP(net.CIDRMask(a.Bits(), 32)).String(),
		"network", a.Masked().Addr().String(), "prefix", prefix)
}

func (a address) addTo(interfaces *value.Map) {
	if a.device == "" {
		return
	} else if interfaces.Value(a.label) == nil {
		interfaces.Put(a.label, new(value.Map))
	}
	add := func(name, list string) {
		link := interfaces.Value(name).(*value.Map)
		link.Put(list, &value.List{Items: append(value.AsList(link.Value(list)), a.fields())})
	}
	switch link := interfaces.Value(a.label).(*value.Map); {
	case !a.Addr().Is4():
		add(a.label, "ipv6")
	case link.Value("ipv4") == nil && !a.secondary:
		link.Put("ipv4", a.fields())
	default:
		if add(a.label, "ipv4_secondaries"); a.secondary && a.label != a.device {
			add(a.device, "ipv4_secondaries")
		}
	}
}

// defaults describes a default route, with the address that it leaves from.
func (r *report) defaults(way route, addresses []address, interfaces *value.Map) *value.Map {
	fields := new(value.Map)
	for _, pair := range [][2]string{{"gateway", way.gateway}, {"interface", way.device}, {"address", way.source}} {
		if pair[1] != "" {
			fields.Put(pair[0], pair[1])
		}
	}
	for _, a := range addresses {
		if link, ok := interfaces.Value(a.device).(*value.Map); ok && a.Addr().String() == way.source {
			fields.Update(a.fields())
			fields.Update(value.MapOf("macaddress", r.file(sysNet+a.device+"/address"), "mtu", link.Value("mtu"), "type", cmp.Or[any](link.Value("type"), "unknown")))
			if a.Addr().Is4() {
				fields.Put("alias", a.label)
			}
		}
	}
	return fields
}
