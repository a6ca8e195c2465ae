// Package sshinstall puts the blocks of `pinhop ssh-config` where ssh finds them, and takes them away again. It may import
// config, sshblock and textfile.
//
// Each inventory has a file of its own in ~/.ssh/pinhop.d, and one line of ~/.ssh/config includes them all.
package sshinstall

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/words"
)

const (
	blocks = "pinhop.d"
	// mark begins a block's first line, of which the rest is its origin.
	mark = "# Installed by pinhop: "

	originVersion = 1
)

// origin is a stored format.
type origin struct {
	Version   int      `json:"version"`
	Inventory string   `json:"inventory"`
	Folder    string   `json:"folder"` // where it was installed from
	Hosts     []string `json:"hosts"`

	path string
}

// Folder is a user's ~/.ssh.
type Folder struct {
	Path string
	// Tell hears of each change, and Warn of what is left undone.
	Tell, Warn func(string)
}

// Install writes the block for some sshblock.Patterns, and has ssh include it. A name that another inventory's block
// has stays with that one.
func (f Folder) Install(cfg *config.Config, hosts, connect []string) error {
	dir := filepath.Join(f.Path, blocks)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.At(dir, "cannot make this folder: %v", textfile.Reason(err))
	}
	defer f.lock()()
	installed, err := f.installed()
	if err != nil {
		return err
	}
	own := origin{Version: originVersion, Inventory: cfg.InventoryID().Absolute, Folder: cfg.Caller.Dir, Hosts: slices.Clone(hosts)}
	sum := sha256.Sum256([]byte(own.Inventory))
	own.path = filepath.Join(dir, fmt.Sprintf("%x.conf", sum[:6]))
	for _, other := range installed {
		if other.Inventory != own.Inventory {
			own.Hosts = f.without(own.Hosts, other)
		}
	}
	if len(own.Hosts) == 0 {
		return fault.New("other inventories have all of these names").
			WithHint("run `pinhop ssh-config --uninstall` in their projects, or add --all to that if one has moved")
	}

	header, _ := json.Marshal(own) // of strings
	text := mark + string(header) + "\n" + sshblock.Text(own.Hosts, connect, cfg.Caller)
	if old, _ := os.ReadFile(own.path); string(old) == text {
		f.Tell(fmt.Sprintf("%s already has the block for %s", own.path, words.Count(len(own.Hosts), "name")))
	} else if err := textfile.Replace(own.path, []byte(text)); err != nil {
		return fault.At(own.path, "cannot write the block: %v", textfile.Reason(err))
	} else {
		f.Tell(fmt.Sprintf("%s now has the block for %s", own.path, words.Count(len(own.Hosts), "name")))
	}
	return f.include()
}

func (f Folder) without(hosts []string, other origin) (free []string) {
	theirs := map[string]bool{}
	for _, name := range other.Hosts {
		theirs[strings.ToLower(name)] = true // as ssh matches them
	}
	var taken []string
	for _, name := range hosts {
		if theirs[strings.ToLower(name)] {
			taken = append(taken, name)
		} else {
			free = append(free, name)
		}
	}
	if taken != nil {
		f.Warn(fmt.Sprintf("left out, since ssh goes on to find them in %s: %s", fault.Printable(other.Inventory), strings.Join(taken, ", ")))
	}
	return free
}

// Uninstall removes the block of cfg's inventory and, unless that was named with -i, all that were installed from its
// folder. With a nil cfg it removes every block. The Include line goes with the last.
func (f Folder) Uninstall(cfg *config.Config) error {
	defer f.lock()()
	installed, err := f.installed()
	if err != nil {
		return err
	}
	var kept []string
	for _, o := range installed {
		if cfg != nil && o.Inventory != cfg.InventoryID().Absolute && (o.Folder != cfg.Caller.Dir || len(cfg.Caller.Inventories) > 0) {
			kept = append(kept, fault.Printable(o.Inventory))
		} else if err := os.Remove(o.path); err != nil {
			return fault.At(o.path, "cannot remove the block: %v", textfile.Reason(err))
		} else {
			f.Tell("removed the block for " + fault.Printable(o.Inventory))
		}
	}
	if len(kept) == len(installed) {
		f.Tell("there is no block to remove")
	}
	if kept != nil {
		f.Tell("still installed, until --uninstall --all: " + strings.Join(kept, ", "))
		return nil
	}
	os.Remove(filepath.Join(f.Path, blocks)) // unless it holds a file of the user's
	return f.exclude()
}

// installed passes over the files that pinhop has not written.
func (f Folder) installed() (all []origin, err error) {
	dir := filepath.Join(f.Path, blocks)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.At(dir, "%v", textfile.Reason(err))
	}
	for _, entry := range entries {
		o := origin{path: filepath.Join(dir, entry.Name())}
		if filepath.Ext(o.path) != ".conf" {
			continue
		}
		text, err := textfile.Read(o.path, o.path)
		if err != nil {
			return nil, err
		}
		first, _, _ := strings.Cut(text, "\n")
		if header, ours := strings.CutPrefix(first, mark); ours && json.Unmarshal([]byte(header), &o) == nil {
			if o.Version > originVersion {
				return nil, fault.At(o.path, "a later pinhop has installed this block").WithHint("upgrade pinhop, or remove the file")
			}
			all = append(all, o)
		}
	}
	return all, nil
}

// lock makes two commands take turns, where the file system allows that.
func (f Folder) lock() (unlock func()) {
	dir, err := os.Open(f.Path)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	return func() { dir.Close() }
}
