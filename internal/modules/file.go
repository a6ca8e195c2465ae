package modules

import (
	"fmt"
	"slices"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "file", Async: true, run: file, Spec: argspec.Spec{Options: withAttributes(
		argspec.Option{Name: "path", Aliases: []string{"dest", "name"}, Type: argspec.Path, Required: true},
		argspec.Option{Name: "state", Choices: []any{"absent", "directory", "file", "hard", "link", "touch"}},
		argspec.Option{Name: "src", Type: argspec.Path},
		argspec.Option{Name: "recurse", Type: argspec.Bool},
		argspec.Option{Name: "force", Type: argspec.Bool},
		argspec.Option{Name: "follow", Type: argspec.Bool, Default: true},
		argspec.Option{Name: "access_time"},
		argspec.Option{Name: "access_time_format", Default: defaultTimeFormat},
		argspec.Option{Name: "modification_time"},
		argspec.Option{Name: "modification_time_format", Default: defaultTimeFormat},
	)}})
}

// fileTask is one run of the module file.
type fileTask struct {
	*change
	path, src string
	follow    bool
	times     []fileTime
	delta     *delta
}

func file(c *Call) error {
	t := &fileTask{path: c.Args.Text("path"), src: c.Args.Text("src"), follow: c.Args.Flag("follow")}
	state := c.Args.Text("state")
	if err := t.start(c, state); err != nil {
		return err
	}
	n := t.view.at(t.path)
	if state != "link" && state != "absent" && t.src != "" && n.leadsToFolder() {
		n = t.view.at(within(t.path, baseOf(t.src)))
	}
	switch {
	case state != "":
	case n.exists():
		state = n.state()
	case c.Args.Flag("recurse"):
		state = "directory"
	default:
		state = "file"
	}
	if c.Args.Flag("recurse") && state != "directory" {
		return c.refuse(n, "recurse option requires state to be 'directory'")
	} else if t.src != "" && state != "link" && state != "hard" {
		return c.refuse(n, "src option requires state to be 'link' or 'hard'")
	}

	if state != "absent" {
		t.warnOfStrangers()
	}
	if state == "file" || state == "directory" {
		n = n.followedIf(t.follow)
	}
	t.delta = newDelta("path", n.path)
	t.delta.note("state", n.state(), state)
	err := map[string]func(*node) error{
		"absent": t.remove, "directory": t.folder, "file": t.existing, "hard": t.hardLink, "link": t.symlink, "touch": t.touch,
	}[state](n)
	if err == nil && c.Diff && t.delta != nil {
		c.set("diff", t.delta.diff())
	}
	return err
}

func (t *fileTask) start(c *Call, state string) (err error) {
	paths := []string{t.path}
	if t.src != "" {
		paths = append(paths, t.src, within(t.path, baseOf(t.src)), within(t.path, t.src), within(folderOf(t.path), t.src))
	}
	s := c.surveyAttributes(paths...)
	if t.times, err = c.surveyTimes(s, state == "touch"); err != nil {
		return err
	}
	switch {
	case state == "directory" || c.Args.Flag("recurse"):
		if s.lookAbove(t.path); c.Args.Flag("recurse") {
			s.walk(t.path, "")
		}
	case state == "absent" && c.Diff:
		s.addf("[ -L %s ] || {", operand(t.path))
		s.walk(t.path, "")
		s.addf("}")
	case state == "link":
		s.note("occupied", fmt.Sprintf(`[ -L %[1]s ] || for _name in %[1]s/* %[1]s/.[!.]* %[1]s/..?*; do [ -e "$_name" ] || [ -L "$_name" ] && echo yes && break; done`, operand(t.path)))
	}
	t.change, err = c.plan(s)
	return err
}

// settle gives a node the task's attributes and times.
func (t *fileTask) settle(n *node, d *delta) error {
	if err := t.attribute(n, t.Args.Value("mode"), d); err != nil {
		return err
	}
	return t.setTimes(n, t.times, d)
}

func (t *fileTask) remove(n *node) error {
	if t.set("path", n.path, "state", "absent"); !n.exists() {
		t.delta = nil
		return nil
	}
	if n.kind == kindFolder {
		folders, files := new(value.List), new(value.List)
		for _, name := range t.view.below(n.path) {
			list := files
			if t.view.at(within(n.path, name)).leadsToFolder() {
				list = folders
			}
			list.Items = append(list.Items, within(n.path, name))
		}
		t.delta.before.Put("path_content", value.MapOf("directories", folders, "files", files))
		t.step("rmtree failed", "rm -rf "+operand(n.path))
	} else {
		t.step("Unlinking failed.", "rm -f "+operand(n.path))
	}
	if t.Check {
		t.describe(n)
	}
	if err := t.commit(); err != nil {
		return t.refuse(n, "%w", err)
	}
	t.set("changed", true)
	return nil
}

func (t *fileTask) existing(n *node) error {
	if state := n.state(); state != "file" && state != "hard" {
		t.set("state", state)
		return t.refuse(n, "file (%s) is %s, cannot continue", n.path, state)
	} else if err := t.settle(n, t.delta); err != nil {
		return err
	}
	return t.report("path", n)
}

