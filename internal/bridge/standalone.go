package bridge

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func isBinary(source string) bool { return strings.Contains(source[:min(len(source), 1024)], "\x00") }

// runStandalone runs a module in any language. Its arguments are in a file, as JSON or as KEY=VALUE, or in its own text.
func runStandalone(c *modules.Call, f *found, args *value.Map, job bool) (*value.Map, error) {
	const placeholder = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"
	source, arguments := f.source, string(value.JSON{ASCII: true}.Append(nil, args))
	switch {
	case isBinary(source) || strings.Contains(source, "WANT_JSON"):
	case strings.Contains(source, placeholder):
		source = strings.ReplaceAll(source, placeholder, arguments)
	default:
		arguments = ""
		for _, e := range args.Entries() {
			arguments += e.Name() + "=" + words.Join(value.Str(e.Value)) + " "
		}
	}
	interpreter, err := interpreterOf(c, source)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(f.path)
	folder, err := c.Stage(map[string]string{"args": arguments}, name, source)
	if err != nil {
		return nil, err
	}
	request := shell.Request{Text: interpreter + words.Join(folder+"/bin/"+name, folder+"/args") + "; _status=$?; rm -rf " + words.Join(folder) + "; exit $_status"}
	if job {
		return new(value.Map), c.Detach(request, value.MapOf("module", true))
	}
	ran, err := c.Host.Command(c.Ctx, request)
	if err != nil {
		c.Discard(folder)
		return nil, err
	}
	return modules.ResultOf(ran), nil
}

// interpreterOf returns the shell text that goes before a script: its #! line, unless ansible_NAME_interpreter replaces that.
func interpreterOf(c *modules.Call, source string) (string, error) {
	line, _, _ := strings.Cut(source, "\n")
	written, isScript := strings.CutPrefix(line, "#!")
	argv := strings.Fields(written)
	if !isScript || len(argv) == 0 {
		return "", nil
	}
	name := filepath.Base(argv[0])
	chosen, err := c.Run.Setting("ansible_" + name + "_interpreter")
	if name == "python" && (chosen == "" || strings.HasPrefix(chosen, "auto")) {
		chosen = `"$(command -v python3 || echo ` + words.Join(argv[0]) + `)"`
	}
	return cmp.Or(chosen, words.Join(argv[0])) + " " + words.Join(argv[1:]...) + " ", err
}
