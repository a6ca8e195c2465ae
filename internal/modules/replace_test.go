package modules

import (
	"fmt"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestReplaceSubstitutesAsPythonDoes(t *testing.T) {
	t.Parallel()
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	for _, row := range []struct {
		before, after, message string
		args                   []any
	}{
		{"é=1\n\xff=2\n", "1=é\n2=\xff\n", "2 replacements made", []any{"regexp", `^(?P<key>.)=(\d)$`, "replace", `\2=\g<key>`}},
		{"axb", "-a--b-", "4 replacements made", []any{"regexp", "x*", "replace", "-"}},
		{"x[x]x]", "x[]x]", "1 replacements made", []any{"regexp", "x", "after", `\[`, "before", `\]`}},
		{"x]x]x", "]]x", "2 replacements made", []any{"regexp", "x", "before", `\]`}},
		{"a\r\n", "b\n", "1 replacements made", []any{"regexp", "a$", "replace", "b"}},
		{"a\r\n", "a\r\n", "", []any{"regexp", "a", "replace", "a"}},
	} {
		b.put(b.host, "file", row.before, 0o640)
		b.same(fmt.Sprintf("msg of %q", row), b.run("replace", append([]any{"path", "file"}, row.args...)...).Value("msg"), row.message)
		b.holds(fmt.Sprintf("file 640 %q", row.after))
	}
	b.fails("does not exist", "replace", "path", "none", "regexp", "a")
	b.declinesFor("invalid group reference", "replace", "path", "file", "regexp", "none", "replace", `\1`)
	b.declinesFor("matches empty text", "replace", "path", "file", "regexp", "|a", "replace", "-")
}
