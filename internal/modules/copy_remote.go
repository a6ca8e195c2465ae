package modules

import (
	"slices"
	"strings"
)

// copyOnHost is copy with remote_src.
func (c *Call) copyOnHost(src, dest string) error {
	src, err := c.Host.Expand(c.Ctx, src)
	if err != nil {
		return err
	}
	name, top := baseOf(src), dest
	if name != "" {
		top = within(dest, name)
	}
	s := c.surveyDest(dest, name, src)
	if s.sum("md5", src); !c.Args.Flag("force") {
		s.sum("sha1", src)
	}
	s.addf("[ ! -d %s ] || {", operand(src))
	s.look(within(dest, name))
	s.lookAbove(top)
	if s.walk(src, top); c.Args.Has("owner") || c.Args.Has("group") {
		s.walk(top, "")
	}
	s.addf("}")
	ch, err := c.plan(s)
	if err != nil {
		return err
	}

	from := ch.view.at(src).followed()
	switch {
	case !from.exists():
		return failf("Source %s not found", src)
	case from.kind == kindFolder:
		return ch.copyHostTree(src, dest, top)
	case from.kind != kindRegular:
		return failf("Cannot copy invalid source '%s': not a file", src)
	case from.sums["sha1"] == "":
		return failf("Source %s not readable", src)
	}
	old := ch.destOf(dest, name)
	if old.followed().exists() && !c.Args.Flag("force") {
		c.set("msg", "file already exists", "src", src, "dest", old.path)
		return ch.finish(old.path)
	}
	w, err := ch.deliver(&original{source: &source{remote: src, sha1: from.sums["sha1"]}, mode: c.modeFor(from.mode)}, old, nil)
	if err != nil {
		return err
	}
	if w != nil {
		err = ch.writeTo(dest, w)
	} else {
		err = ch.report("dest", ch.landing(old))
	}
	if err == nil {
		c.set("src", src, "checksum", from.sums["sha1"], "md5sum", from.sums["md5"])
	}
	return err
}

// hostTree is the copy of a folder that is on the host.
type hostTree struct {
	*change
	writes []*write
	// sealed are new folders that get their mode last, since it keeps their owner out.
	sealed []*node
}

// copyHostTree copies src to top, which is dest or lies in it. What it writes keeps the mode of its source;
// as in Ansible, the option mode is only for the folder that the result names.
func (ch *change) copyHostTree(src, dest, top string) error {
	t, from, shown := &hostTree{change: ch}, ch.view.at(src).followed(), ch.view.at(dest)
	if shown.exists() || strings.HasSuffix(dest, "/") {
		shown = ch.view.at(within(dest, baseOf(src)))
	}
	if shown.exists() && !ch.Args.Flag("force") {
		ch.set("msg", "file already exists", "src", src, "dest", shown.path)
		return ch.finish(shown.path)
	}
	if err := ch.prepareFolder(dest); err != nil {
		return err
	} else if err := t.folder(from, top); err != nil {
		return err
	} else if err := t.contents(src, top, []*node{from}); err != nil {
		return err
	} else if err := t.strangers(src, top); err != nil {
		return err
	} else if err := ch.write(shown.path, t.writes...); err != nil {
		return err
	}

	for _, n := range slices.Backward(t.sealed) {
		if err := ch.permit(n, operand(n.path), n.mode, nil); err != nil {
			return err
		}
	}
	if n := ch.view.at(shown.path); n.exists() {
		if err := ch.attribute(n.followed(), ch.modeFor(from.mode), nil); err != nil {
			return err
		}
	}
	ch.set("src", src, "dest", shown.path, "checksum", nil, "md5sum", nil)
	return ch.finish(shown.path)
}

// strangers gives the owner and the group also to what was in the destination before, as Ansible does.
func (t *hostTree) strangers(src, top string) error {
	for _, name := range t.view.below(top) {
		if !t.view.at(within(src, name)).exists() {
			if err := t.attribute(t.view.at(within(top, name)), nil, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *hostTree) folder(from *node, path string) error {
	old := t.view.at(path)
	switch {
	case old.planned:
		return nil
	case old.leadsToFolder():
		return t.attribute(old.followed(), nil, nil)
	case old.exists():
		return t.refuse(old, "%s already exists as a %s", path, old.state())
	}
	mode := t.Args.Value("directory_mode")
	if err := t.makeFolders(folderOf(path), mode, nil); err != nil {
		return err
	}
	if mode == nil {
		if mode = from.mode | 0o700; mode != from.mode && !t.Check {
			t.sealed = append(t.sealed, &node{path: path, kind: kindFolder, mode: from.mode, planned: true})
		}
	}
	return t.makeFolders(path, mode, nil)
}

// contents plans the copy of what has been found below src. Each link to a folder that is followed costs a round trip.
func (t *hostTree) contents(src, dest string, above []*node) error {
	if slices.Contains(t.view.partial, src) {
		return failf("Source %s not readable", src)
	}
	for _, name := range t.view.below(src) {
		found, old := t.view.at(within(src, name)), t.view.at(within(dest, name))
		from, above := found, slices.Clip(above)
		if found.target != nil && t.Args.Flag("local_follow") {
			for _, folder := range lineage(folderOf(name)) {
				above = append(above, t.view.at(within(src, folder)))
			}
			from = found.followedIf(!slices.ContainsFunc(above, found.target.sameFile))
		}
		var err error
		switch from.kind {
		case kindLink:
			err = t.copyLink(old, from.readlink)
		case kindRegular:
			err = t.file(from, old)
		case kindFolder:
			if err = t.folder(from, old.path); err == nil && found.kind == kindLink {
				err = t.follow(found, old.path, above)
			}
		default:
			err = failf("Cannot copy invalid source '%s': not a file", found.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *hostTree) follow(link *node, dest string, above []*node) error {
	s := &survey{flags: t.Args.Has("attributes")}
	s.walk(link.path, dest)
	if err := t.extend(s); err != nil {
		return err
	}
	return t.contents(link.path, dest, append(above, link.followed()))
}

func (t *hostTree) file(from, old *node) error {
	if from.sums["sha1"] == "" {
		return failf("Source %s not readable", from.path)
	}
	w, err := t.deliver(&original{source: &source{remote: from.path, sha1: from.sums["sha1"]}}, old, nil)
	if w != nil {
		w.mode, w.keepTime = from.mode, t.view.at(folderOf(old.path)).planned
		t.writes = append(t.writes, w)
	}
	return err
}
