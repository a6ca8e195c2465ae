package jinja_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

type vars struct{ *value.Map }

func (v vars) Get(name string) (value.Entry, bool, error) {
	e, found := v.Map.Get(name)
	return e, found, nil
}

func (v vars) Names() (names []string, _ error) {
	for _, e := range v.Entries() {
		names = append(names, e.Name())
	}
	return names, nil
}

func read(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testbed.Must(t, err)
	return string(data)
}

func parseVars(t testing.TB, text string) vars {
	m, err := value.ParseYAML(text, "vars.yml", nil)
	testbed.Must(t, err)
	return vars{m.(*value.Map)}
}

// sample is a template, what pinhop makes of it, and its mark: "new", "old", "fails" or none.
type sample struct{ template, ours, mark string }

func answer(v any, err error) string {
	if err != nil {
		return "fails: " + err.Error()
	}
	return string(value.JSON{ASCII: true}.Append(nil, v))
}

func expressions(t testing.TB) (all []sample) {
	for line := range strings.Lines(read(t, "expressions.txt")) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		var s sample
		if mark, rest, _ := strings.Cut(line, ": "); mark == "new" || mark == "old" || mark == "fails" {
			s.mark, line = mark, rest
		}
		if s.template = strings.ReplaceAll(line, "⏎", "\n"); !strings.Contains(line, "{{ ") && !strings.Contains(line, "{% ") {
			s.template = "{{ [" + s.template + "] }}" // 2.14 keeps the types in a list
		}
		all = append(all, s)
	}
	return all
}

func samples(b *testbed.Bed) []sample {
	b.Write("vars.yml", read(b.T, "vars.yml"))
	variables := parseVars(b.T, b.Read("vars.yml"))
	env := jinja.Env{Dir: b.Dir, Getenv: b.Caller().LookupEnv, File: func(name string) (string, error) {
		if b.Read("templates/"+name) == "" {
			return "", fs.ErrNotExist
		}
		return b.Read("templates/" + name), nil
	}}
	all := expressions(b.T)
	for i, s := range all {
		all[i].ours = answer(env.Render(s.template, value.Pos{File: "test", Line: 1}, variables))
	}
	for _, file := range txtar.Parse([]byte(read(b.T, "files.txtar"))).Files {
		if b.Write("templates/"+file.Name, string(file.Data)); strings.HasPrefix(file.Name, "page-") {
			text, err := env.Text(string(file.Data), file.Name, variables)
			all = append(all, sample{template: "{{ [lookup('template', '" + file.Name + "') | string] }}", ours: answer(value.Tuple{text}, err)})
			if mark, _, marked := strings.Cut(strings.TrimPrefix(file.Name, "page-"), "-"); marked {
				all[len(all)-1].mark = mark
			}
		}
	}
	return all
}

func TestAgreesWithAnsible(t *testing.T) {
	for name, playbook := range testbed.Ansibles(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t)
			b.Write("ansible.cfg", "")
			b.Write("oracle.py", read(t, "oracle.py"))
			all := samples(b)
			var templates []string
			for _, s := range all {
				templates = append(templates, s.template)
			}
			interpreter, _, _ := strings.Cut(strings.TrimPrefix(b.Read(playbook), "#!"), "\n")
			cmd := b.Command(append(strings.Fields(interpreter), "oracle.py")...)
			cmd.Stdin = strings.NewReader(answer(value.ListOf(templates), nil))
			printed, err := cmd.Output()
			testbed.Must(t, err)
			var theirs struct {
				New     bool
				Answers []string
			}
			testbed.Must(t, json.Unmarshal(printed, &theirs))
			for i, s := range all {
				agree := s.ours == theirs.Answers[i] && !strings.HasPrefix(s.ours, "fails")
				if s.mark == "fails" {
					agree = strings.HasPrefix(s.ours, "fails") && strings.HasPrefix(theirs.Answers[i], "fails")
				}
				if !agree && s.mark != map[bool]string{true: "old", false: "new"}[theirs.New] {
					t.Errorf("%s\n  pinhop: %s\n Ansible: %s", s.template, s.ours, theirs.Answers[i])
				}
			}
		})
	}
}
