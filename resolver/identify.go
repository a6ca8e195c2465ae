package resolver

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
)

func isIP(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// canonical returns the one spelling of a name or an IP address.
func canonical(name string) string {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// identify is step one: which host is meant.
func (j *job) identify() (*subject, error) {
	name := j.req.Name
	listed, err := j.inv.Has(j.ctx, name)
	if err != nil {
		return nil, err
	}
	if listed || inventory.IsLocalhost(name) {
		return j.subject(name, "inventory")
	}
	if err := j.guardEmptyDelegate(); err != nil {
		return nil, err
	}
	if name == "" {
		name, j.req.DelegatedBy = j.req.DelegatedBy, ""
		return j.subject(name, "inventory")
	}

	hosts, err := j.inv.Hosts(j.ctx)
	if err != nil {
		return nil, err
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h Listing) bool { return inventory.IsLocalhost(h.Name) })
	matches, err := j.otherSpellings(hosts)
	if err != nil {
		return nil, err
	}
	if len(matches) > 0 {
		return j.theOne(matches)
	}
	outside, err := j.subject(name, "not in the inventory")
	if err != nil {
		return nil, err
	}
	if matches, err = j.guardNearMiss(outside, hosts); err != nil {
		return nil, err
	} else if len(matches) > 0 {
		return j.theOne(matches)
	}
	return outside, nil
}

type match struct{ name, why string }

// otherSpellings returns the hosts that the requested name is another way to write.
func (j *job) otherSpellings(hosts []Listing) ([]match, error) {
	name := canonical(j.req.Name)
	spellings := j.underDomains(name)
	lines, err := j.hostsLinesWith(name)
	if err != nil {
		return nil, err
	}
	var matches []match
	for _, h := range hosts {
		host, address := canonical(h.Name), canonical(cmp.Or(h.Address, h.Name))
		onLine := slices.IndexFunc(lines, func(line *hostsLine) bool {
			// A line's IP address stands for a host only if that line is where the host's address comes from.
			return slices.Contains(line.names, address) && address != "localhost" || !isIP(name) && slices.Contains(line.names, host)
		})
		switch {
		case host == name:
			matches = append(matches, match{h.Name, "inventory, in another letter case"})
		case slices.Contains(spellings, host):
			matches = append(matches, match{h.Name, "inventory, under domains"})
		case slices.Contains(spellings, address):
			matches = append(matches, match{h.Name, "inventory, by its address"})
		case onLine >= 0 && (!isIP(name) || j.listedAs(address, name)):
			matches = append(matches, match{h.Name, lines[onLine].pos.String()})
		}
	}
	return matches, nil
}

// listedAs reports whether ip is among the addresses that the hosts files give to name.
func (j *job) listedAs(name, ip string) bool {
	addresses, _, err := j.fromHostsFiles(name, true)
	return err == nil && slices.Contains(addresses, ip)
}

// underDomains returns a canonical name, and then the names that domains: makes equal to it.
func (j *job) underDomains(name string) []string {
	names := []string{name}
	if isIP(name) {
		return names
	}
	for _, domain := range j.cfg.Domains {
		if short, found := strings.CutSuffix(name, "."+domain); found {
			names = append(names, short)
		} else {
			names = append(names, name+"."+domain)
		}
	}
	return names
}

// theOne returns the first of the matching hosts, provided that work would go the same way for all.
func (j *job) theOne(matches []match) (*subject, error) {
	first, err := j.subject(matches[0].name, matches[0].why)
	if err != nil || len(matches) == 1 {
		return first, err
	}
	const listAtMost = 10
	ambiguous := fault.New("%q is ambiguous: it matches %d hosts with different routes", j.req.Name, len(matches)).
		WithHint("use the inventory name of the one that you mean")
	var ways []string
	for i, m := range matches {
		if i >= listAtMost && len(ways) > 1 {
			break
		}
		summary, way, err := j.wayTo(m.name)
		if err != nil {
			return nil, err
		}
		if i < listAtMost || !slices.Contains(ways, way) {
			ambiguous = ambiguous.WithDetail("%s   %s", m.name, summary)
		}
		ways = appendNew(ways, way)
	}
	if len(ways) > 1 {
		return nil, ambiguous
	}
	return first, nil
}

// wayTo resolves a host apart from the request. It returns a summary to show, and a text that is
// equal for two hosts only if their work lands in one place with the same rights.
func (j *job) wayTo(name string) (summary, way string, err error) {
	apart, err := j.start(j.ctx, j.cfg, Request{Name: name, Purpose: j.req.Purpose, User: j.req.User, Port: j.req.Port, Inventory: j.inv})
	if err != nil {
		return "", "", err
	}
	s, err := apart.subject(name, "")
	if err != nil {
		return "", "", err
	}
	route, err := apart.routeOf(s)
	if err != nil { // one host without a route is enough to make the name ambiguous
		summary = fault.FirstLine(err)
		return summary, summary, nil
	}
	if route.Target == nil {
		return route.Connection + " connection", route.Connection + " " + name, nil
	}
	var places []string
	for hop := route.Target; hop != nil; hop = hop.Via {
		places = append(places, hop.String())
		way += fmt.Sprintf("%s %q %q %q ", hop, hop.Login.KeyFiles, string(hop.Login.Password), string(hop.Login.Key))
		if hop.Command != nil {
			places, way = append(places, hop.Command.Program), way+string(hop.Command.Line)
		}
	}
	summary = strings.Join(places, " via ") + "   " + route.Target.From["address"]
	if c := route.Container; c != nil {
		summary, way = "container "+c.Name+" on "+summary, way+fmt.Sprint(*c)
	}
	return summary, way, nil
}
