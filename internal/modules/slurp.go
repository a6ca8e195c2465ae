package modules

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
)

func init() {
	register(&Module{Name: "slurp", Async: true, run: slurp, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "src", Aliases: []string{"path"}, Type: argspec.Path, Required: true},
	}}})
}

func slurp(c *Call) error {
	src := c.Args.Text("src")
	read, err := c.Host.Script(c.Ctx, shell.Request{Text: fmt.Sprintf("[ ! -d %s ] || { say folder; exit; }; cat %[1]s", operand(src))})
	switch reason := reasonOf(read.Stderr); {
	case err != nil:
		return err
	case slices.Contains(read.Said, "folder"):
		return failf("Source is a directory and must be a file: %s", src)
	case read.Status == 0:
		c.set("content", base64.StdEncoding.EncodeToString([]byte(read.Stdout)), "source", src, "encoding", "base64")
		return nil
	case reason == "No such file or directory":
		return failf("File not found: %s", src)
	case reason == "Permission denied":
		return failf("File is not readable: %s", src)
	default:
		return failf("Unable to slurp file: %s: %s", src, reason)
	}
}
