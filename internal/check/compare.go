package check

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// alike returns the sets of ways that have one key, in the order of the ways. An empty key matches nothing.
func alike(all []*Way, key func(*Way) string) (sets [][]*Way) {
	index := map[string]int{}
	for _, w := range all {
		k := key(w)
		if _, known := index[k]; !known && k != "" {
			index[k], sets = len(sets), append(sets, nil)
		}
		if k != "" {
			sets[index[k]] = append(sets[index[k]], w)
		}
	}
	return sets
}

func hostOf(w *Way) string { return w.Host }

// warnOf adds a warning about some ways that belong together.
func (c *checker) warnOf(set []*Way, kind, message, hint string) {
	const shown = 6
	var hosts, evidence []string
	for _, w := range set {
		if hosts = append(hosts, w.Host); len(evidence) < shown {
			evidence = append(evidence, strings.TrimSpace(fmt.Sprintf("%s is %s   %s", w.Host, w, w.visit.Route.Target.From["address"])))
		}
	}
	c.findings.Add(finding.Finding{Severity: finding.Warning, Kind: kind, Message: message, Hint: hint}, evidence, hosts...)
}

func (c *checker) compareRoutes(all []*Way) {
	for _, set := range alike(all, func(w *Way) string {
		if !w.visit.Route.Listed {
			return ""
		}
		return w.User + "@" + w.machine()
	}) {
		if len(alike(set, hostOf)) > 1 {
			c.warnOf(set, "same-route", "several hosts have one route, so each task would run there more than once", "correct an address, or keep one name for the machine")
		}
	}
	for _, set := range alike(all, func(w *Way) string { return w.socket }) {
		if len(alike(set, (*Way).machine)) > 1 {
			c.warnOf(set, "control-path", "under plain Ansible these would share a ControlPath, and so one machine would get the work of all",
				"pinhop keeps them apart; for runs without it, give each its own ansible_control_path")
		}
	}
}

var (
	controlOption = lazyregexp.New(`(?i)(?:-o\s*["']?(control(?:path|master|persist))[=\s]+|(?:^|\s)-S\s*)["']?([^\s"']+)`)
	proxyCommand  = lazyregexp.New(`(?i)"ProxyCommand[^"]*"|'ProxyCommand[^']*'|ProxyCommand[=\s]+(?:"[^"]*"|'[^']*')`)
)

// controlPath returns what is equal for the routes whose ssh would use one master under plain Ansible, or "" if it would use none.
func controlPath(v *engine.Visit) string {
	if connection := v.Setting("ansible_connection"); strings.Contains(connection, "paramiko") {
		return ""
	}
	args := cmp.Or(v.Setting("ansible_ssh_args"), "-o ControlMaster=auto -o ControlPersist=60s") + " " + v.Setting("ansible_ssh_common_args") + " " + v.Setting("ansible_ssh_extra_args")
	options := map[string]string{}
	for _, found := range slices.Backward(controlOption().FindAllStringSubmatch(proxyCommand().ReplaceAllString(args, ""), -1)) { // the first counts
		options[strings.ToLower(cmp.Or(found[1], "controlpath"))] = found[2]
	}
	written, hop := cmp.Or(v.Setting("ansible_host", "ansible_ssh_host"), v.Name), v.Route.Target
	path, dir := options["controlpath"], v.Setting("ansible_control_path_dir")
	switch custom := v.Setting("ansible_control_path"); {
	case path == "none", slices.Contains([]string{"", "no", "false"}, strings.ToLower(options["controlmaster"])), path == "" && options["controlpersist"] == "":
		return ""
	case path == "" && custom == "":
		return strings.Join([]string{dir, written, v.Setting("ansible_port", "ansible_ssh_port"), v.Setting("ansible_user", "ansible_ssh_user")}, "\x00")
	case path == "":
		path = strings.NewReplacer("%(directory)s", dir, "%%", "%").Replace(custom)
	}
	port := strconv.Itoa(hop.Port)
	return strings.NewReplacer("%%", "%", "%h", hop.Host, "%n", written, "%p", port, "%r", hop.User, "%C", hop.Host+" "+port+" "+hop.User).Replace(path)
}

// compareDNS asks DNS for each name whose address comes from elsewhere.
func (c *checker) compareDNS(all []*Way) {
	type question struct {
		way    *Way
		name   string
		answer []string
	}
	var questions []*question
	for _, w := range all {
		route := w.visit.Route
		if _, err := netip.ParseAddr(w.Address); err != nil || c.cfg.DNS.Never { // a jump host will look it up
			continue
		}
		names := []string{route.Target.Host}
		if route.Container == nil && route.Target.Host != w.Host {
			names = append(names, w.Host)
		}
		for _, name := range names {
			if _, err := netip.ParseAddr(name); err != nil && !inventory.IsLocalhost(name) {
				questions = append(questions, &question{way: w, name: name})
			}
		}
	}
	asking, ctx := errgroup.WithContext(c.ctx)
	asking.SetLimit(32)
	for _, q := range questions {
		asking.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				q.answer, err = c.in.Resolver().AskDNS(c.cfg, q.name)
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil && c.ctx.Err() == nil {
		fmt.Fprintln(c.Stderr, "pinhop: not all names were compared with DNS, which does not answer")
	}
	for _, q := range questions {
		target := q.way.visit.Route.Target
		if len(q.answer) > 0 && !slices.ContainsFunc(q.answer, func(address string) bool { return slices.Contains(target.Addresses, address) }) {
			c.findings.Add(finding.Finding{
				Severity: finding.Warning, Kind: "dns", Message: "DNS disagrees with the inventory or a hosts file",
				Hint: "pinhop does not follow DNS here, but other tools do; correct the one that is wrong",
			}, []string{
				fmt.Sprintf("%s is %s   %s", q.name, strings.Join(target.Addresses, ", "), target.From["address"]),
				fmt.Sprintf("%s is %s   DNS", q.name, strings.Join(q.answer, ", ")),
			}, q.way.Host)
		}
	}
}
