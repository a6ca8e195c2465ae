package modules

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

// tree is a folder on the controller, by the paths that its parts are to have on the host.
type tree struct {
	folders []string // each after the one that holds it
	// filled has the folders with a file somewhere below them.
	filled map[string]bool
	files  []treeFile
	links  []treeLink
}

type treeFile struct {
	*original
	dest string
}

type treeLink struct{ dest, to string }

// readTree adds what a folder holds. A link that leads nowhere, or back to a folder above, stays a link.
func (c *Call) readTree(t *tree, folder, dest string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return textfile.Failure(folder, err)
	}
	follow, before := c.Args.Value("local_follow") != false, len(t.files)
	for _, entry := range entries {
		path, to := filepath.Join(folder, entry.Name()), within(dest, entry.Name())
		info, err := os.Stat(path)
		loops := err == nil && slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
		switch {
		case entry.Type() == fs.ModeSymlink && (!follow || err != nil || loops):
			link := treeLink{dest: to}
			link.to, err = os.Readlink(path)
			t.links = append(t.links, link)
		case err != nil:
			err = textfile.Failure(path, err)
		case info.IsDir():
			t.folders = append(t.folders, to)
			err = c.readTree(t, path, to, append(above, info))
		case info.Mode().IsRegular():
			o := &original{path: path, name: entry.Name(), mode: c.modeFor(localMode(info))}
			o.source, err = c.localSource(path)
			t.files = append(t.files, treeFile{o, to})
		default:
			err = fault.At(path, "only files, folders and links can be copied")
		}
		if err != nil {
			return err
		}
	}
	t.filled[dest] = len(t.files) > before
	return nil
}

// copyTree copies a folder from the controller into dest, or only what it holds.
func (c *Call) copyTree(folder string, contents bool, dest string) error {
	dest = strings.TrimSuffix(dest, "/") + "/"
	top, shown := within(dest, filepath.Base(folder)), folder
	if contents {
		top, shown = dest, folder+"/"
	}
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	t := &tree{filled: map[string]bool{}}
	if err := c.readTree(t, folder, top, []fs.FileInfo{info}); err != nil {
		return err
	} else if len(t.files) == 1 && len(t.links) == 0 && !slices.ContainsFunc(t.folders, func(path string) bool { return !t.filled[path] }) {
		// As in Ansible, the result is then that of the one file.
		return c.copyFile(t.files[0].original, strings.TrimSuffix(t.files[0].dest, t.files[0].name))
	}
	if c.set("dest", dest, "src", shown); len(t.files)+len(t.links)+len(t.folders) == 0 {
		return nil
	}

	ch, err := c.plan(c.surveyTree(t, top))
	if err != nil {
		return err
	}
	writes, err := ch.planTree(t, top)
	if err == nil {
		err = ch.write(top, writes...)
	}
	c.set("changed", ch.any && err == nil)
	return err
}

func (c *Call) surveyTree(t *tree, top string) *survey {
	var files, links []string
	for _, file := range t.files {
		files = append(files, file.dest)
	}
	for _, link := range t.links {
		links = append(links, link.dest)
	}
	s := c.surveyAttributes(slices.Concat(files, links, t.folders, []string{top})...)
	if s.lookAbove(top); c.Args.Flag("force") {
		s.sum("sha1", files...)
	}
	return s
}

// planTree plans the folders, the links and the attributes, and returns the writes that are to follow.
// As in Ansible, a folder that exists gets attributes only if no file is copied below it.
func (ch *change) planTree(t *tree, top string) (writes []*write, err error) {
	mode := ch.Args.Value("directory_mode")
	for _, path := range append([]string{top}, t.folders...) {
		switch n := ch.view.at(path); {
		case !n.exists():
			err = ch.makeFolders(path, mode, nil)
		case !n.leadsToFolder():
			err = ch.refuse(n, "%s already exists as a %s", path, n.state())
		case path != top && !t.filled[path]:
			err = ch.attribute(n.followed(), mode, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, link := range t.links {
		if err := ch.copyLink(ch.view.at(link.dest), link.to); err != nil {
			return nil, err
		}
	}
	for _, file := range t.files {
		if old := ch.view.at(file.dest); !old.exists() || ch.Args.Flag("force") {
			w, err := ch.deliver(file.original, old, nil)
			if err != nil {
				return nil, err
			} else if w != nil {
				writes = append(writes, w)
			}
		}
	}
	return writes, nil
}

func (ch *change) copyLink(old *node, to string) error {
	if old.kind != kindLink || old.readlink != to {
		if ch.link(old, to, true); ch.Check {
			return nil
		}
		old = ch.view.planned(old.path, kindLink)
	}
	return ch.attribute(old, nil, nil)
}
