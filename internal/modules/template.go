package modules

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/value"
)

// syntaxOptions are those of template that go to Jinja as they are.
var syntaxOptions = []argspec.Option{
	{Name: "block_start_string"}, {Name: "block_end_string"}, {Name: "variable_start_string"}, {Name: "variable_end_string"},
	{Name: "comment_start_string"}, {Name: "comment_end_string"},
	{Name: "trim_blocks", Type: argspec.Bool}, {Name: "lstrip_blocks", Type: argspec.Bool},
}

func init() {
	register(&Module{Name: "template", run: template, Spec: argspec.Spec{Options: withCopying(append([]argspec.Option{
		{Name: "newline_sequence", Default: "\n"}, {Name: "output_encoding", Default: "utf-8"},
	}, syntaxOptions...)...)}})
}

func template(c *Call) error {
	src, dest := c.Args.Text("src"), c.Args.Text("dest")
	newline := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(c.Args.Text("newline_sequence"))
	switch {
	case src == "" || dest == "":
		return failf("src and dest are required")
	case newline != "\n" && newline != "\r" && newline != "\r\n":
		return failf(`newline_sequence needs to be one of: \n, \r or \r\n`)
	case c.Args.Flag("remote_src"):
		return failf("the module template cannot use remote_src: a template is rendered on the controller")
	}
	path, err := c.Controller.Find("templates", src)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	syntax := value.MapOf("newline_sequence", newline)
	for _, o := range syntaxOptions {
		if c.Args.Has(o.Name) {
			syntax.Put(o.Name, c.Args.Value(o.Name))
		}
	}
	text, err := c.Controller.Render(lookup.Template{Name: src, Path: path, Dest: dest, Syntax: syntax}, c.Vars)
	if err == nil {
		text, err = c.encode("output_encoding", text)
	}
	if err != nil {
		return err
	}
	return c.copyFile(&original{source: textSource(text), path: path, name: filepath.Base(path), mode: c.modeFor(localMode(info))}, dest)
}
