package modules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// fileBed runs the file modules on a local shell, whose folder is host. The playbook's is project.
type fileBed struct {
	*testing.T
	Run
	tools                    testbed.Toolset
	local                    *shell.Local
	host, project, bin, temp string

	check, diff bool
	env         []string
	maxOutput   int64
	way         Way
	// tamper, if set, stands between the controller and the shell.
	tamper func(p shell.Process, data []byte) (int, error)
	trips  atomic.Int64
	edit   sync.Mutex
}

func newFileBed(t *testing.T, tools testbed.Toolset) *fileBed {
	b := &fileBed{T: t, tools: tools, maxOutput: 256 << 20, host: t.TempDir(), project: t.TempDir(), bin: t.TempDir(), temp: t.TempDir()}
	b.local = &shell.Local{Env: []string{"PATH=" + b.bin + ":" + tools.Path, "HOME=" + b.host, "TMPDIR=" + b.temp}}
	t.Cleanup(b.local.Close)
	return b
}

func eachToolset(t *testing.T, test func(b *fileBed)) {
	t.Parallel()
	for name, tools := range testbed.Toolsets(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFileBed(t, tools))
		})
	}
}

func (b *fileBed) Warn(string) {}

func (b *fileBed) Lock(string) func() {
	b.edit.Lock()
	return b.edit.Unlock
}

type watchedProcess struct {
	shell.Process
	bed *fileBed
}

func (p watchedProcess) Write(data []byte) (int, error) {
	if bytes.HasSuffix(data, []byte("}\n")) && bytes.Contains(data, []byte("say()")) {
		p.bed.trips.Add(1)
	}
	if p.bed.tamper != nil {
		return p.bed.tamper(p.Process, data)
	}
	return p.Process.Write(data)
}

func (b *fileBed) try(module string, args ...any) (*value.Map, error) {
	host := &shell.Host{Executable: b.tools.Shell, Env: b.env, MaxOutput: b.maxOutput, Open: func(ctx context.Context, launch shell.Launch) (shell.Process, error) {
		p, err := b.local.In(b.host)(ctx, launch)
		return watchedProcess{p, b}, err
	}}
	defer host.Release()
	c := &Call{Ctx: b.Context(), Check: b.check, Diff: b.diff, Host: host, Name: "web", Run: b, Way: b.way, Controller: lookup.Controller{
		Ctx: b.Context(), Config: &config.Config{Caller: config.Caller{Dir: b.project}, MaxFetch: 1 << 30}, Path: []string{b.project},
		Decrypt: func(value.Vaulted) (string, error) { return "opened", nil },
	}}
	err := Find(module).Execute(c, value.MapOf(args...))
	return c.Result, err
}

func (b *fileBed) run(module string, args ...any) *value.Map {
	b.Helper()
	result, err := b.try(module, args...)
	if err != nil {
		b.Fatalf("%s %q: %v", module, args, err)
	}
	return result
}

// fails wants a task to fail with a phrase, and to leave the host as it was.
func (b *fileBed) fails(phrase, module string, args ...any) *value.Map {
	b.Helper()
	before := b.listing(b.host)
	result, err := b.try(module, args...)
	testbed.Fails(b, err, phrase)
	b.same("the host after a failure", b.listing(b.host), before)
	return result
}

// declinesFor wants a task to be left to Ansible for a reason, with the host as it was.
func (b *fileBed) declinesFor(phrase, module string, args ...any) {
	b.Helper()
	before := b.listing(b.host)
	if _, err := b.try(module, args...); !errors.As(err, new(Declined)) || !strings.Contains(err.Error(), phrase) {
		b.Errorf("%s %q: want it declined for %q, got %v", module, args, phrase, err)
	}
	b.same("the host after declining", b.listing(b.host), before)
}

// runIn wants a task to succeed in so many round trips.
func (b *fileBed) runIn(trips int64, module string, args ...any) *value.Map {
	b.Helper()
	b.trips.Store(0)
	result := b.run(module, args...)
	b.same(fmt.Sprintf("round trips of %s %q", module, args), b.trips.Load(), trips)
	return result
}

// converges wants a task to foresee its change in check mode, to make it in two round trips, and then to find
// in one that there is none to make. It returns the result of the change.
func (b *fileBed) converges(module string, args ...any) (changed *value.Map) {
	b.Helper()
	before := b.listing(b.host)
	for _, pass := range []struct {
		check, changed bool
		trips          int64
	}{{true, true, 1}, {false, true, 2}, {false, false, 1}, {true, false, 1}} {
		b.check = pass.check
		b.trips.Store(0)
		result := b.run(module, args...)
		if result.Value("changed") != pass.changed || b.trips.Load() != pass.trips {
			b.Fatalf("%s %q: want %+v, got %s in %d round trips", module, args, pass, value.Repr(result), b.trips.Load())
		}
		if pass.changed && !pass.check {
			changed, before = result, b.listing(b.host)
		} else {
			b.same("the host", b.listing(b.host), before)
		}
	}
	b.check = false
	return changed
}

func (b *fileBed) same(what string, got, want any) {
	b.Helper()
	if got != want {
		b.Errorf("%s: got\n%.2000v\nwant\n%.2000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// put makes a file, and its folders.
func (b *fileBed) put(dir, name, text string, mode fs.FileMode) string {
	b.Helper()
	path := filepath.Join(dir, name)
	testbed.Must(b, os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Must(b, os.WriteFile(path, []byte(text), mode))
	testbed.Must(b, os.Chmod(path, mode))
	return path
}

func (b *fileBed) symlink(dir, name, to string) {
	b.Helper()
	testbed.Must(b, os.Symlink(to, filepath.Join(dir, name)))
}

// listing has a line for all below a folder: a folder's mode, a file's mode and content, and where a link leads.
func (b *fileBed) listing(dir string) string {
	b.Helper()
	var lines strings.Builder
	testbed.Must(b, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if to, err := os.Readlink(path); err == nil {
			fmt.Fprintf(&lines, "%s -> %s\n", name, to)
		} else if info.IsDir() {
			fmt.Fprintf(&lines, "%s/ %o\n", name, localMode(info))
		} else {
			data, err := os.ReadFile(path)
			if len(data) > 100 {
				data = []byte(textSource(string(data)).sha1)
			}
			fmt.Fprintf(&lines, "%s %o %q\n", name, localMode(info), data)
			return err
		}
		return nil
	}))
	return lines.String()
}

func (b *fileBed) holds(lines ...string) {
	b.Helper()
	b.same("the host", strings.TrimSuffix(b.listing(b.host), "\n"), strings.Join(lines, "\n"))
}

// awkwardNames are data to the modules, though not to a shell or its tools.
var awkwardNames = []string{
	"-rf", "-", "two words", "line\nbreak\n", `it's "quoted"`, "*", "[a]?", `back\slash`, "`id`;$(id)&", "\xff\xfe é", "%s %n", "cr\r",
	"a\nda39a3ee5e6b4b0d3255bfef95601890afd80709  b", strings.Repeat("n", 255),
}
