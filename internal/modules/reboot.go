package modules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func init() {
	register(&Module{Name: "reboot", run: reboot, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "boot_time_command", Default: linuxBootID}, {Name: "test_command", Default: "whoami"},
		{Name: "reboot_command"}, {Name: "msg", Default: "Reboot initiated by Ansible"},
		{Name: "search_paths", Type: argspec.List, Elements: argspec.Str, Default: "/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin"},
		{Name: "pre_reboot_delay", Type: argspec.Int}, {Name: "post_reboot_delay", Type: argspec.Int},
		{Name: "connect_timeout", Type: argspec.Int}, {Name: "reboot_timeout", Type: argspec.Int, Default: int64(600)},
	}}})
}

const (
	linuxBootID = "cat /proc/sys/kernel/random/boot_id"
	// bootTimePatience is how long a host that has let one in may take to tell its boot time. Longer, and it has gone down meanwhile.
	bootTimePatience = time.Minute
)

func reboot(c *Call) error {
	if local, err := c.Way.OnController(c.Ctx); err != nil {
		return err
	} else if local {
		c.set("elapsed", int64(0), "rebooted", false)
		return failf("Running reboot with local connection would reboot the control node.")
	} else if c.Check {
		c.set("changed", true, "elapsed", int64(0), "rebooted", true)
		return nil
	}
	line, err := c.rebootLine()
	if err != nil {
		return err
	}
	before, err := c.session(c.Args.Text("boot_time_command"), 0, bootTimePatience)
	if err != nil {
		return err
	} else if before.Status != 0 {
		c.set("reboot", false)
		return failf("reboot: failed to get host boot time info, rc: %d, stdout: %s, stderr: %s", before.Status, before.Stdout, before.Stderr)
	}

	// This is sent once. A session that is lost or killed is what a reboot looks like, and the boot time will tell.
	start := time.Now()
	ran, err := c.session(line, 0, max(c.seconds("reboot_timeout"), bootTimePatience))
	if err != nil && !fault.IsUnreachable(err) {
		return err
	} else if ran.Status > 0 && ran.Status <= 128 {
		c.set("elapsed", secondsSince(start), "rebooted", false, "start", value.Str(value.LocalTime(start)))
		return failf("Reboot command failed. Error was: '%s, %s'", strings.TrimSpace(ran.Stdout), strings.TrimSpace(ran.Stderr))
	}
	err = c.awaitBoot(strings.TrimSpace(before.Stdout))
	c.set("changed", err == nil, "elapsed", secondsSince(start), "rebooted", true)
	return err
}

// rebootLine returns the command line that reboots the host.
func (c *Call) rebootLine() (string, error) {
	own := strings.TrimSpace(c.Args.Text("reboot_command"))
	program, arguments, _ := strings.Cut(own, " ")
	folders := c.Args.Texts("search_paths")
	found, err := c.Host.Script(c.Ctx, shell.Request{Text: fmt.Sprintf(`say "$(uname -s)"
		_id=$(ID=; [ ! -r /etc/os-release ] || . /etc/os-release; echo "$ID"); say "id=$_id"
		_name=%s; [ "$_name" ] || case $_id in alpine) _name=reboot;; *) _name=shutdown; esac
		for _dir in %s; do [ ! -e "$_dir/$_name" ] || { printf %%s "$_dir/$_name"; exit; }; done`, words.Join(program), words.Join(folders...))})
	if err != nil {
		return "", err
	}
	said := func(word string) bool { return slices.Contains(found.Said, word) }
	switch {
	case own == "" && (!said("Linux") || said("id=void")), !said("Linux") && c.Args.Text("boot_time_command") == linuxBootID:
		return "", Declined{"this system has its own way to reboot"}
	case strings.HasPrefix(program, "/"):
		return own, nil
	case found.Stdout == "":
		usual := "shutdown"
		if said("id=alpine") {
			usual = "reboot"
		}
		program = cmp.Or(program, usual)
		return "", failf("Task failed: Unable to find command \"%s\" in search paths: %s", program, value.Repr(value.ListOf(folders)))
	case own == "" && !said("id=alpine"):
		arguments = words.Join("-r", fmt.Sprint(int(c.seconds("pre_reboot_delay").Minutes())), c.Args.Text("msg"))
	}
	return words.Join(found.Stdout) + " " + arguments, nil
}

// awaitBoot waits until the host has another boot time, and then until it passes the test.
func (c *Call) awaitBoot(before string) error {
	if err := c.rest(c.seconds("post_reboot_delay")); err != nil {
		return err
	}
	toConnect := c.seconds("connect_timeout")
	err := c.untilRebooted("last boot time check", func(left time.Duration) bool {
		ran, err := c.afresh(c.Args.Text("boot_time_command"), toConnect, min(left, bootTimePatience))
		now := strings.TrimSpace(ran.Stdout)
		return err == nil && ran.Status == 0 && now != "" && now != before
	})
	if err != nil {
		return err
	}
	run := c.session // the login that told the new boot time is good for the first try
	return c.untilRebooted("post-reboot test command", func(left time.Duration) bool {
		ran, err := run(c.Args.Text("test_command"), toConnect, left)
		run = c.afresh
		return err == nil && ran.Status == 0
	})
}

// untilRebooted tries ever less often, since each try is a login.
func (c *Call) untilRebooted(what string, try func(left time.Duration) bool) error {
	end := time.Now().Add(c.seconds("reboot_timeout"))
	for pause := 250 * time.Millisecond; !try(max(time.Until(end), time.Second)); pause = min(2*pause, 4*time.Second) {
		if err := cmp.Or(c.rest(min(pause, time.Until(end))), context.Cause(c.Ctx)); err != nil {
			return err
		} else if time.Now().After(end) {
			return failf("Timed out waiting for %s (timeout=%d)", what, c.Args.Int("reboot_timeout"))
		}
	}
	return nil
}
