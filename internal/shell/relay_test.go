package shell

import (
	"context"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/words"
)

// item runs one of a loop's commands, which is not its last, and gives the shell back as a task does.
func item(t *testing.T, h *Host, text string) Result {
	t.Helper()
	defer h.Release()
	result, err := h.Command(t.Context(), Request{Text: "exec " + words.Join(h.Executable, "-c", text), Series: Series{ID: "loop"}})
	testbed.Must(t, err)
	return result
}

func TestACommandGetsThreeDescriptorsAndNoSignalIgnored(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		for text, want := range map[string]Result{
			`cat; printf 'a\0b'; printf 'c\0\n\n' >&2; exit 143`:                            {Stdout: "a\x00b", Stderr: "c\x00\n\n", Status: 143},
			`for n in 3 4 5 6 7 8 9; do (: >&$n || : <&$n) 2>/dev/null && echo $n; done; :`: {},
			`echo a >/dev/stdout; echo b >/dev/stdout; echo c >/dev/stderr`:                 {Stdout: "a\nb\n", Stderr: "c\n"},
			"cat <<E\n\nE\ncat <<E\n}\nE":                                                   {Stdout: "\n}\n"},
			`kill -TERM $$`:                                                                 {Status: -15},
			`kill -PIPE $$; echo ignored`:                                                   {Status: 128 + 13},
		} {
			for i, do := range []func(*testing.T, *Host, string) Result{run, item, item} {
				if got := do(t, h, text); !reflect.DeepEqual(got, want) {
					t.Errorf("%q gave %+v at turn %d", text, got, i)
				}
			}
		}
	})
}

func TestRelaysThatAreStartedAheadYieldToOtherRequests(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		const text = `{ echo no >&3; } 2>/dev/null || echo fine`
		item(t, h, ":")
		pid := h.birth.pid
		for _, series := range []Series{{}, {ID: "another"}, {ID: "loop", Last: true}} {
			for _, do := range []func(context.Context, Request) (Result, error){h.Script, h.Command} {
				item(t, h, ":")
				got, err := do(t.Context(), Request{Text: text, Series: series})
				if testbed.Must(t, err); !reflect.DeepEqual(got, Result{Stdout: "fine\n"}) || h.birth.pid != pid {
					t.Errorf("%+v gave %+v, from the shell %d after %d", series, got, h.birth.pid, pid)
				}
			}
		}
	})
}

func TestBackgroundProcessOfAnItemDoesNotReachTheNext(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		testbed.Must(t, syscall.Mkfifo(filepath.Join(dir, "gate"), 0o600))
		for _, step := range [][2]string{
			{":", ""},
			{`echo early; { trap "" PIPE; read x <gate; echo late; echo late >&2; echo >gate; } &`, "early\n"},
			{`echo >gate; read x <gate; echo next`, "next\n"},
		} {
			if got := item(t, h, step[0]); got.Stdout != step[1] || got.Stderr != "" {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestASignalIsToldOfALongCommandWithLongInput(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		long := strings.Repeat("x", 100<<10)
		got, err := h.Command(t.Context(), Request{
			Text: "exec " + words.Join(h.Executable, "-c", "kill -9 $$ "+long), Input: strings.NewReader(long), Size: int64(len(long)),
		})
		if testbed.Must(t, err); got.Status != -9 {
			t.Errorf("the status is %d", got.Status)
		}
	})
}

func TestACommandThatKillsItsParentIsNoSuccess(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		_, err := h.Command(t.Context(), Request{Text: "exec " + words.Join(h.Executable, "-c", "kill -9 $PPID; sleep 0.1; echo late; exit 3")})
		testbed.Fails(t, err, "may or may not have finished")
		if got := run(t, h, "sleep 0.2; echo next"); got.Stdout != "next\n" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOutputThatLagsBehindTheExitIsNotTakenForAStragglers(t *testing.T) {
	t.Parallel()
	for name, when := range map[string]string{"stdout": "||", "stderr": "&&"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			lagging := "#!/bin/sh\n[ /dev/stdout -ef /dev/stderr ] " + when + " sleep 1.3\nexec " + testbed.Program(t, "cat")
			// A file that this process has had open for writing may be busy.
			testbed.Must(t, exec.Command("/bin/sh", "-c", `printf '%s\n' "$1" >"$0"; chmod +x "$0"`, dir+"/cat", lagging).Run())
			local := &Local{Env: []string{"PATH=" + dir + ":/usr/bin:/bin"}}
			defer local.Close()
			h := &Host{Open: local.In(dir), Executable: "/bin/sh", MaxOutput: 1 << 20}
			defer h.Release()
			if got := run(t, h, "echo out; echo err >&2"); got.Stdout != "out\n" || got.Stderr != "err\n" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestZshRunsCommandsToo(t *testing.T) {
	t.Parallel()
	local := &Local{Env: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}
	defer local.Close()
	h := &Host{Open: local.In(t.TempDir()), Executable: testbed.Program(t, "zsh"), MaxOutput: 1 << 20}
	for range 2 {
		if got := item(t, h, "echo out; echo err >&2; exit 3"); !reflect.DeepEqual(got, Result{Status: 3, Stdout: "out\n", Stderr: "err\n"}) {
			t.Errorf("got %+v", got)
		}
	}
}
