package modules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// State has no choices here, since package takes those of whichever manager the host has.
var aptOptions = []argspec.Option{
	{Name: "name", Aliases: []string{"package", "pkg"}, Type: argspec.List, Elements: argspec.Str}, {Name: "state", Default: "present"},
	{Name: "update_cache", Aliases: []string{"update-cache"}, Type: argspec.Bool}, {Name: "cache_valid_time", Type: argspec.Int},
	{Name: "update_cache_retries", Type: argspec.Int, Default: int64(5)}, {Name: "update_cache_retry_max_delay", Type: argspec.Int, Default: int64(12)},
	{Name: "purge", Type: argspec.Bool}, {Name: "install_recommends", Aliases: []string{"install-recommends"}, Type: argspec.Bool},
	{Name: "allow_unauthenticated", Aliases: []string{"allow-unauthenticated"}, Type: argspec.Bool},
	{Name: "allow_downgrade", Aliases: []string{"allow-downgrade", "allow_downgrades", "allow-downgrades"}, Type: argspec.Bool},
	{Name: "allow_change_held_packages", Type: argspec.Bool}, {Name: "fail_on_autoremove", Type: argspec.Bool},
	{Name: "dpkg_options", Default: "force-confdef,force-confold"}, {Name: "lock_timeout", Type: argspec.Int, Default: int64(60)},
	// Neither aptitude nor Python's bindings are ever used.
	{Name: "force_apt_get", Type: argspec.Bool}, {Name: "auto_install_module_deps", Type: argspec.Bool},
}

func init() {
	register(&Module{Name: "apt", Async: true, run: func(c *Call) error { return apt(c, "") }, Spec: argspec.Spec{Options: aptOptions}})
}

const aptPrelude = `command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || _decline the host has no apt-get
export DEBIAN_FRONTEND=noninteractive DEBIAN_PRIORITY=critical LANG=C.UTF-8 LC_ALL=C.UTF-8 LC_MESSAGES=C.UTF-8 LC_CTYPE=C.UTF-8 LANGUAGE=C.UTF-8`

// plainPackage matches a name, perhaps with an exact version, and no wildcard, range, release or architecture.
var plainPackage = lazyregexp.New(`^([a-z0-9][a-z0-9+.-]*)(?:=([0-9][A-Za-z0-9.+~:-]*))?$`)

// aptTask is one run of apt.
type aptTask struct {
	*Call
	state string
	debs  []*deb
	// cacheTime is when the lists were last updated, and now the time, both in seconds by the host's clock.
	cacheTime, now int64
	updated        bool
}

func apt(c *Call, guard string) error {
	a := &aptTask{Call: c, state: c.Args.Text("state")}
	if err := a.readNames(); err != nil {
		return err
	} else if err := a.inspect(guard); err != nil {
		return err
	}
	valid := int64(c.Args.Int("cache_valid_time"))
	refresh := c.Args.Flag("update_cache") || valid != 0
	if a.alwaysUpdates() || refresh && a.cacheTime+valid <= a.now {
		if err := a.update(); err != nil {
			return err
		}
	}
	switch {
	case refresh && len(a.debs) == 0:
		c.set("changed", a.updated, "cache_updated", a.updated, "cache_update_time", a.cacheTime)
		return nil
	case a.state == "absent":
		return a.remove()
	}
	return a.install()
}

func (a *aptTask) readNames() error {
	switch {
	case a.Job.Limit > 0:
		return Declined{"apt is run as a job"}
	case !slices.Contains([]string{"present", "latest", "absent"}, a.state):
		return Declined{"the state is " + a.state}
	case !regexp.MustCompile(`^[\w,=-]+$`).MatchString(a.Args.Text("dpkg_options")):
		return Declined{"dpkg_options is unusual"}
	}
	for _, name := range a.Args.Texts("name") {
		parts := plainPackage().FindStringSubmatch(strings.TrimSpace(name))
		if parts == nil || parts[2] != "" && a.state != "present" {
			return Declined{"a package is not given by its plain name"}
		}
		a.debs = append(a.debs, &deb{name: parts[1], wanted: parts[2]})
	}
	return nil
}

