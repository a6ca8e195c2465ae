package shell

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/words"
)

var looping = Series{ID: "loop"}

func item(h *Host, text string) Request {
	return Request{Text: "say item\nexec " + words.Join(h.Executable, "-c", text), Series: looping}
}

// standBy runs two items, and gives the shell back as a task does.
func standBy(t *testing.T, h *Host) {
	t.Helper()
	for range 2 {
		_, err := h.Command(t.Context(), item(h, ":"))
		testbed.Must(t, err)
		h.Release()
	}
	if !h.birth.standing {
		t.Fatal("the shell does not stand by")
	}
}

func TestStandbyGivesWhatAnyCommandGets(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		h.Env = []string{"ONCE=it's\n# $HOME \\"}
		for _, text := range []string{
			`echo "$ONCE"; cat; printf 'a\0b' >&2; exit 130`, "kill -9 $$", "kill -TERM $$", "exit 143", "cd /", "pwd", "env | grep -v ^_= | sort",
			"cat <<'E'\n#\n\n#:\n\t\\\n@a@\nE\necho \\\nend # no newline", "trap", "echo 3 >&3 || echo 4 >&4 || echo 5 >&5",
			"echo é", "echo " + strings.Repeat("long", 1000),
		} {
			plain := item(h, text)
			plain.Series = Series{}
			want, err := h.Command(t.Context(), plain)
			testbed.Must(t, err)
			standBy(t, h)
			got, err := h.Command(t.Context(), item(h, text))
			if testbed.Must(t, err); !reflect.DeepEqual(got, want) {
				t.Errorf("%.40q gave %+v, not %+v", text, got, want)
			}
		}
	})
}

func TestStandbyYieldsToOtherRequests(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		standBy(t, h)
		pid := h.birth.pid
		for _, req := range []Request{
			{Text: "echo fine"}, {Text: "echo fine", Series: Series{ID: "another"}}, {Text: "echo fine", Series: Series{ID: looping.ID, Last: true}},
			{Text: "cat", Input: strings.NewReader("fine\n"), Size: 5, Series: looping},
		} {
			standBy(t, h)
			got, err := h.Command(t.Context(), req)
			if testbed.Must(t, err); !reflect.DeepEqual(got, Result{Stdout: "fine\n"}) || h.birth.standing || h.birth.pid != pid {
				t.Errorf("%+v gave %+v, from %+v", req, got, h.birth)
			}
		}
	})
}

func TestBackgroundProcessOfAnItemDoesNotReachTheNext(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		testbed.Must(t, syscall.Mkfifo(filepath.Join(dir, "gate"), 0o600))
		standBy(t, h)
		for _, step := range [][2]string{
			{`echo early; { trap "" PIPE; read x <gate; echo late; echo late >&2; echo >gate; } &`, "early\n"},
			{`echo >gate; read x <gate; echo next`, "next\n"},
		} {
			got, err := h.Command(t.Context(), item(h, step[0]))
			if testbed.Must(t, err); got.Stdout != step[1] || got.Stderr != "" {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestCancellingKillsAnItem(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		standBy(t, h)
		ctx, cancel := context.WithCancel(t.Context())
		req := item(h, `trap ": >killed; exit" TERM; sleep 100 & echo started; wait`)
		req.Stdout = writerFunc(cancel)
		if _, err := h.Command(ctx, req); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		testbed.Await(t, "the command to be killed", func() bool {
			_, err := os.Stat(filepath.Join(dir, "killed"))
			return err == nil
		})
	})
}

func TestStandbyRunsNothingOfATextThatBreaksOff(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		standBy(t, h)
		testbed.Must(t, h.take(t.Context()))
		p := h.process.(*localProcess)
		_, err := p.WriteString(strings.TrimSuffix(forStandby(newReader(nil, nil), ": >ran\n"), "\n"))
		testbed.Must(t, errors.Join(err, p.File.Close()))
		for err == nil {
			_, _, err = p.Receive()
		}
		if h.abandon(); run(t, h, "ls "+words.Join(dir)).Stdout != "" {
			t.Error("it ran")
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
			for i := range 3 { // the third goes to a standby
				got, err := h.Command(t.Context(), item(h, "echo out; echo err >&2"))
				if testbed.Must(t, err); got.Stdout != "out\n" || got.Stderr != "err\n" {
					t.Fatalf("item %d gave %+v", i, got)
				}
			}
		})
	}
}
