package modules

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

var systemdOptions = []argspec.Option{
	{Name: "name", Aliases: []string{"service", "unit"}}, {Name: "state", Choices: []any{"reloaded", "restarted", "started", "stopped"}},
	{Name: "enabled", Type: argspec.Bool}, {Name: "masked", Type: argspec.Bool},
	{Name: "force", Type: argspec.Bool}, {Name: "no_block", Type: argspec.Bool},
	{Name: "daemon_reload", Aliases: []string{"daemon-reload"}, Type: argspec.Bool},
	{Name: "daemon_reexec", Aliases: []string{"daemon-reexec"}, Type: argspec.Bool},
	{Name: "scope", Default: "system", Choices: []any{"system", "user", "global"}},
}

func init() {
	for _, name := range []string{"systemd", "systemd_service"} {
		register(&Module{Name: name, Async: true, run: func(c *Call) error { return systemd(c, "") }, Spec: argspec.Spec{Options: systemdOptions}})
	}
}

// In a chroot, or offline, systemctl ignores much of what it is told.
const systemdPrelude = `_systemctl=$(PATH=$PATH:/sbin:/usr/sbin:/usr/local/sbin; command -v systemctl) || _decline the host has no systemctl
[ "$SYSTEMD_OFFLINE" != 1 ] && [ -z "$debian_chroot" ] && { [ ! -e /proc/1/root/. ] || [ /proc/1/root/. -ef / ]; } || _decline systemd is offline
[ "${XDG_RUNTIME_DIR+set}" ] || export XDG_RUNTIME_DIR="/run/user/$(id -u)"`

// unitTask is one run of systemd.
type unitTask struct {
	*Call
	name string
	// status is what `systemctl show` said before any change, and listed what is-enabled says.
	status argspec.Values
	listed shell.Result
}

func systemd(c *Call, guard string) error {
	u := &unitTask{Call: c, name: c.Args.Text("name")}
	if c.Job.Limit > 0 {
		return Declined{"systemd is run as a job"}
	} else if strings.HasPrefix(u.name, "-") {
		return Declined{"the unit's name looks like an option"}
	}
	for _, option := range []string{"state", "enabled", "masked"} {
		if c.Args.Has(option) && !c.Args.Has("name") {
			return failf("missing parameter(s) required by '%s': name", option)
		}
	}
	for _, wildcard := range "*?[" {
		if strings.ContainsRune(u.name, wildcard) {
			return failf("This module does not currently support using glob patterns, found '%c' in service name: %s", wildcard, u.name)
		}
	}
	if err := u.inspect(guard); err != nil {
		return err
	}
	result := value.MapOf("name", c.Args.Value("name"), "status", u.status.Map)
	if u.name != "" {
		changed, err := u.converge(result)
		if result.Put("changed", changed); err != nil {
			return err
		}
	}
	c.Result.Update(result)
	return nil
}

// systemctl returns a command line for errands that have systemdPrelude.
func (u *unitTask) systemctl(arguments ...string) string {
	var flags []string
	if scope := u.Args.Text("scope"); scope != "system" {
		flags = append(flags, "--"+scope)
	}
	if u.Args.Flag("no_block") {
		flags = append(flags, "--no-block")
	}
	if u.Args.Flag("force") {
		flags = append(flags, "--force")
	}
	return `"$_systemctl" ` + words.Join(append(flags, arguments...)...)
}

// inspect reloads the manager, if that is asked for, and then looks at the unit.
func (u *unitTask) inspect(guard string) error {
	e := &errands{prelude: guard + systemdPrelude}
	reloads := []string{"daemon-reload", "daemon-reexec"}
	for _, verb := range reloads {
		if u.Args.Flag(strings.ReplaceAll(verb, "-", "_")) && !u.Check {
			e.do(verb, u.systemctl(verb))
		}
	}
	if u.name != "" {
		e.ask("show", u.systemctl("show", u.name))
		e.ask("script", "[ -e "+words.Join("/etc/init.d/"+strings.TrimSuffix(u.name, ".service"))+" ]")
	}
	if u.Args.Has("enabled") || u.Args.Has("masked") {
		e.ask("listed", u.systemctl("is-enabled", u.name, "-l"))
	}
	ran, err := u.runErrands(e)
	if err != nil {
		return err
	}
	for _, verb := range reloads {
		if ran[verb].Status != 0 {
			return failf("failure %d during %s: %s", ran[verb].Status, verb, ran[verb].Stderr)
		}
	}
	u.status, u.listed = argspec.Values{Map: parseUnitStatus(ran["show"].Stdout)}, ran["listed"]
	switch load := u.status.Text("LoadState"); {
	case u.name == "":
	case ran["show"].Status != 0 || load == "" || !u.status.Has("ActiveState"):
		return Declined{"systemctl does not show the unit"}
	case ran["script"].Status == 0 && (load == "not-found" || u.listed.Status != 0 && strings.TrimSpace(u.listed.Stdout) != "disabled" && u.Args.Has("enabled")):
		return Declined{"the unit has a SysV script, which may have a say"}
	case u.status.Has("LoadError") && load != "not-found" && load != "masked":
		return failf("Error loading unit file '%s': %s", u.name, u.status.Text("LoadError"))
	}
	return nil
}

