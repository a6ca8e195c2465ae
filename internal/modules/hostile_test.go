package modules

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// quietRun is a run that has no settings and nobody to tell.
type quietRun struct{ Run }

func (quietRun) Warn(string)                    {}
func (quietRun) Lock(string) func()             { return func() {} }
func (quietRun) Setting(string) (string, error) { return "", nil }

// onMockHost runs a module in a project, for the host of this name.
func onMockHost(t *testing.T, host *testbed.ScriptedShell, project, name, module string, args ...any) (*value.Map, error) {
	c := &Call{
		Ctx: t.Context(), Diff: true, Name: name, Run: quietRun{}, Job: Job{Dir: "/jobs"},
		Host: &shell.Host{Executable: "/bin/sh", MaxOutput: 256 << 20, Open: func(_ context.Context, l shell.Launch) (shell.Process, error) { return host.Open(l.Line), nil }},
		Controller: lookup.Controller{
			Ctx: t.Context(), Config: &config.Config{Caller: config.Caller{Dir: project}, MaxFetch: 64 << 10}, Path: []string{project},
		},
	}
	err := Find(module).Execute(c, value.MapOf(args...))
	return c.Result, err
}

const answered = "§ exit 0\n¦2>§ quiet\n¦§ done\n"

func TestFetchStopsAtItsLimitAndKeepsTheOldFile(t *testing.T) {
	b := newFileBed(t, testbed.Toolset{Shell: "/bin/sh", Path: "/usr/bin:/bin"})
	b.put(b.project, "file", "old", 0o644)
	endless := &testbed.ScriptedShell{Answers: []string{"§ say sum\n§ say 644\n"}, Endless: strings.Repeat("x", 4096)}
	_, err := onMockHost(t, endless, b.project, "web", "fetch", "src", "file", "dest", "./", "flat", true)
	testbed.Fails(t, err, "larger than 64 KiB", "max_fetch")

	testbed.Must(t, os.Truncate(b.put(b.host, "file", "", 0o644), 1<<40)) // which would take too long to sum
	_, err = b.try("fetch", "src", "file", "dest", "./", "flat", true)
	testbed.Fails(t, err, "larger than 1 GiB")
	b.same("the controller", b.listing(b.project), "file 644 \"old\"\n")
}

func TestFetchFollowsNoNameOrLinkOutOfDest(t *testing.T) {
	b := newFileBed(t, testbed.Toolset{})
	b.put(b.project, "outside/file", "mine", 0o644)
	b.put(b.project, "store/web/inside/kept", "", 0o644)
	b.symlink(b.project, "got", "store") // dest itself may be one
	b.symlink(b.project, "got/web/etc", "../../outside")
	b.symlink(b.project, "got/file", "../outside/file")
	b.symlink(b.project, "got/web/near", "inside")
	fetch := func(name, src string, flat bool) error {
		host := &testbed.ScriptedShell{Answers: []string{"§ say sum\n§ say 644\ntheirs" + answered}}
		_, err := onMockHost(t, host, b.project, name, "fetch", "src", src, "dest", "got/", "flat", flat, "validate_checksum", false)
		return err
	}
	before := b.listing(b.project)
	for _, c := range [][2]string{{"web", "/etc/file"}, {"web", "/etc/new/file"}, {"../outside", "/file"}, {"a/../../outside", "/file"}, {b.project + "/outside", "/file"}} {
		testbed.Fails(t, fetch(c[0], c[1], false), "directory traversal")
	}
	testbed.Fails(t, fetch("web", "/any/file", true), "directory traversal")
	b.same("the controller", b.listing(b.project), before)

	testbed.Must(t, fetch("web", "/near/file", false))
	got, _ := os.ReadFile(filepath.Join(b.project, "store/web/inside/file"))
	b.same("a file behind a link within dest", string(got), "theirs")
}