func (t *fileTask) folder(n *node) error {
	var err error
	switch {
	case n.path == "":
		return t.refuse(n, "There was an issue creating %s as requested: No such file or directory", t.path)
	case !n.exists():
		err = t.newFolder(n.path)
	case n.kind != kindFolder:
		return t.refuse(n, "%s already exists as a %s", n.path, n.state())
	default:
		if err = t.settle(n, t.delta); err == nil && t.Args.Flag("recurse") {
			err = t.settleBelow(n)
		}
	}
	if err != nil {
		return err
	}
	return t.report("path", n)
}

func (t *fileTask) newFolder(path string) error {
	if path != t.path { // it is where a link leads, which the survey could not know
		s := new(survey)
		s.look(lineage(path)...)
		if err := t.extend(s); err != nil {
			return err
		}
	}
	if err := t.makeFolders(path, t.Args.Value("mode"), t.delta); err != nil || t.Check {
		return err
	}
	return t.setTimes(t.view.planned(path, kindFolder), t.times, t.delta)
}

// settleBelow goes through all that a folder holds. Folders elsewhere, to which links lead, cost a round
// trip for each depth of such links.
func (t *fileTask) settleBelow(top *node) error {
	type inode struct{ device, number int64 }
	settled := map[inode]bool{{top.device, top.inode}: true}
	for v, folders := t.view, []string{t.path}; ; {
		var nodes, targets []*node
		for _, folder := range folders {
			for _, name := range v.below(folder) {
				n := v.at(within(folder, name))
				if nodes = append(nodes, n); t.follow && n.target != nil {
					targets = append(targets, n.followed())
				}
			}
		}
		further := &survey{flags: t.Args.Has("attributes")}
		folders = nil
		for i, n := range slices.Concat(nodes, targets) {
			if settled[inode{n.device, n.inode}] {
				continue
			} else if err := t.settle(n, nil); err != nil {
				return err
			}
			if settled[inode{n.device, n.inode}] = true; i >= len(nodes) && n.kind == kindFolder {
				folders = append(folders, n.path)
				further.walk(n.path, "")
			}
		}
		if folders == nil {
			return nil
		}
		if err := t.extend(further); err != nil {
			return err
		}
	}
}

func (t *fileTask) touch(n *node) error {
	target := n.followedIf(t.follow)
	switch {
	case !n.exists():
		t.step("Error, could not touch target.", "true >>"+operand(n.path))
		if target = t.view.planned(n.path, kindRegular); t.Check {
			t.delta = nil
			return t.report("dest", n)
		}
	case !target.exists():
		return t.refuse(target, "Error while updating modification or access time: No such file or directory")
	}
	if err := t.settle(target, t.delta); err != nil {
		return err
	}
	return t.report("dest", n)
}

func (t *fileTask) symlink(n *node) error {
	force, src, target := t.Args.Flag("force"), t.src, n.followed()
	if src == "" && t.follow && n.target != nil {
		src = n.readlink
	} else if src != "" && (n.kind != kindLink || n.readlink != src) {
		target = t.view.at(within(folderOf(n.path), src)).followed()
	}
	sought := within(folderOf(n.path), src)
	if n.kind == kindFolder {
		sought = within(n.path, src)
	}
	switch {
	case src == "" && n.kind != kindLink:
		return failf("src is required for creating new symlinks")
	case t.src != "" && !force && !t.view.at(sought).followed().exists():
		t.set("src", src)
		return t.refuse(n, "src file does not exist, use 'force=yes' if you really want to create the link: %s", sought)
	case n.exists() && n.kind != kindLink && !force:
		return t.refuse(n, "refusing to convert from %s to symlink for %s", n.state(), n.path)
	case n.kind == kindFolder && t.view.notes["occupied"] != "":
		return t.refuse(n, "the directory %s is not empty, refusing to convert it", n.path)
	}

	link := n
	if src != "" && (n.kind != kindLink || n.readlink != src) {
		if t.link(n, src, true); n.kind == kindLink {
			t.delta.note("src", n.readlink, src)
		}
		link = t.view.planned(n.path, kindLink)
		link.mode = 0o777
	}
	if !t.follow {
		target = link
	}
	if !target.exists() {
		t.Run.Warn("Cannot set fs attributes on a non-existent symlink target. follow should be set to False to avoid this.")
	} else if !t.Check || n.exists() {
		if err := t.settle(target, t.delta); err != nil {
			return err
		}
	}
	return t.reportLink(n, src)
}

func (t *fileTask) hardLink(n *node) error {
	force, src := t.Args.Flag("force"), t.view.at(t.src)
	refuse := func(message string) error {
		t.set("dest", n.path, "src", t.src)
		t.describe(n)
		return failf("%s", message)
	}
	target := n
	switch {
	case t.src == "" && n.state() != "hard":
		return failf("src is required for creating new hardlinks")
	case t.src == "" || n.sameFile(src):
	case !src.followed().exists():
		return refuse("src does not exist")
	case n.state() == "hard" && !force:
		return refuse("Cannot link, different hard link exists at destination")
	case n.exists() && n.kind != kindLink && !force:
		return refuse("Cannot link, " + n.state() + " exists at destination")
	default:
		if t.link(n, t.src, false); n.kind == kindLink {
			t.delta.note("src", n.readlink, t.src)
		}
		target = src
	}
	if !t.Check || n.exists() {
		if err := t.settle(target.followedIf(t.follow), t.delta); err != nil {
			return err
		}
	}
	return t.reportLink(n, t.src)
}

func (t *fileTask) reportLink(n *node, src string) error {
	if err := t.report("dest", n); err != nil {
		return err
	}
	if t.set("src", src); src == "" {
		t.set("src", nil)
	}
	return nil
}
