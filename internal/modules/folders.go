package modules

import "strings"

// makeFolders makes what is missing of a folder's lineage, with the task's attributes and this mode. The
// view must reach up to the nearest that exists, or ones that do would be given the attributes.
func (ch *change) makeFolders(folder string, mode any, d *delta) error {
	seen := func(path string) *node {
		if n := ch.view.at(path + "/"); n.exists() {
			return n
		}
		return ch.view.at(path)
	}
	paths := lineage(folder)
	first := len(paths)
	for first > 1 && !seen(paths[first-1]).exists() {
		first--
	}
	inherited := seen(paths[first-1]).followed().mode & setGID
	for _, path := range paths[first:] {
		ch.share(phaseMake, "There was an issue creating "+folder+" as requested", "mkdir -p", operand(path))
		// In check mode the owner need not exist yet.
		if name := baseOf(strings.TrimRight(path, "/")); ch.Check || name == "." || name == ".." {
			continue
		}
		n := ch.view.planned(path, kindFolder)
		n.mode |= inherited
		if err := ch.attribute(n, mode, d); err != nil {
			return err
		}
		if mode != nil {
			n.mode, _ = applyMode(mode, n, ch.view.umask()) // attribute has found it right
		}
		if inherited != n.mode&setGID { // it decides the group of what is made in there
			ch.flush()
		}
		ch.view.nodes[spelling(path)], inherited = n, n.mode&setGID
	}
	return nil
}
