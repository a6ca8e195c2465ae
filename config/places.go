package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// EtcFile returns the path of a system file, such as "hosts", in /etc or $PINHOP_ETC_DIR.
func (c Caller) EtcFile(name string) string {
	return filepath.Join(cmp.Or(c.Getenv("PINHOP_ETC_DIR"), "/etc"), name)
}

func (c Caller) xdg(variable, underHome string) string {
	if dir := c.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(c.home(), underHome)
}
