package wrap

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/kept"
	"github.com/pinhop/pinhop/internal/textfile"
)

//go:embed python/*/*.py
var python embed.FS

// Started under one of these names, pinhop plays a part for Ansible. They are links, not scripts,
// so that they work on a file system mounted noexec.
const (
	// Rsh is rsync's remote shell under synchronize.
	Rsh = "pinhop-rsh"
	// NoSSH stands where ssh would, and refuses.
	NoSSH = "pinhop-no-ssh"
)

// install puts the Python and the links beside the daemon's socket, where only the user can write,
// and returns their folder. Each binary has its own, which appears whole or not at all.
func install(socket, program string) (string, error) {
	dir := strings.TrimSuffix(socket, filepath.Ext(socket)) + ".wrap"
	if intact(dir) {
		return dir, nil
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".wrap-*")
	if err == nil {
		defer os.RemoveAll(draft)
		files, _ := fs.Sub(python, "python") // the name is a constant
		err = errors.Join(os.CopyFS(draft, files), writeKept(draft),
			os.Symlink(program, filepath.Join(draft, Rsh)), os.Symlink(program, filepath.Join(draft, NoSSH)))
	}
	if err == nil && os.Rename(draft, dir) != nil && !intact(dir) { // a cleaner of old files has been at it
		err = errors.Join(os.RemoveAll(dir), os.Rename(draft, dir))
	}
	if err != nil && !intact(dir) {
		return "", fault.At(dir, "cannot write pinhop's Ansible plugin: %v", textfile.Reason(err)).
			WithHint("make room there, or name another folder in PINHOP_RUNTIME_DIR")
	}
	return dir, nil
}

// keptFile holds the Python that is sent to hosts. See kept.py.
const keptFile = "kept.json"

func writeKept(dir string) error {
	text, err := json.Marshal(map[string]any{"first_words": kept.FirstWords, "source": kept.Source(), "read_at_start": kept.ReadAtStart()})
	return errors.Join(err, os.WriteFile(filepath.Join(dir, keptFile), text, 0o600))
}

func intact(dir string) bool {
	names, _ := fs.Glob(python, "python/*/*.py") // the pattern is a constant
	for _, name := range append(names, keptFile, Rsh, NoSSH) {
		if _, err := os.Stat(filepath.Join(dir, strings.TrimPrefix(name, "python/"))); err != nil {
			return false
		}
	}
	return true
}
