package modules

import (
	"os"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func TestFileConverges(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "old/file", "x", 0o644)
		b.symlink(b.host, "ahead", "old/made")
		b.converges("file", "path", "old/a/b/", "state", "directory", "mode", "2750")
		b.converges("file", "path", "old/a", "mode", "750")
		b.run("file", "path", "ahead", "state", "directory", "mode", "700")
		b.converges("file", "path", "empty", "state", "touch", "mode", "600", "access_time", "preserve", "modification_time", "preserve")
		b.converges("file", "path", "hard", "src", "old/file", "state", "hard", "mode", "640")
		b.converges("file", "path", "link", "src", "old", "state", "link")
		b.converges("file", "path", "link", "src", "hard", "state", "link")
		b.fails("refusing to convert from file to symlink", "file", "path", "empty", "src", "hard", "state", "link")
		b.fails("is not empty", "file", "path", "old", "src", "hard", "state", "link", "force", true)
		b.converges("file", "path", "old/a/b", "src", "nowhere", "state", "link", "force", true)
		b.holds("ahead -> old/made", `empty 600 ""`, `hard 640 "x"`, "link -> hard", "old/ 755", "old/a/ 750", "old/a/b -> nowhere", `old/file 640 "x"`, "old/made/ 700")
		b.converges("file", "path", "link", "state", "absent")
		b.converges("file", "path", "old", "state", "absent")
		b.holds("ahead -> old/made", `empty 600 ""`, `hard 640 "x"`)
	})
}

func TestRecurseFollowsLinksOnlyIfAsked(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "in/sub/file", "", 0o644)
		b.put(b.host, "out/file", "", 0o744)
		b.symlink(b.host, "in/away", "../out")
		b.symlink(b.host, "out/back", "../in")
		b.converges("file", "path", "in", "recurse", true, "mode", "u=rwX,g=rX,o=", "follow", false)
		b.holds("in/ 750", "in/away -> ../out", "in/sub/ 750", `in/sub/file 640 ""`, "out/ 755", "out/back -> ../in", `out/file 744 ""`)
		b.run("file", "path", "in", "recurse", true, "mode", "go=")
		b.holds("in/ 700", "in/away -> ../out", "in/sub/ 700", `in/sub/file 600 ""`, "out/ 700", "out/back -> ../in", `out/file 700 ""`)
	})
}

func TestTimesAreThoseOfTheHostsZone(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		path := b.put(b.host, "file", "", 0o644)
		b.env = []string{"TZ=EAST-2"}
		b.converges("file", "path", "file", "modification_time", "202001020304.05")
		b.run("file", "path", "file", "access_time", "1999", "access_time_format", "%Y")
		about := b.run("stat", "path", "file", "get_checksum", false, "get_mime", false).Value("stat").(*value.Map)
		b.same("mtime", about.Value("mtime"), float64(time.Date(2020, 1, 2, 1, 4, 5, 0, time.UTC).Unix()))
		b.same("atime", about.Value("atime"), float64(time.Date(1998, 12, 31, 22, 0, 0, 0, time.UTC).Unix()))
		b.run("file", "path", "file", "state", "touch")
		info, err := os.Stat(path)
		testbed.Must(b, err)
		b.same("touched", info.ModTime().Year() > 2020, true)
	})
}

func TestWhatAHostLacksIsNamed(t *testing.T) {
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	b.put(b.host, "file", "", 0o644)
	b.tamper = rewriting("lsattr", "lacking", "sha384sum", "sha384lacking")
	b.fails("the option attributes needs", "file", "path", "file", "attributes", "+i")
	b.fails("lacks the program sha384", "stat", "path", "file", "checksum_algorithm", "sha384")
	b.tamper = rewriting("stat -c", "stat --lacking")
	b.fails("stat does not work", "file", "path", "file", "state", "absent")
}

func TestModesReadAsForChmod(t *testing.T) {
	for _, row := range []struct {
		option     any
		kind, from int64
		want       int64
		wrong      string
	}{
		{int64(0o644), kindRegular, 0, 0o644, ""},
		{"1777", kindFolder, 0, 0o1777, ""},
		{"0o640", kindRegular, 0, 0o640, ""},
		{"", kindRegular, 0o640, 0o640, ""},
		{"u=rw,g=r,o=", kindRegular, 0o6777, 0o640, ""},
		{"+w", kindRegular, 0o444, 0o644, ""},
		{"a+X", kindRegular, 0o644, 0o644, ""},
		{"a+X", kindRegular, 0o744, 0o755, ""},
		{"a+X", kindFolder, 0o600, 0o711, ""},
		{"go=u-w", kindRegular, 0o700, 0o755, ""},
		{"ug+s,o+t,u+t", kindFolder, 0o700, 0o7700, ""},
		{"u+r,q+r", kindRegular, 0, 0, "q+r"},
		{"0999", kindRegular, 0, 0, "0999"},
		{"17777", kindRegular, 0, 0, "17777"},
	} {
		if got, wrong := applyMode(row.option, &node{kind: row.kind, mode: row.from}, 0o022); got != row.want || wrong != row.wrong {
			t.Errorf("%+v: got %o, %q", row, got, wrong)
		}
	}
}

func TestLinksThatLeadNowhereAreReadFromTheirOwnFolder(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "sub/other", "", 0o644)
		b.symlink(b.host, "sub/first", "second")
		b.symlink(b.host, "sub/second", "new/file")
		b.symlink(b.host, "sub/loop", "loop")
		b.fails("Too many levels of symbolic links", "stat", "path", "sub/loop", "follow", true)
		b.converges("lineinfile", "path", "sub/first", "line", "x", "create", true, "mode", "600")
		b.holds("sub/ 755", "sub/first -> second", "sub/loop -> loop", "sub/new/ 755", `sub/new/file 600 "x\n"`, `sub/other 644 ""`, "sub/second -> new/file")
	})
}
