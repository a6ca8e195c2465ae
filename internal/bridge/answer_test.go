package bridge

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/kept"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// FuzzHostMessages follows an answer of the kept Python to an action plugin and back. Nothing in it may
// turn into a vault, or into a handle on the run's variables.
func FuzzHostMessages(f *testing.F) {
	for _, printed := range []string{
		`noise` + "\n" + `{"changed": "yes", "rc": 1, "warnings": [{"event": 1}, "a"], "stdout": "a\nb", "n": [NaN, -Infinity, 1e999]}`,
		`{"invocation": {"__ansible_vault": "sealed"}, "a": {"__pinhop_lazy": 0}, "b": {"__pinhop_pairs": [[[], 1]]}}`, `{"a":`, "",
	} {
		f.Add(value.JSON{}.Append(nil, value.MapOf("status", int64(0), "stdout", printed, "stderr", "")))
		f.Add([]byte(printed))
	}
	f.Add([]byte(`{"problem": "\u001b[2J"}`))
	f.Add([]byte(strings.Repeat("[", 300) + strings.Repeat("]", 300)))
	f.Fuzz(func(t *testing.T, answer []byte) {
		fields, err := parseAnswer(answer)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\r\a") {
				t.Errorf("the refusal is %q", err)
			}
			return
		}
		for _, result := range []*value.Map{fields, modules.ResultOf(modules.Ran(fields))} {
			testbed.Must(t, modules.AddLines(modules.Cleaned(result)))
			var lazy handles
			back, _ := value.ParseJSON(string(value.JSON{Marks: true}.Append(nil, lazy.outgoing(result))), "") // nil if it is too deep
			value.Convert(lazy.incoming(back), func(leaf any) any {
				if _, isText := value.Text(leaf); !isText && leaf != nil {
					t.Errorf("the result holds %#v", leaf)
				}
				return leaf
			})
		}
	})
}

// FuzzHelperMessages wants whatever a plugin returns to be fit to send to the next.
func FuzzHelperMessages(f *testing.F) {
	f.Add(`{"value": [{"__pinhop_time": "2026-01-02"}, {"__pinhop_bytes": "/w=="}, {"__pinhop_tuple": [1]}, {"__pinhop_lazy": 7}]}`)
	f.Add(`{"__pinhop_pairs": [[{"__pinhop_tuple": [1, 2]}, 3], [[], 1], [{}, 2], [null], 4]}`)
	f.Fuzz(func(t *testing.T, line string) {
		var lazy handles
		parsed, _ := value.ParseJSON(line, "")
		sent := value.JSON{Marks: true}.Append(nil, lazy.outgoing(lazy.incoming(parsed)))
		if _, err := value.ParseJSON(string(sent), ""); err != nil && !strings.Contains(err.Error(), "deep") {
			t.Errorf("%s: %v", sent, err)
		}
	})
}

func TestTheKeptPythonKillsAModuleThatPrintsWithoutEnd(t *testing.T) {
	library := t.TempDir()
	testbed.Must(t, os.MkdirAll(library+"/ansible/module_utils", 0o755))
	for name, text := range map[string]string{
		"ansible/__init__.py": "", "ansible/module_utils/__init__.py": "", "ansible/module_utils/basic.py": "", "flood.py": "while True: print('x' * 999)",
	} {
		testbed.Must(t, os.WriteFile(library+"/"+name, []byte(text), 0o644))
	}
	cmd := exec.CommandContext(t.Context(), testbed.Program(t, "python3"), "-", library)
	cmd.Stdin = strings.NewReader("import json, sys\n" + strings.TrimSuffix(kept.Source(), "m.main(t)\n") + `
print(json.dumps(sys.modules["pinhop_fork"].collect({"module": "flood", "environment": {}, "arguments": "{}", "max_output": 65536}, sys.argv[1], None)))`)
	answer, err := cmd.Output()
	testbed.Must(t, err)
	fields, err := parseAnswer(answer)
	testbed.Must(t, err)
	testbed.Says(t, value.Repr(modules.ResultOf(modules.Ran(fields))), "'failed': True", "more than max_output")
}