func (a *aptTask) install() error {
	var specs []string
	for _, d := range a.debs {
		version, err := d.toInstall(a.state == "latest")
		if err != nil {
			return err
		} else if version != "" {
			specs = append(specs, "'"+d.name+"="+version+"'")
		}
	}
	e := &errands{prelude: aptPrelude}
	line := a.installLine(specs)
	if specs != nil {
		e.ask("install", "apt-get "+line)
		e.ask("program", "command -v apt-get")
	}
	// What a playbook names must not go with the next autoremove.
	if !a.Check && (specs != nil || slices.ContainsFunc(a.debs, func(d *deb) bool { return d.automatic })) {
		e.ask("mark", "apt-mark manual "+a.names())
	}
	var ran map[string]shell.Result
	if e.names != nil {
		var err error
		if ran, err = a.runErrands(e); err != nil {
			return err
		}
	}
	if mark := ran["mark"]; mark.Status != 0 && ran["install"].Status == 0 {
		a.set("stdout", mark.Stdout, "stderr", mark.Stderr, "rc", int64(mark.Status))
		return failf("'apt-mark manual %s' failed: %s", a.names(), mark.Stderr)
	}
	if a.set("cache_updated", a.updated, "cache_update_time", a.cacheTime); specs == nil {
		return nil
	}
	return a.report(ran["install"], strings.TrimSpace(ran["program"].Stdout)+" "+line)
}

// installLine returns apt-get's arguments, spaced as Ansible shows them in a failure.
func (a *aptTask) installLine(specs []string) string {
	flag := func(wanted bool, text string) string {
		if wanted {
			return text
		}
		return ""
	}
	return fmt.Sprintf("-y %s     %s %s install %s", a.dpkgOptions(), flag(a.Args.Flag("fail_on_autoremove"), "--no-remove"),
		flag(a.Check, "--simulate"), strings.Join(specs, " ")) +
		flag(a.Args.Has("install_recommends"), " -o APT::Install-Recommends="+cmp.Or(flag(a.Args.Flag("install_recommends"), "yes"), "no")) +
		flag(a.Args.Flag("allow_unauthenticated"), " --allow-unauthenticated") +
		flag(a.Args.Flag("allow_downgrade"), " --allow-downgrades") +
		flag(a.Args.Flag("allow_change_held_packages"), " --allow-change-held-packages")
}

func (a *aptTask) dpkgOptions() (text string) {
	for option := range strings.SplitSeq(a.Args.Text("dpkg_options"), ",") {
		text += `-o "Dpkg::Options::=--` + option + `" `
	}
	return text + "-o DPkg::Lock::Timeout=" + a.Args.Text("lock_timeout")
}

func (a *aptTask) remove() error {
	var names []string
	for _, d := range a.debs {
		if d.installed != "" || d.leftovers && a.Args.Flag("purge") {
			names = append(names, "'"+d.name+"'")
		}
	}
	if names == nil {
		return nil
	}
	line := "apt-get -q -y " + a.dpkgOptions()
	for _, flag := range []struct {
		wanted bool
		text   string
	}{{a.Args.Flag("purge"), "--purge"}, {a.Check, "--simulate"}, {a.Args.Flag("allow_change_held_packages"), "--allow-change-held-packages"}} {
		if flag.wanted {
			line += " " + flag.text
		}
	}
	e := &errands{prelude: aptPrelude}
	e.ask("remove", line+" remove "+strings.Join(names, " "))
	ran, err := a.runErrands(e)
	if err != nil {
		return err
	}
	return a.report(ran["remove"], "apt-get remove "+strings.Join(names, " "))
}

// names returns all the task's packages as shell words.
func (a *aptTask) names() string {
	var names []string
	for _, d := range a.debs {
		names = append(names, d.name)
	}
	return words.Join(names...)
}

// aptPlan matches what apt-get prints up to the end of its plan, of which the part is what follows the preliminaries.
var aptPlan = lazyregexp.New(`(?ms)\A(?:.*?^Reading state information\.\.\.\n)?(.*?^\d+ (?:packages )?upgraded[^\n]*|.*)`)

func (a *aptTask) report(ran shell.Result, shown string) error {
	if a.set("stdout", ran.Stdout, "stderr", ran.Stderr); ran.Status != 0 {
		a.set("rc", int64(ran.Status))
		return failf("'%s' failed: %s", shown, ran.Stderr)
	}
	diff := new(value.Map)
	if a.Diff {
		diff.Put("prepared", aptPlan().FindStringSubmatch(ran.Stdout)[1])
	}
	a.set("changed", true, "diff", diff)
	return nil
}
