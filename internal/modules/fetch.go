package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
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
	most := c.Controller.Config.MaxFetch
	ran, err := c.Host.Script(c.Ctx, shell.Request{Stdout: fault.LimitFetch(got, most), Text: fmt.Sprintf(`_file=%s
		[ -e "$_file" ] || { say missing; exit; }; [ ! -d "$_file" ] || { say folder; exit; }; [ -r "$_file" ] || { say unreadable; exit; }
		_stat=$(stat -L -c '%%s %%a' "$_file"); [ -z "$_stat" ] || [ "${_stat%% *}" -le %d ] || { say large; exit; }
		_sum=$(sha1sum <"$_file") || exit; say "${_sum%%%% *}"
		[ "${_sum%%%% *}" = %s ] || { say "${_stat#* }"; cat "$_file"; }`, operand(src), most, known)})
	if err != nil {
		return err
	} else if ran.Status != 0 || len(ran.Said) == 0 {
		return failf("cannot read %s on the host: %s", src, reasonOf(ran.Stderr))
	}

	switch remote := ran.Said[0]; remote {
	case "missing", "folder", "unreadable":
		return c.notFetched(src, remote)
	case "large":
		return fault.LargeFetch(most)
	case known:
		c.set("file", src, "dest", dest, "checksum", known, "md5sum", hexSum(had.md5))
	default:
		c.set("file", src, "dest", dest, "checksum", hexSum(got.sha1), "md5sum", hexSum(got.md5), "remote_checksum", remote, "remote_md5sum", nil)
		if c.Args.Flag("validate_checksum") && remote != hexSum(got.sha1) {
			return failf("checksum mismatch")
		} else if err := got.keep(c.fetchedMode(ran.Said[len(ran.Said)-1])); err != nil {
			return err
		}
		c.set("changed", true)
	}
	return nil
}

// fetchedMode is that of a new file, before the umask. As in Ansible, it is the source's unless become is used.
func (c *Call) fetchedMode(remote string) os.FileMode {
	mode, err := strconv.ParseUint(remote, 8, 12)
	if err != nil || c.Host.Become != nil {
		return 0o666
	}
	return os.FileMode(mode).Perm() | 0o200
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
	top := dest
	for _, part := range parts {
		if part != "" && !filepath.IsLocal(part) {
			return "", traversal(dest, filepath.Join(dest, part)).WithHint("give src as an absolute path, or use flat")
		}
		dest = filepath.Join(dest, part)
	}
	if inside, err := filepath.Rel(realPath(top), realPath(dest)); err != nil || !filepath.IsLocal(inside) {
		return "", traversal(top, realPath(dest)).WithHint("a link within dest leads out of it; remove the link, or name its target as dest")
	}
	return dest, nil
}

func traversal(folder, path string) *fault.Error {
	return fault.New("Detected directory traversal, expected to be contained in '%s' but got '%s'", folder, path)
}

// realPath follows the links in as much of an absolute path as exists.
func realPath(path string) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	} else if above := filepath.Dir(path); above != path {
		return filepath.Join(realPath(above), filepath.Base(path))
	}
	return path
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
