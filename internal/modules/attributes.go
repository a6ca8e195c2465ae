package modules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// withAttributes adds the options of every module that makes files.
func withAttributes(options ...argspec.Option) []argspec.Option {
	return slices.Concat(options, []argspec.Option{
		{Name: "mode", Type: argspec.Raw}, {Name: "owner"}, {Name: "group"}, {Name: "attributes", Aliases: []string{"attr"}},
		{Name: "seuser"}, {Name: "serole"}, {Name: "setype"}, {Name: "selevel"}, {Name: "unsafe_writes", Type: argspec.Bool},
	})
}

// identity is the option owner or group.
type identity struct {
	option, noun, program string
	phase                 int
	// seen is a pattern for "OWNER:GROUP", and lookup prints the number of $1.
	seen, lookup string
	of           func(*node) (id int64, name string)
}

var identities = []identity{
	{"owner", "user", "chown", phaseOwner, `"$1":*`, `id -u -- "$1"`, func(n *node) (int64, string) { return n.uid, n.owner }},
	{"group", "group", "chgrp", phaseGroup, `*:"$1"`,
		`{ getent group -- "$1" || cat /etc/group; } | while IFS=: read -r _name _word _id _rest; do [ "$_name" != "$1" ] || { echo "$_id"; break; }; done`,
		func(n *node) (int64, string) { return n.gid, n.group }},
}

// surveyAttributes starts a survey with a look at paths, and asks what it takes to give them the task's
// attributes. A name that the first of them already has is not looked up.
func (c *Call) surveyAttributes(paths ...string) *survey {
	s := &survey{flags: c.Args.Has("attributes")}
	s.look(paths...)
	s.note("umask", "umask")
	if s.flags {
		s.note("chattr", "command -v lsattr >/dev/null && command -v chattr")
	}
	for _, who := range identities {
		if !c.Args.Has(who.option) {
			continue
		}
		if _, err := strconv.ParseUint(c.Args.Text(who.option), 10, 32); err != nil {
			s.note(who.option, fmt.Sprintf("set -- %s; case ${_seen%%%%\n*} in %s) ;; *) %s; esac 2>/dev/null",
				words.Join(c.Args.Text(who.option)), who.seen, who.lookup))
		}
		if c.Diff {
			s.note("own "+who.option, "id -"+who.noun[:1])
		}
	}
	s.note("selinux", `printf %s "$_context"`)
	return s
}

// resolve returns the number of the owner or group that the task names.
func (ch *change) resolve(who identity) (int64, bool) {
	name := ch.Args.Text(who.option)
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return int64(id), true
	} else if id, found := ch.view.number(who.option, 10); found {
		return id, true
	}
	for _, n := range ch.view.nodes {
		if id, seen := who.of(n); seen == name && name != "" {
			ch.view.notes[who.option] = strconv.FormatInt(id, 10)
			return id, true
		}
	}
	return 0, false
}

// warnOfStrangers is for check mode, in which an earlier task may not have made the owner or the group.
func (ch *change) warnOfStrangers() {
	for _, who := range identities {
		if !ch.Check || !ch.Args.Has(who.option) {
			continue
		} else if _, found := ch.resolve(who); !found {
			ch.Run.Warn(fmt.Sprintf("failed to look up %s %s. Create %[1]s up to this point in real play", who.noun, ch.Args.Text(who.option)))
		}
	}
}

func (v *view) umask() int64 {
	umask, _ := v.number("umask", 8) // every shell prints one
	return umask
}

// planned returns the node that making a path is expected to give.
func (v *view) planned(path string, kind int64) *node {
	n := &node{path: path, kind: kind, mode: 0o777 &^ v.umask(), planned: true}
	n.uid, _ = v.number("own owner", 10) // only a diff shows them
	n.gid, _ = v.number("own group", 10)
	if kind == kindRegular {
		n.mode &^= 0o111
	}
	return n
}

// delta is the diff of a node's attributes. A nil one notes nothing.
type delta struct{ before, after *value.Map }

func newDelta(pairs ...any) *delta { return &delta{value.MapOf(pairs...), value.MapOf(pairs...)} }

func (d *delta) note(key string, before, after any) {
	if d != nil && before != after {
		d.before.Put(key, before)
		d.after.Put(key, after)
	}
}

func (d *delta) diff() *value.Map { return value.MapOf("before", d.before, "after", d.after) }

// attribute gives a node the task's attributes, with this for the option mode.
func (ch *change) attribute(n *node, mode any, d *delta) error {
	if err := ch.permit(n, operand(n.path), mode, d); err != nil {
		return err
	}
	return ch.flag(n, d)
}

// permit sets owner, group, mode and context, on an operand that may stand in for the node until it is renamed.
func (ch *change) permit(n *node, operand string, mode any, d *delta) error {
	now := *n
	for _, who := range identities {
		if !ch.Args.Has(who.option) {
			continue
		}
		id, found := ch.resolve(who)
		if !found {
			return ch.refuse(ch.view.at(n.path), "%s failed: failed to look up %s %s", who.program, who.noun, ch.Args.Text(who.option))
		}
		if had, _ := who.of(n); had != id || n.planned {
			d.note(who.option, had, id)
			ch.share(who.phase, who.program+" failed", fmt.Sprintf("%s -h %d", who.program, id), operand)
			now.mode = modeAfterChown(&now)
		}
	}
	if mode != nil {
		want, wrong := applyMode(mode, &now, ch.view.umask())
		if wrong != "" {
			ch.set("details", "bad symbolic permission for mode: "+wrong)
			return ch.refuse(ch.view.at(n.path), "mode must be in octal or symbolic form")
		}
		// A link has no mode of its own. With fewer than five digits, chmod leaves a folder's setgid bit alone.
		if d.note("mode", showMode(now.mode), showMode(want)); n.kind != kindLink && (want != now.mode || n.planned) {
			ch.share(phaseMode, "chmod failed", fmt.Sprintf("chmod %05o", want), operand)
		}
	}
	return ch.label(n, operand, d)
}

// modeAfterChown leaves out what Linux takes away from a file that changes hands.
func modeAfterChown(n *node) int64 {
	switch {
	case n.kind == kindFolder:
		return n.mode
	case n.mode&0o010 != 0:
		return n.mode &^ (setUID | setGID)
	}
	return n.mode &^ setUID
}

// flag runs chattr. As in Ansible, only letters that are all that the node has count as set already.
func (ch *change) flag(n *node, d *delta) error {
	if !ch.Args.Has("attributes") || n.kind == kindLink {
		return nil
	} else if ch.view.notes["chattr"] == "" {
		return fault.New("the option attributes needs the programs lsattr and chattr, which the host lacks")
	}
	want := ch.Args.Text("attributes")
	if strings.IndexAny(want, "+-=") != 0 {
		want = "=" + want
	}
	if want[1:] != n.flags || want[0] == '-' || n.planned {
		d.note("attributes", n.flags, want)
		ch.share(phaseFlags, "chattr failed", "chattr "+words.Join(want), operand(n.path))
	}
	return nil
}

func (c *Call) setsAttributes() bool {
	return slices.ContainsFunc(append([]string{"mode", "owner", "group", "attributes"}, contextOptions...), c.Args.Has)
}