// parseUnitStatus reads KEY=VALUE lines. Only a command, which is in braces, can span several.
func parseUnitStatus(printed string) *value.Map {
	status, lines := new(value.Map), strings.Split(printed, "\n")
	for i := 0; i < len(lines); i++ {
		key, text, ok := strings.Cut(lines[i], "=")
		isCommand := strings.HasPrefix(key, "Exec") && strings.HasPrefix(strings.TrimSpace(text), "{")
		for isCommand && !strings.HasSuffix(strings.TrimSpace(text), "}") && i+1 < len(lines) {
			i++
			text += "\n" + lines[i]
		}
		if ok {
			status.Put(key, strings.TrimSpace(text))
		}
	}
	return status
}

// converge masks, enables and starts, or the opposite, in that order.
func (u *unitTask) converge(result *value.Map) (changed bool, err error) {
	if u.Args.Has("masked") && u.Args.Flag("masked") != (strings.TrimSpace(u.listed.Stdout) == "masked") {
		if changed, err = true, u.mask(); err != nil {
			return false, err
		}
	}
	if (u.Args.Has("enabled") || u.Args.Has("state")) && u.status.Text("LoadState") == "not-found" {
		return false, u.missing()
	}
	e := &errands{prelude: systemdPrelude}
	if wanted := u.Args.Flag("enabled"); u.Args.Has("enabled") {
		// In these states is-enabled succeeds, though the unit itself does not start at boot.
		enabled := u.listed.Status == 0 && !slices.Contains([]string{"alias", "enabled-runtime", "indirect"}, strings.TrimSpace(u.listed.Stdout))
		if result.Put("enabled", wanted); enabled != wanted {
			verb := "disable"
			if wanted {
				verb = "enable"
			}
			e.do(verb, u.systemctl(verb, u.name)+" 2>&1")
		}
	}
	if state := u.Args.Text("state"); state != "" {
		reached := "started"
		if state == "stopped" {
			reached = "stopped"
		}
		result.Put("state", reached)
		if verb := verbFor(state, u.status.Text("ActiveState")); verb != "" {
			e.do(verb, u.systemctl(verb, u.name)+" 2>&1 >/dev/null")
		}
	}
	if u.Check || e.names == nil {
		return changed || e.names != nil, nil
	}
	ran, err := u.runErrands(e)
	for verb, one := range ran {
		if one.Status != 0 {
			return false, failf("Unable to %s service %s: %s", verb, u.name, one.Stdout)
		}
	}
	return true, err
}

// verbFor returns what systemctl must do to bring a unit to a state, or "".
func verbFor(state, activeState string) string {
	running := activeState == "active" || activeState == "activating"
	switch {
	case state == "stopped" && (running || activeState == "deactivating"):
		return "stop"
	case state == "stopped", state == "started" && running:
		return ""
	case !running:
		return "start"
	}
	return strings.TrimSuffix(state, "ed")
}

func (u *unitTask) mask() error {
	if u.Check {
		return nil
	}
	verb := "unmask"
	if u.Args.Flag("masked") {
		verb = "mask"
	}
	e := &errands{prelude: systemdPrelude}
	e.do(verb, u.systemctl(verb, u.name))
	e.ask("listed", u.systemctl("is-enabled", u.name, "-l"))
	ran, err := u.runErrands(e)
	switch u.listed = ran["listed"]; {
	case ran[verb].Status == 0:
		return err
	case u.status.Text("LoadState") == "not-found":
		return u.missing()
	}
	return failf("Failed to %s the service (%s): %s", verb, u.name, strings.TrimSpace(ran[verb].Stderr))
}

func (u *unitTask) missing() error {
	return failf("Could not find the requested service %s: host", u.name)
}
