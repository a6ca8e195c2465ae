package facts

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// A family is a subset of facts that are gathered together.
type family struct {
	name      string
	aliases   string // other names that ask for it, with spaces between
	min       bool   // whether the subset min has it
	linuxOnly bool
	brings    []*family
	probes    []*probe
	parse     func(*report)
}

func (f *family) names() []string { return append(strings.Fields(f.aliases), f.name) }

// families has the network first, so that no interface's name hides another fact.
var families = []*family{
	network, platform, distribution, lsb, pkgMgr, serviceMgr, dateTime, user, env, selinux, apparmor, fips, hostKeys, cmdline, dns,
	local, chroot, loadavg, iscsi, nvme, hardware, virtual,
}

// unsupported are Ansible's subsets of which no fact is gathered.
var unsupported = strings.Fields("caps devices facter fibre_channel_wwn ohai python python_version system_capabilities system_capabilities_enforced systemd")

// choose returns the families that gather_subset asks for. Min is always asked for, and a subset that
// is named outright is gathered whatever else is excluded.
func choose(subsets []string) ([]*family, error) {
	if len(subsets) == 0 {
		subsets = []string{"all"}
	}
	known := []string{"all", "min"}
	for _, f := range families {
		known = append(known, f.names()...)
	}
	for _, name := range subsets {
		if slices.Contains(unsupported, name) {
			return nil, Lacking("the subset " + name)
		} else if !strings.HasPrefix(name, "!") && !slices.Contains(known, name) {
			return nil, fault.New("Bad subset '%s' given to gather_subset", name).Suggest(name, slices.Sorted(slices.Values(known)))
		}
	}
	has := func(name string) bool { return slices.Contains(subsets, name) }
	wanted := map[*family]bool{}
	for _, f := range families {
		byMin := f.min && !has("!min")
		byAll := has("all") && !has("!all") && (!f.min || f.aliases != "")
		if slices.ContainsFunc(f.names(), has) || (byMin || byAll) && !has("!"+f.name) {
			wanted[f] = true
			for _, other := range f.brings {
				wanted[other] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !wanted[f] }), nil
}
