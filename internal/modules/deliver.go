package modules

import (
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// original is one file that copy or template is to deliver.
type original struct {
	*source
	// path is where it came from, and name what it is called in a folder. The option content has neither.
	path, name string
	mode       any
}

func localMode(info fs.FileInfo) int64 { return int64(info.Sys().(*syscall.Stat_t).Mode) & allModes }

// modeFor returns the option mode for the copy of a file that has a mode.
func (c *Call) modeFor(own int64) any {
	if c.Args.Text("mode") == "preserve" {
		return own
	}
	return c.Args.Value("mode")
}

// surveyDest asks about a file's destination, which may turn out to be a folder that it goes into.
func (c *Call) surveyDest(dest, name string, more ...string) *survey {
	candidates := []string{dest}
	if name != "" {
		candidates = append(candidates, within(dest, name))
	}
	s := c.surveyAttributes(slices.Concat(candidates, []string{folderOf(dest)}, more)...)
	if c.Args.Flag("force") {
		s.sum("sha1", append(candidates, more...)...)
	}
	if strings.HasSuffix(dest, "/") {
		s.lookAbove(dest)
	}
	return s
}

// destOf returns what is in the place where a file of some name is to go.
func (ch *change) destOf(dest, name string) *node {
	if name != "" && (strings.HasSuffix(dest, "/") || ch.view.at(dest).leadsToFolder()) {
		return ch.view.at(within(dest, name))
	}
	return ch.view.at(dest)
}

// landing returns what a copy replaces: with follow, that is what a link leads to.
func (ch *change) landing(old *node) *node {
	return old.followedIf(ch.Args.Flag("follow") && old.target != nil)
}

// deliver returns the write that makes a path a copy of a file. If it is one already, it plans only attributes.
func (ch *change) deliver(o *original, old *node, d *delta) (*write, error) {
	switch old = ch.landing(old); {
	case old.leadsToFolder():
		return nil, ch.refuse(old, "Destination %s is a directory", old.path)
	case old.kind == kindRegular && old.sums["sha1"] == o.sha1:
		ch.warnOfStrangers()
		return nil, ch.attribute(old, o.mode, d)
	}
	return &write{source: o.source, old: old, mode: o.mode, invalid: func(status int, stdout, stderr string) error {
		ch.set("exit_status", int64(status), "stdout", stdout, "stderr", stderr)
		return failf("failed to validate")
	}}, nil
}

// prepareFolder makes a dest that ends in a slash. Any other must have a folder to go in.
func (ch *change) prepareFolder(dest string) error {
	switch {
	case strings.HasSuffix(dest, "/"):
		return ch.makeFolders(dest, ch.Args.Value("directory_mode"), nil)
	case ch.view.at(dest).exists() || ch.view.at(folderOf(dest)).leadsToFolder():
		return nil
	case ch.view.reason == "Permission denied":
		return failf("Destination directory %s is not accessible", folderOf(dest))
	}
	return failf("Destination directory %s does not exist", folderOf(dest))
}

// writeTo carries out and reports the write of a single file.
func (ch *change) writeTo(dest string, w *write) error {
	if err := ch.prepareFolder(dest); err != nil {
		return err
	} else if err := ch.write(w.old.path, w); err != nil {
		return err
	}
	if ch.set("dest", w.old.path); w.backup != "" {
		ch.set("backup_file", w.backup)
	}
	return ch.finish(w.old.path)
}
