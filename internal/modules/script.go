package modules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func init() {
	sources := [][]string{{FreeForm, "cmd"}}
	register(&Module{Name: "script", run: script, Spec: argspec.Spec{
		Options: []argspec.Option{
			{Name: FreeForm}, {Name: "cmd"}, {Name: "creates", Type: argspec.Path}, {Name: "removes", Type: argspec.Path},
			{Name: "chdir"}, {Name: "executable"}, {Name: "decrypt", Type: argspec.Bool, Default: true},
		},
		Exclusive: sources, OneOf: sources,
	}})
}

func script(c *Call) error {
	if skip, err := c.scriptIsNeedless(); skip || err != nil {
		return err
	}
	dir := c.Args.Text("chdir")
	if dir != "" && dir[0] != '/' {
		return failf("chdir %s must be an absolute path for a Unix-aware remote node", dir)
	}
	line := strings.TrimSpace(c.Args.Text(FreeForm) + c.Args.Text("cmd"))
	name, arguments, err := words.Cut(line)
	if err != nil {
		return failf("cannot find the script's name: %v", err)
	}
	path, err := c.Controller.Find("files", name)
	if err != nil {
		return err
	}
	if c.Check {
		if c.set("changed", c.Args.Text("creates")+c.Args.Text("removes") != ""); c.Result.Value("changed") == false {
			c.set("skipped", true, "msg", "Check mode is not supported for this task.")
		}
		return nil
	}

	folder, err := c.sendScript(path)
	if err != nil {
		return err
	}
	defer c.Discard(folder)
	// As in Ansible, the arguments and the executable are shell text. The environment is not among
	// them, where other users of the host could read it.
	line = ". " + words.Join(folder+"/env") + "; " + c.Args.Text("executable") + " " + words.Join(folder+"/bin/"+filepath.Base(path)) + arguments
	if dir != "" {
		line = "cd " + words.Join(dir) + " || exit; " + line
	}
	ran, err := c.Host.Raw(c.Ctx, line, words.Join(c.Host.Executable))
	if err != nil {
		return err
	}
	return c.exited(ran)
}

func (c *Call) scriptIsNeedless() (bool, error) {
	creates, removes := c.Args.Text("creates"), c.Args.Text("removes")
	if creates+removes == "" {
		return false, nil
	}
	checked, err := c.Host.Script(c.Ctx, shell.Request{Text: preconditions(argspec.Values{Map: value.MapOf("creates", creates, "removes", removes)})})
	if slices.Contains(checked.Said, "creates") {
		c.set("skipped", true, "msg", creates+" exists, matching creates option")
	} else if slices.Contains(checked.Said, "removes") {
		c.set("skipped", true, "msg", removes+" does not exist, matching removes option")
	}
	return checked.Said != nil, err
}

// sendScript makes a private folder that holds the script in bin, and the task's environment in env.
func (c *Call) sendScript(path string) (folder string, err error) {
	text, err := c.Controller.Read(path)
	if !c.Args.Flag("decrypt") {
		var data []byte
		data, err = textfile.Bytes(path)
		text = string(data)
	}
	exports, envErr := c.Host.Exports()
	if err := cmp.Or(err, envErr); err != nil {
		return "", err
	}
	return c.Stage(map[string]string{"env": exports}, filepath.Base(path), text)
}
