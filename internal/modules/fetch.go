package modules

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/textfile"
)

func init() {
	register(&Module{Name: "fetch", run: fetch, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "src", Type: argspec.Path, Required: true},
		{Name: "dest", Required: true},
		{Name: "flat", Type: argspec.Bool},
		{Name: "fail_on_missing", Type: argspec.Bool, Default: true},
		{Name: "validate_checksum", Type: argspec.Bool, Default: true},
	}}})
}

// fetch takes one round trip either way: the host sends the file only if its checksum is not the local one.
func fetch(c *Call) error {
	if c.Check {
		c.set("skipped", true, "msg", "check mode not (yet) supported for this module")
		return nil
	}
	src := c.Args.Text("src")
	dest, err := c.fetchDest(src)
	if err != nil {
		return err
	}
	had, got := newDownload(dest), newDownload(dest)
	defer got.discard()
	known := "none"
	if had.read(c) == nil {
		known = hexSum(had.sha1)
	}
	ran, err := c.Host.Script(c.Ctx, shell.Request{Stdout: got, Text: fmt.Sprintf(`_file=%s
		[ -e "$_file" ] || { say missing; exit; }; [ ! -d "$_file" ] || { say folder; exit; }; [ -r "$_file" ] || { say unreadable; exit; }
		_sum=$(sha1sum <"$_file") || exit; say "${_sum%%%% *}"; [ "${_sum%%%% *}" = %s ] || cat "$_file"`, operand(src), known)})
	if err != nil {
		return err
	} else if ran.Status != 0 || len(ran.Said) != 1 {
		return failf("cannot read %s on the host: %s", src, reasonOf(ran.Stderr))
	}

	switch remote := ran.Said[0]; remote {
	case "missing", "folder", "unreadable":
		return c.notFetched(src, remote)
	case known:
		c.set("file", src, "dest", dest, "checksum", known, "md5sum", hexSum(had.md5))
	default:
		c.set("file", src, "dest", dest, "checksum", hexSum(got.sha1), "md5sum", hexSum(got.md5), "remote_checksum", remote, "remote_md5sum", nil)
		if c.Args.Flag("validate_checksum") && remote != hexSum(got.sha1) {
			return failf("checksum mismatch")
		} else if err := got.keep(); err != nil {
			return err
		}
		c.set("changed", true)
	}
	return nil
}

// fetchDest returns the path on the controller. Of what the host or src may decide, nothing leads out of dest.
func (c *Call) fetchDest(src string) (string, error) {
	given := c.Args.Text("dest")
	dest := filepath.Clean(c.Controller.Config.Caller.ExpandHome(given))
	if !filepath.IsAbs(dest) {
		dest = filepath.Join(c.Controller.PlaybookDir(), dest)
	}
	parts := []string{c.Name, strings.TrimLeft(src, "/")}
	if c.Args.Flag("flat") {
		if parts = []string{baseOf(src)}; !strings.HasSuffix(given, "/") {
			if info, err := os.Stat(dest); err == nil && info.IsDir() {
				return "", failf("dest is an existing directory, use a trailing slash if you want to fetch src into that directory")
			}
			return dest, nil
		}
	}
	for _, part := range parts {
		if part != "" && !filepath.IsLocal(part) {
			return "", fault.New("Detected directory traversal, expected to be contained in '%s' but got '%s'", dest, filepath.Join(dest, part)).
				WithHint("give src as an absolute path, or use flat")
		}
		dest = filepath.Join(dest, part)
	}
	return dest, nil
}

func (c *Call) notFetched(src, why string) error {
	const ignored = ", not transferring, ignored"
	message := map[string]string{
		"missing": "the remote file does not exist" + ignored, "unreadable": "File is not readable: " + src,
		"folder": "remote file is a directory, fetch cannot work on directories",
	}[why]
	if c.Args.Flag("fail_on_missing") {
		return failf("%s", message)
	}
	if c.set("msg", strings.TrimSuffix(message, ignored)+ignored); why == "missing" {
		c.set("file", src)
	}
	return nil
}

// download is a file on the controller. What is written to it takes its place only with keep, and until
// there is something, not even its folder is made.
type download struct {
	path      string
	temp      *os.File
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
	old, missing := os.Stat(d.path)
	if missing == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	} else if err := os.MkdirAll(filepath.Dir(d.path), 0o777); err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if missing == nil {
		mode = old.Mode().Perm()
	}
	d.temp, err = os.OpenFile(filepath.Join(filepath.Dir(d.path), ".pinhop-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil || missing != nil {
		return err
	}
	owner := old.Sys().(*syscall.Stat_t)
	_ = d.temp.Chown(int(owner.Uid), int(owner.Gid)) // as far as the user may
	return d.temp.Chmod(mode)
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

func (d *download) keep() error {
	err := d.start()
	if err == nil {
		err = d.temp.Close()
	}
	if err == nil {
		err = os.Rename(d.temp.Name(), d.path)
	}
	return d.explain(err)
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
