package modules

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pinhop/pinhop/internal/textfile"
)

// download is a file on the controller. What is written to it takes its place only with keep, and until
// there is something, not even its folder is made.
type download struct {
	path      string
	temp      *os.File
	allowed   os.FileMode // by the umask
	sha1, md5 hash.Hash
}

func newDownload(path string) *download {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return &download{path: path, sha1: sha1.New(), md5: md5.New()}
}

// read takes the checksums of what is there now.
func (d *download) read(c *Call) error {
	if info, err := os.Stat(d.path); err != nil || !info.Mode().IsRegular() {
		return os.ErrNotExist
	}
	file, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = c.drain(io.MultiWriter(d.sha1, d.md5), file)
	return err
}

func (d *download) start() (err error) {
	if d.temp != nil {
		return nil
	}
	if old, err := os.Stat(d.path); err == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	} else if err := os.MkdirAll(filepath.Dir(d.path), 0o777); err != nil {
		return err
	}
	// An empty file shows what the umask allows, which cannot be asked without changing it.
	name := filepath.Join(filepath.Dir(d.path), ".pinhop-"+rand.Text())
	if err := os.WriteFile(name, nil, 0o777); err != nil {
		return err
	}
	probe, err := os.Stat(name)
	if err := errors.Join(err, os.Remove(name)); err != nil {
		return err
	}
	d.allowed = probe.Mode().Perm()
	d.temp, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

func (d *download) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	} else if err := d.start(); err != nil {
		return 0, d.explain(err)
	}
	n, err := io.MultiWriter(d.temp, d.sha1, d.md5).Write(data)
	return n, d.explain(err)
}

// keep puts what was written in place, with the owner and mode of the old file, or else with this mode.
func (d *download) keep(mode os.FileMode) error {
	if err := d.start(); err != nil {
		return d.explain(err)
	}
	mode &= d.allowed
	if old, err := os.Stat(d.path); err == nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = d.temp.Chown(int(owner.Uid), int(owner.Gid)) // as far as the user may
		mode = old.Mode().Perm()
	}
	if err := errors.Join(d.temp.Chmod(mode), d.temp.Close()); err != nil {
		return d.explain(err)
	}
	return d.explain(os.Rename(d.temp.Name(), d.path))
}

func (d *download) discard() {
	if d.temp != nil {
		d.temp.Close()
		os.Remove(d.temp.Name())
	}
}

func (d *download) explain(err error) error {
	if err == nil {
		return nil
	}
	return failf("cannot write %s on the controller: %v", d.path, textfile.Reason(err))
}
