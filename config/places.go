package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

// maxRuntimeDir leaves room for a socket's name within the 104 bytes that macOS allows.
const maxRuntimeDir = 80

// RuntimeDir returns the folder of the daemon's sockets, making it if need be. It refuses a
// folder that another user owns or can enter.
func (c Caller) RuntimeDir() (string, error) {
	dir := c.Getenv("PINHOP_RUNTIME_DIR")
	if dir != "" && (!filepath.IsAbs(dir) || len(dir) > maxRuntimeDir) {
		return "", fault.New("PINHOP_RUNTIME_DIR must be an absolute path of at most %d bytes", maxRuntimeDir)
	}
	if dir == "" {
		// After su, XDG_RUNTIME_DIR can still name the first user's folder. Whoever can write to it could swap ours.
		base := c.Getenv("XDG_RUNTIME_DIR")
		dir = filepath.Join(base, "pinhop")
		if info, err := os.Stat(base); err != nil || !mine(info) || info.Mode()&0o022 != 0 || !filepath.IsAbs(base) {
			dir = fmt.Sprintf("/tmp/pinhop-%d", os.Geteuid())
		} else if len(dir) > maxRuntimeDir {
			dir = fmt.Sprintf("/tmp/pinhop-%d-%d", os.Geteuid(), info.Sys().(*syscall.Stat_t).Ino)
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fault.At(dir, "cannot make the folder for the daemon: %v", textfile.Reason(err)).
			WithHint("name another in PINHOP_RUNTIME_DIR")
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !mine(info) || info.Mode()&0o077 != 0 {
		return "", fault.At(dir, "this must be a folder of yours with mode 0700").
			WithHint("remove it, or name another in PINHOP_RUNTIME_DIR")
	}
	return dir, nil
}

func mine(info fs.FileInfo) bool {
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// StateDir returns the folder of what outlives the daemon, such as pins. It may not exist yet.
func (c Caller) StateDir() string {
	if dir := c.Getenv("PINHOP_STATE_DIR"); filepath.IsAbs(dir) {
		return dir
	} else if dir != "" {
		return filepath.Join(c.Dir, dir)
	}
	return filepath.Join(c.xdg("XDG_STATE_HOME", ".local/state"), "pinhop")
}

// PinsFile returns the path of the file that ties hosts to their keys, unless a Config has Pins.
func (c Caller) PinsFile() string { return filepath.Join(c.StateDir(), "pins") }

// InventoryID names an inventory in two ways, either of which is enough to recognise it: a project
// keeps its pins when it moves, and when it is used from another folder.
type InventoryID struct {
	InProject string // the paths of its sources within their project
	Absolute  string
}

// InventoryID returns the name under which pins are kept for the configured inventory.
func (c *Config) InventoryID() InventoryID {
	var inProject, absolute []string
	for _, f := range c.Inventories {
		if f.Path == "" {
			inProject, absolute = append(inProject, f.Name), append(absolute, f.Name)
			continue
		}
		relative := strings.TrimPrefix(f.Path, c.Caller.Project(f.Path)+"/")
		inProject, absolute = append(inProject, relative), append(absolute, f.Path)
	}
	slices.Sort(inProject)
	slices.Sort(absolute)
	return InventoryID{strings.Join(inProject, " "), strings.Join(absolute, " ")}
}

// PinnedAs is InventoryID, unless the project has Pins of its own. There it has no absolute path, and an inventory that is
// not all within the project, such as AWX makes, is "*", which stands for any.
func (c *Config) PinnedAs() InventoryID {
	if c.Pins.Path == "" {
		return c.InventoryID()
	}
	project := c.Caller.Project(c.Pins.Path) + "/"
	if slices.ContainsFunc(c.Inventories, func(f File) bool { return !strings.HasPrefix(f.Path, project) }) {
		return InventoryID{InProject: "*"}
	}
	return InventoryID{InProject: c.InventoryID().InProject}
}

// EtcFile returns the path of a system file, such as "hosts", in /etc or $PINHOP_ETC_DIR.
func (c Caller) EtcFile(name string) string {
	return filepath.Join(cmp.Or(c.Getenv("PINHOP_ETC_DIR"), "/etc"), name)
}

// Project returns the project of the inventory at path: the nearest folder above it with a
// pinhop.yaml, ansible.cfg or .git; else the caller's folder, if that holds it; else its own.
// A relative path starts from the caller's folder.
func (c Caller) Project(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{FileName, "ansible.cfg", ".git"} {
			if exists(filepath.Join(dir, marker)) {
				return dir
			}
		}
	}
	if strings.HasPrefix(path, c.Dir+"/") {
		return c.Dir
	}
	return filepath.Dir(path)
}

func (c Caller) xdg(variable, underHome string) string {
	if dir := c.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(c.home(), underHome)
}

func (c Caller) home() string {
	if home := c.Getenv("HOME"); home != "" {
		return home
	}
	if me, err := user.Current(); err == nil {
		return me.HomeDir
	}
	return "/"
}
