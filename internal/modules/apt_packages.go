package modules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// deb is a package that a task names, and what the host knows of it.
type deb struct {
	name, wanted string // wanted is a version, or empty
	installed    string // the version, or empty
	// leftovers says that it was removed but not purged, and automatic that it came only as a dependency.
	leftovers, automatic bool

	// The rest is from apt's lists, which are read only if they matter.
	listed    bool
	candidate string
	versions  []string // the newest first
}

// inspect learns what is installed and, unless that settles it, what could be.
func (a *aptTask) inspect(guard string) error {
	e := &errands{prelude: guard + aptPrelude}
	e.ask("clock", aptClock)
	if len(a.debs) > 0 {
		e.ask("native", "dpkg --print-architecture")
		e.ask("status", `_status_lines=$(dpkg-query -W -f '${Package}=${Version} ${Architecture} ${Status}\n' `+a.names()+`)
			_failed=$?; printf '%s\n' "$_status_lines"; [ $_failed -le 1 ]`)
	}
	if len(a.debs) > 0 && a.state != "absent" {
		e.ask("marks", `eval "$(apt-config shell _marks Dir::State::extended_states/f)"
			printf 'Package: %s\n' `+a.names()+` | grep -x -F -A2 -f - "$_marks"`)
		if a.Check || !a.alwaysUpdates() {
			e.ask("policy", a.unlessSettled("apt-cache policy "+a.names()))
		}
	}
	ran, err := a.runErrands(e)
	if err != nil {
		return err
	} else if ran["native"].Status != 0 || ran["status"].Status != 0 || ran["policy"].Status != 0 {
		return Declined{"dpkg or apt cannot read its own files"}
	}
	a.readClock(ran["clock"].Stdout)
	for _, d := range a.debs {
		if err := d.readStatus(ran["status"].Stdout, strings.TrimSpace(ran["native"].Stdout)); err != nil {
			return err
		}
		d.automatic = regexp.MustCompile(`(?m)^Package: ` + regexp.QuoteMeta(d.name) + `\n.*\nAuto-Installed: 1`).MatchString(ran["marks"].Stdout)
	}
	a.readPolicy(ran["policy"].Stdout)
	return nil
}

// unlessSettled returns text that runs a command unless all packages are installed as asked. Reading apt's lists can take seconds.
func (a *aptTask) unlessSettled(command string) string {
	if a.state == "latest" {
		return command
	}
	var patterns []string
	for _, d := range a.debs {
		version := "[^ ]*"
		if d.wanted != "" {
			version = regexp.QuoteMeta(d.wanted)
		}
		patterns = append(patterns, "'^"+regexp.QuoteMeta(d.name)+"="+version+" .* ok installed$'")
	}
	return fmt.Sprintf(`(for _pattern in %s; do printf '%%s\n' "$_status_lines" | grep -q -E "$_pattern" || exit; done) || %s`,
		strings.Join(patterns, " "), command)
}

func (d *deb) readStatus(printed, native string) error {
	foreign := false
	for line := range strings.Lines(printed) {
		fields := strings.Fields(line) // NAME=VERSION ARCHITECTURE SELECTION FLAG STATUS
		if len(fields) != 5 || !strings.HasPrefix(line, d.name+"=") || fields[4] == "not-installed" {
			continue
		}
		switch status := fields[4]; {
		case fields[1] != native && fields[1] != "all":
			foreign = true
		case fields[3] != "ok" || status != "installed" && status != "config-files":
			return Declined{"the package " + d.name + " is " + status}
		case status == "installed":
			d.installed = strings.TrimPrefix(fields[0], d.name+"=")
		default:
			d.leftovers = true
		}
	}
	if foreign && d.installed == "" {
		return Declined{"the package " + d.name + " is there only for another architecture"}
	}
	return nil
}

var policyVersion = lazyregexp.New(`^ (?:\*\*\*|   ) (\S+) -?\d+`)

// readPolicy reads what apt-cache printed, which may tell of other packages too: it takes a name that it lacks for a pattern.
func (a *aptTask) readPolicy(printed string) {
	for _, d := range a.debs {
		d.listed, d.candidate, d.versions = false, "", nil
		within := false
		for line := range strings.SplitSeq(printed, "\n") {
			if !strings.HasPrefix(line, " ") {
				within = line == d.name+":"
				d.listed = d.listed || strings.HasPrefix(line, d.name+":")
			} else if candidate, ok := strings.CutPrefix(line, "  Candidate: "); within && ok && candidate != "(none)" {
				d.candidate = candidate
			} else if version := policyVersion().FindStringSubmatch(line); within && version != nil {
				d.versions = append(d.versions, version[1])
			}
		}
	}
}

// toInstall returns the version that is to be installed, or "" if there is nothing to do.
func (d *deb) toInstall(latest bool) (string, error) {
	switch {
	case d.installed != "" && !latest && (d.wanted == "" || d.wanted == d.installed), latest && d.installed != "" && d.installed == d.candidate:
		return "", nil
	case !d.listed:
		return "", failf("No package matching '%s' is available", d.name)
	case d.wanted != "" && slices.Contains(d.versions, d.wanted):
		return d.wanted, nil
	case d.wanted != "" || !plainPackage().MatchString(d.name+"="+d.candidate):
		return "", Declined{"the package " + d.name + " is virtual, or has no such version"}
	case d.installed != "" && slices.Index(d.versions, d.candidate) > slices.Index(d.versions, d.installed):
		return "", Declined{"the package " + d.name + " is pinned to an older version"}
	}
	return d.candidate, nil
}

// aptClock prints the time, and that of the last update.
const aptClock = `date +%s; stat -L -c %Y /var/lib/apt/periodic/update-success-stamp || stat -L -c %Y /var/lib/apt/lists`

func (a *aptTask) readClock(printed string) {
	now, updated, _ := strings.Cut(strings.TrimSpace(printed), "\n")
	a.now, _ = strconv.ParseInt(now, 10, 64) // a time that is unknown is zero
	a.cacheTime, _ = strconv.ParseInt(updated, 10, 64)
}
