package modules

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestLineinfileEdits(t *testing.T) {
	t.Parallel()
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	for _, row := range []struct {
		before, after string
		args          []any
	}{
		{"a", "a\nX\n", nil},
		{"X", "X\n", nil},
		{"a\nb\na\n", "a\nb\nX\n", []any{"regexp", "^a$"}},
		{"a\nb\na\n", "X\nb\na\n", []any{"search_string", "a", "firstmatch", true}},
		{"a\nb\na\nc\n", "a\nb\na\nX\nc\n", []any{"insertafter", "a"}},
		{"a", "a\nX\n", []any{"insertafter", "a"}},
		{"a\nb\na\n", "X\na\nb\na\n", []any{"insertbefore", "a", "firstmatch", true}},
		{"a\nb\nX\n", "a\nX\nb\nX\n", []any{"insertafter", "a", "firstmatch", true}},
		{"a\nb\nX\n", "a\nb\nX\n", []any{"insertafter", "a"}},
		{"a\n", "X\na\n", []any{"insertbefore", "BOF"}},
		{"a\n", "a\nX\n", []any{"insertbefore", "none"}},
		{"a\r\nX\r\n", "a\r\nX\r\n", nil},
		{"a\r\n", "a\nX\n", nil},
		{"a\n", "a\n", []any{"regexp", "none", "backrefs", true}},
		{"é\xff=\xfe\n", "\xfe\té\xff\\.\n", []any{"regexp", "(?P<key>.*)=(.)(x)?", "line", `\2\3\t\g<key>\.`, "backrefs", true}},
		{"\xe9\n", "\xe8\n", []any{"regexp", "é", "line", "è", "encoding", "iso8859_1"}},
		{"X\nXY\nX", "XY\n", []any{"state", "absent"}},
		{"X\nab\n", "X\n", []any{"state", "absent", "regexp", "(?<=a)b"}},
	} {
		b.put(b.host, "file", row.before, 0o640)
		result := b.run("lineinfile", append([]any{"path", "file", "line", "X"}, row.args...)...)
		b.same(fmt.Sprintf("changed by %q", row), result.Value("changed"), row.before != row.after)
		b.holds(fmt.Sprintf("file 640 %q", row.after))
	}
	b.fails("invalid group reference 2", "lineinfile", "path", "file", "regexp", "(X)", "line", `\2`, "backrefs", true)
	b.fails(`bad escape \d`, "lineinfile", "path", "file", "regexp", "X", "line", `\d`, "backrefs", true)
	b.fails("insertafter is not a valid", "lineinfile", "path", "file", "insertafter", "(", "line", "Y")
	b.fails("can't encode", "lineinfile", "path", "file", "line", "é", "encoding", "ascii")
	b.fails("does not know the encoding", "lineinfile", "path", "file", "line", "Y", "encoding", "none")
	b.put(b.host, "file", "\xff\n", 0o640)
	b.fails("can't decode", "lineinfile", "path", "file", "line", "Y", "encoding", "ascii")
}

func TestHostsThatEditOneFileLoseNoLine(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.converges("lineinfile", "path", "new/file", "line", "first", "create", true)
		var hosts sync.WaitGroup
		for i := range 8 {
			hosts.Go(func() {
				if _, err := b.try("lineinfile", "path", "new/file", "line", fmt.Sprint(i)); err != nil {
					b.Error(err)
				}
			})
		}
		hosts.Wait()
		data, err := os.ReadFile(b.host + "/new/file")
		testbed.Must(b, err)
		b.same("lines", strings.Count(string(data), "\n"), 9)
	})
}