// FuzzAnswers gives a module two answers of any kind. It must not panic, open a vault, or write beside fetch's dest.
func FuzzAnswers(f *testing.F) {
	tasks := [][]any{
		{"stat", "path", "/f"}, {"file", "path", "/f", "state", "directory", "recurse", true, "mode", "u+x", "owner", "me"},
		{"file", "path", "/f", "state", "link", "src", "/g"}, {"copy", "dest", "/f", "content", "new", "backup", true, "validate", "true %s"},
		{"copy", "dest", "/g", "src", "/f", "remote_src", true}, {"lineinfile", "path", "/f", "line", "new"}, {"find", "paths", "/f", "recurse", true},
		{"fetch", "src", "/f", "dest", "got", "validate_checksum", false}, {"slurp", "src", "/f"}, {"command", "cmd", "id"}, {"async_status", "jid", "j1"},
		{"systemd", "name", "a", "state", "started"}, {"apt", "name", "a"}, {"tempfile"}, {"assemble", "src", "/f", "dest", "/g"},
		{"unarchive", "src", "/f", "dest", "/", "remote_src", true}, {"uri", "url", "http://mock.test/"}, {"get_url", "url", "http://mock.test/", "dest", "/f"},
	}
	node := func(mode, path string) string { return statRecord(mode, 4, path) }
	root := node("41ed", "/")
	for task := range tasks {
		for _, first := range []string{
			"\x00note\x00umask\x00022\x00stat\x00" + node("81a4", "/f") + root + "\x00sums\x00sha1sum\x00ab  /f\n\x00content\x00old\n",
			"\x00link\x00/f\x00/g\x00g\n\x00" + node("41ed", "/f") + "\x00stat\x00" + node("a1ff", "/f") + root +
				"\x00in\x00/f\x00stat\x00" + node("81a4", "./a") + root + "\x00walked\x00in\x00",
			"§ say failed 0\n§ say missing\n", `{"a": {"__ansible_vault": "sealed"}, "pinhop_output": 1}`,
		} {
			f.Add(uint8(task), first, "\x00stat\x00"+root)
		}
	}
	project := f.TempDir()
	f.Fuzz(func(t *testing.T, n uint8, first, second string) {
		task := tasks[int(n)%len(tasks)]
		host := &testbed.ScriptedShell{Answers: []string{first + answered, second + answered}}
		result, _ := onMockHost(t, host, project, "web", task[0].(string), task[1:]...)
		value.Convert(result, func(leaf any) any {
			if _, sealed := leaf.(value.Vaulted); sealed {
				t.Errorf("the result has a vault: %s", value.Repr(result))
			}
			return leaf
		})
		if left, _ := os.ReadDir(project); len(left) > 1 || len(left) == 1 && left[0].Name() != "got" {
			t.Errorf("the project holds %v", left)
		}
	})
}

// statRecord is what a survey's stat prints of a path, whose mode is in hexadecimal.
func statRecord(mode string, size int64, path string) string {
	return fmt.Sprintf("me:me\n%s 1 1 %d 1 2 3 8 4096 0 0\n1 x\n1 x\n1 x\n\n%s//\n", mode, size, path)
}

func TestAnswersThatCannotBeTrueFailTheTask(t *testing.T) {
	// fragments answers assemble's survey of /f with files of these sizes, and no content.
	fragments := func(sizes ...int64) string {
		records, paths := statRecord("41ed", 0, "/f"), ""
		for i, size := range sizes {
			path := fmt.Sprint("/f/", i)
			records, paths = records+statRecord("81a4", size, path), paths+path+"\x00"
		}
		return "\x00stat\x00" + records + statRecord("41ed", 0, "/") + "\x00content\x00" + paths + "\x00"
	}
	assemble := []any{"assemble", "src", "/f", "dest", "/g", "ignore_hidden", true}
	for name, c := range map[string]struct {
		task         []any
		answer, says string
	}{
		"more statuses than errands": {[]any{"systemd", "name", "a"}, strings.Repeat("§ say 0\n", 3), "garbled"},
		"a negative size":            {assemble, fragments(-1), "unreadable, changing"},
		"sizes that overflow":        {assemble, fragments(1, math.MaxInt64), "unreadable, changing"},
		"a fragment without a name":  {assemble, strings.Replace(fragments(), "content\x00", "content\x00/\x00", 1), "has vanished"},
	} {
		t.Run(name, func(t *testing.T) {
			host := &testbed.ScriptedShell{Answers: []string{c.answer + answered}}
			_, err := onMockHost(t, host, t.TempDir(), "web", c.task[0].(string), c.task[1:]...)
			testbed.Fails(t, err, c.says)
		})
	}
}

func TestEndlessFactsAndFilesStopAtTheirLimits(t *testing.T) {
	_, err := onMockHost(t, &testbed.ScriptedShell{Endless: strings.Repeat("x", 1<<20)}, t.TempDir(), "web", "setup")
	testbed.Fails(t, err, "longer than 32 MiB")

	b := newFileBed(t, testbed.Toolset{Shell: "/bin/sh", Path: "/usr/bin:/bin"})
	b.maxOutput = 64 << 10
	b.fails("more than 64 KiB", "slurp", "src", "/dev/zero")
}

func TestTooManyLinesAreNotTakenApart(t *testing.T) {
	result := value.MapOf("stdout", strings.Repeat("\n", value.MaxItems+1))
	testbed.Fails(t, AddLines(result), "more than 4000000 lines")
	if got := value.Repr(result); got != `{'stdout': ''}` {
		t.Errorf("the result is %.100s", got)
	}
}
