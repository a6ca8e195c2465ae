package sshinstall

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

// includeLine names no home, so it needs no quoting, and suits a file that several machines share.
const includeLine = "Include " + blocks + "/*.conf"

const includePattern = `[ \t]*(?i:include)[ \t=]+"?(~/\.ssh/)?pinhop\.d/\*\.conf"?[ \t]*(#.*)?\r?(\n|\z)`

// withInclude puts the line above every setting. ssh keeps the first value that it finds, and an Include that
// follows a Host or Match line counts only for that line's hosts.
func withInclude(text string) string {
	if regexp.MustCompile(`\A([ \t]*(#.*)?\r?\n)*` + includePattern).MatchString(text) {
		return text
	} else if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return includeLine + "\r\n" + withoutInclude(text)
	}
	return includeLine + "\n" + withoutInclude(text)
}

func withoutInclude(text string) string {
	return regexp.MustCompile(`(?m)^`+includePattern).ReplaceAllString(text, "")
}

func (f Folder) config() string { return filepath.Join(f.Path, "config") }

func (f Folder) include() error {
	changed, err := f.edit(withInclude)
	if err != nil {
		return fault.At(f.config(), "cannot add a line: %v", textfile.Reason(err)).WithHint("put `%s` at its top yourself", includeLine)
	}
	since := "already"
	if changed {
		since = "now"
	}
	f.Tell(fmt.Sprintf("%s %s begins with `%s`", f.config(), since, includeLine))
	return nil
}

func (f Folder) exclude() error {
	changed, err := f.edit(withoutInclude)
	if err != nil {
		return fault.At(f.config(), "cannot remove a line: %v", textfile.Reason(err)).WithHint("take `%s` out yourself", includeLine)
	} else if changed {
		f.Tell(fmt.Sprintf("removed `%s` from %s", includeLine, f.config()))
	}
	return nil
}

// edit changes the config, or the file that it is a link to, so that ssh sees the old text or the new.
func (f Folder) edit(change func(string) string) (changed bool, err error) {
	path, err := filepath.EvalSymlinks(f.config())
	if errors.Is(err, fs.ErrNotExist) {
		if change("") == "" {
			return false, nil
		} else if _, err := os.Lstat(f.config()); err == nil {
			return false, errors.New("it is a link to a file that is missing")
		}
		return true, textfile.Replace(f.config(), []byte(change("")))
	} else if err != nil {
		return false, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return false, err
	} else if !info.Mode().IsRegular() {
		return false, errors.New("it is not a file")
	}
	old, err := textfile.Bytes(path)
	text := change(string(old))
	if err != nil || text == string(old) {
		return false, err
	} else if err := f.backUp(old, info); err != nil {
		return false, err
	}
	return true, replace(path, []byte(text), info)
}

// backUp never writes over an earlier backup. The name is none that `Include config*` would match.
func (f Folder) backUp(text []byte, like fs.FileInfo) error {
	if withoutInclude(string(text)) == "" {
		return nil
	}
	for n := 1; ; n++ {
		path := filepath.Join(f.Path, fmt.Sprintf("pinhop-config-%d.bak", n))
		kept, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			if err = replace(path, text, like); err == nil {
				f.Tell(fmt.Sprintf("%s is a copy of %s as it was", path, f.config()))
			}
			return err
		} else if err != nil || withoutInclude(string(kept)) == withoutInclude(string(text)) {
			return err
		}
	}
}

// replace is textfile.Replace with the mode and the owner of another file.
func replace(path string, text []byte, like fs.FileInfo) error {
	if err := textfile.Replace(path, text); err != nil {
		return err
	}
	owner := like.Sys().(*syscall.Stat_t)
	_ = os.Chown(path, int(owner.Uid), int(owner.Gid)) // only root may give a file away; ssh takes one of the user's own
	return os.Chmod(path, like.Mode().Perm())
}
