package modules

import (
	"crypto/rand"
	"fmt"
	"path"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
)

func init() {
	register(&Module{Name: "tempfile", Async: true, run: tempfile, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "state", Default: "file", Choices: []any{"file", "directory"}},
		{Name: "path", Type: argspec.Path}, {Name: "prefix", Default: "ansible."}, {Name: "suffix", Default: ""},
	}}})
}

func tempfile(c *Call) error {
	if c.Check {
		c.set("skipped", true, "msg", "remote module (tempfile) does not support check mode")
		return nil
	}
	environ, err := c.Host.Environ(c.Ctx)
	if err != nil {
		return err
	}
	folder := "/tmp"
	for _, name := range []string{"TMP", "TEMP", "TMPDIR"} {
		if text, _ := shell.Variable(environ, name); text != "" {
			folder = text
		}
	}
	if c.Args.Has("path") {
		folder = c.Args.Text("path")
	}
	name := c.Args.Text("prefix") + strings.ToLower(rand.Text()[:8]) + c.Args.Text("suffix")
	made := within(folder, name)
	if made != path.Clean(made) || made[0] != '/' || strings.Contains(name, "/") {
		return declinef("a path that is not plain and absolute, or a slash in prefix or suffix")
	}

	// A default ACL overrules the umask, and so the mode is set as well.
	create := "(umask 077 && set -C && true >%s) && chmod 600 %[1]s"
	if c.Args.Text("state") == "directory" {
		create = "(umask 077 && mkdir %s)"
	}
	s := new(survey)
	s.note("made", fmt.Sprintf(create+" && echo yes", operand(made)))
	s.addf("{")
	s.look(made, folder)
	s.addf("} 2>/dev/null")
	v, err := c.survey(s)
	switch {
	case err != nil:
		return err
	case v.notes["made"] != "":
		c.set("changed", true, "path", made)
		c.describe(v.at(made))
		return nil
	case c.Args.Has("path") && !v.at(folder).exists() && v.reason != "Permission denied":
		return failf("[Errno 2] No such file or directory: '%s'", made)
	}
	return declinef("cannot make a file in %s: %s", folder, v.reason)
}
