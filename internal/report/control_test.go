package report

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func TestAHostsTextCannotDriveTheTerminal(t *testing.T) {
	for _, text := range []string{"\x1b]0;title\a", "a\rb", "\u009b2J\x7f", "\x9b2J"} {
		task := &Task{Name: text}
		result := value.MapOf("msg", text, text, true, "diff", value.MapOf("before", "", "after", text, "after_header", text, "prepared", text))
		var out, lines bytes.Buffer
		for _, to := range []Reporter{&Text{Out: &out, Errors: &out, Verbosity: 3}, &Text{Out: &out, Errors: &out, YAML: true}, &JSON{Out: &lines}} {
			for _, e := range []Event{
				{Kind: Result, Status: Changed, Diff: true}, {Kind: Item, Status: Failed, HasLabel: true}, {Kind: Retry}, {Kind: Note}, {Kind: Error},
				{Kind: Recap, Counts: []Counts{{Host: text}}}, {Kind: Warning},
			} {
				e.Task, e.Text, e.Host, e.Delegate, e.Label, e.Result = task, text, text, text+"2", text, result
				to.Report(e)
			}
		}
		all := append(out.Bytes(), lines.Bytes()...)
		if !utf8.Valid(all) || bytes.ContainsFunc(all, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Errorf("the output is %q", all)
		}
		var last struct{ Message string }
		for line := range bytes.Lines(lines.Bytes()) {
			testbed.Must(t, json.Unmarshal(line, &last))
		}
		if utf8.ValidString(text) && last.Message != text {
			t.Errorf("in JSON, %q became %q", text, last.Message)
		}
	}
}
