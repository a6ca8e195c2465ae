package modules

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func foundNames(b *fileBed, result *value.Map) string {
	var names []string
	for _, file := range value.AsList(result.Value("files")) {
		names = append(names, strings.TrimPrefix(file.(*value.Map).Value("path").(string), b.host+"/"))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestFindSelects(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		testbed.Must(b, os.Chtimes(b.put(b.host, "a.txt", "hello\n", 0o644), time.Time{}, time.Unix(1e9, 0)))
		b.put(b.host, "b.log", "x\r\nfoo bar\n", 0o600)
		b.put(b.host, ".dot", "", 0o644)
		b.put(b.host, "d/c.txt", "", 0o644)
		b.put(b.host, "d/e/f", "\xff", 0o644)
		b.symlink(b.host, "link", "d/e")
		for _, row := range []struct {
			want            string
			examined, trips int64
			args            []any
		}{
			{"a.txt b.log", 5, 1, nil},
			{".dot a.txt b.log d link", 5, 1, []any{"hidden", true, "file_type", "any"}},
			{"a.txt d/c.txt", 8, 1, []any{"recurse", true, "patterns", "*.txt"}},
			{"a.txt b.log", 7, 1, []any{"recurse", true, "depth", int64(1)}},
			{"d/e/f link/f", 9, 1, []any{"recurse", true, "follow", true, "excludes", `.*\.`, "use_regex", true}},
			{"a.txt", 5, 1, []any{"age", "1w"}},
			{"b.log", 5, 1, []any{"age", "-1w"}},
			{"a.txt", 5, 1, []any{"size", "-6"}},
			{"b.log", 5, 1, []any{"mode", "u=rw"}},
			{"a.txt", 5, 1, []any{"recurse", true, "patterns", "*.txt", "limit", int64(1)}},
			{"b.log", 5, 2, []any{"contains", "x$"}},
			{"", 5, 2, []any{"contains", "bar"}},
			{"b.log", 5, 2, []any{"contains", "bar", "read_whole_file", true}},
		} {
			result := b.runIn(row.trips, "find", append([]any{"paths", b.host}, row.args...)...)
			b.same(fmt.Sprint(row.args), fmt.Sprint(foundNames(b, result), result.Value("examined")), fmt.Sprint(row.want, row.examined))
		}
		b.declinesFor("as text", "find", "paths", b.host, "recurse", true, "contains", "x")
		b.symlink(b.host, "d/loop", "..")
		if b.tools.Path != folderOf(b.tools.Shell) { // BusyBox follows a loop for as long as the system lets it
			b.declinesFor("in full", "find", "paths", b.host, "recurse", true, "follow", true)
		}
	})
}

func TestFindTakesAnyName(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		for _, name := range awkwardNames {
			b.put(b.host, name, "text", 0o644)
		}
		result := b.run("find", "paths", b.host, "contains", "text", "get_checksum", true)
		b.same("names", foundNames(b, result), strings.Join(slices.Sorted(slices.Values(awkwardNames)), " "))
		for _, file := range value.AsList(result.Value("files")) {
			b.same("checksum", file.(*value.Map).Value("checksum"), textSource("text").sha1)
		}
	})
}
