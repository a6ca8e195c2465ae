package modules

import (
	"fmt"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestBlockinfilePlacesItsBlock(t *testing.T) {
	t.Parallel()
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	for _, row := range []struct {
		before, after string
		args          []any
	}{
		{"a", "a\nB\nx\nE\n", nil},
		{"B\nx\nE\n", "B\nx\nE\n", nil},
		{"E\nq\nB\nz\n", "B\nx\nE\nz\n", nil},
		{"B\n1\nE\nB\n2\nE\n", "B\n1\nE\nB\nx\nE\n", nil},
		{"a\r\nb\r\n", "a\r\nB\nx\nE\nb\r\n", []any{"insertafter", "a"}},
		{"a\nb\na\n", "a\nb\nB\nx\nE\na\n", []any{"insertbefore", "a"}},
		{"a\nb\na\n", "a\nB\nx\nE\nb\na\n", []any{"insertafter", "(?m)^a$"}},
		{"a\n", "B\nx\nE\n\na\n", []any{"insertbefore", "BOF", "append_newline", true, "prepend_newline", true}},
		{"a\n", "a\n\nB\nx\nE\n", []any{"append_newline", true, "prepend_newline", true}},
		{"a\nB\nx\nE\nb", "a\nb", []any{"state", "absent"}},
		{"\xe9\n", "\xe9\nB\n\xe8\nE\n", []any{"block", "è", "encoding", "latin-1"}},
	} {
		b.put(b.host, "file", row.before, 0o640)
		result := b.run("blockinfile", append([]any{"path", "file", "block", "x", "marker", "{mark}", "marker_begin", "B", "marker_end", "E"}, row.args...)...)
		b.same(fmt.Sprintf("changed by %q", row), result.Value("changed"), row.before != row.after)
		b.holds(fmt.Sprintf("file 640 %q", row.after))
	}
	b.symlink(b.host, "link", "file")
	b.declinesFor("is a link", "blockinfile", "path", "link", "block", "x", "mode", "600")
	b.declinesFor("insertafter", "blockinfile", "path", "file", "block", "x", "insertafter", "(")
	b.declinesFor("encoding", "blockinfile", "path", "file", "block", "x", "encoding", "none")
}

func TestBlockinfileAndReplaceConverge(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		const name = "new/-it's $(a)\n*"
		b.converges("blockinfile", "path", name, "block", "a=1", "marker", "#{mark}", "create", true, "mode", "600")
		b.converges("replace", "path", name, "regexp", "=1$", "replace", "=2")
		b.fails("failed to validate", "replace", "path", name, "regexp", "a", "validate", "false %s")
		b.holds("new/ 755", name+` 600 "#BEGIN\na=2\n#END\n"`)
	})
}
