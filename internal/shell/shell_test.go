package shell

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/words"
)

const olderBash = "older-bash"

// eachShell runs a test on dash, bash and BusyBox, the last with nothing but its own applets, and on a bash whose
// here-documents are files, as they were before 5.1.
func eachShell(t *testing.T, test func(t *testing.T, h *Host, dir string)) {
	t.Parallel()
	toolsets := testbed.Toolsets(t)
	toolsets[olderBash] = toolsets["bash"]
	for name, tools := range toolsets {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			local, dir := &Local{Env: []string{"PATH=" + tools.Path, "HOME=/home/me", "TWO=a\nb"}}, t.TempDir()
			if name == olderBash {
				local.Env = append(local.Env, "BASH_COMPAT=50")
			}
			h := &Host{Open: local.In(dir), Executable: tools.Shell, MaxOutput: 256 << 20}
			defer local.Close()
			defer h.Release()
			test(t, h, dir)
		})
	}
}

func run(t *testing.T, h *Host, text string) Result {
	t.Helper()
	result, err := h.Command(t.Context(), Request{Text: "exec " + words.Join(h.Executable, "-c", text)})
	testbed.Must(t, err)
	return result
}

func TestOneCommandDoesNotReachTheNext(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		h.Env = []string{"ONCE=it's $HOME"}
		if got := run(t, h, `cd /; echo "$ONCE"; cat; echo no >&2; exit 130`); got.Stdout != "it's $HOME\n" || got.Stderr != "no\n" || got.Status != 130 {
			t.Errorf("got %+v", got)
		}
		pid := h.birth.pid
		h.Env = nil
		h.Release()
		if got := run(t, h, `printf %s "$ONCE"; pwd`).Stdout; got != dir+"\n" || h.birth.pid != pid {
			t.Errorf("got %q from the shell %d, after %d", got, h.birth.pid, pid)
		}
		if got := run(t, h, `kill -9 $$`).Status; got != -9 {
			t.Errorf("a killed command has the status %d", got)
		}

		testbed.Must(t, syscall.Mkfifo(filepath.Join(dir, "gate"), 0o600))
		if got := run(t, h, `echo early; { trap "" PIPE; read x <gate; echo late; echo late >&2; echo >gate; } &`); got.Stdout != "early\n" {
			t.Errorf("got %+v", got)
		}
		if got := run(t, h, `echo >gate; read x <gate; echo next`); got.Stdout != "next\n" || got.Stderr != "" {
			t.Errorf("after a background process, got %+v", got)
		}
	})
}

func TestInputOfAnySizeStaysData(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		for _, size := range []int{1, 300, maxInline, maxInline + 1, 3 << 20} {
			data := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			copy(data, "-'%s\\n\n}\ntouch ran\n")
			for _, do := range []func(context.Context, Request) (Result, error){h.Script, h.Command} {
				got, err := do(t.Context(), Request{Text: "cat", Input: bytes.NewReader(data), Size: int64(size)})
				if testbed.Must(t, err); got.Stdout != string(data) {
					t.Errorf("%d bytes came back as %d others; %s", size, len(got.Stdout), got.Stderr)
				}
			}
			unread := strings.Repeat("touch ran\n", size)[:size]
			got, err := h.Command(t.Context(), Request{Text: "say no thanks", Input: strings.NewReader(unread), Size: int64(size)})
			if testbed.Must(t, err); !slices.Equal(got.Said, []string{"no thanks"}) {
				t.Errorf("got %+v", got)
			}
		}
		if got := run(t, h, "ls").Stdout; got != "" {
			t.Errorf("input was run, and left %q in %s", got, dir)
		}
		_, err := h.Script(t.Context(), Request{Text: "cat >/dev/null", Input: strings.NewReader("short"), Size: 1 << 20})
		testbed.Fails(t, err, "cannot read what was to be sent")
	})
}

func TestCancellingKillsTheCommandButNotAnEarlierOnesDaemon(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		daemon, _ := strconv.Atoi(strings.TrimSpace(run(t, h, `sleep 100 >/dev/null 2>&1 & echo $!`).Stdout))
		defer func() { testbed.Must(t, syscall.Kill(daemon, syscall.SIGKILL)) }()
		ctx, cancel := context.WithCancelCause(t.Context())
		tired := errors.New("tired")
		_, err := h.Command(ctx, Request{
			Text:   "exec " + words.Join(h.Executable, "-c", `trap ": >killed; exit" TERM; sleep 100 & echo started; wait`),
			Stdout: writerFunc(func() { cancel(tired) }),
		})
		if !errors.Is(err, tired) {
			t.Errorf("got %v", err)
		}
		testbed.Await(t, "the command to be killed", func() bool {
			_, err := os.Stat(filepath.Join(dir, "killed"))
			return err == nil
		})
	})
}

func TestCancellingHangsUpARawCommand(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		exists := func(name string) func() bool {
			return func() bool {
				_, err := os.Stat(filepath.Join(dir, name))
				return err == nil
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := h.Raw(ctx, `exec 2>/dev/null; trap ": >ended; exit" HUP; : >began; while :; do sleep 0.05; done`, "")
			ended <- err
		}()
		testbed.Await(t, "the command", exists("began"))
		cancel()
		testbed.Fails(t, <-ended, "canceled")
		testbed.Await(t, "the hang-up", exists("ended"))
	})
}

type writerFunc func()

func (f writerFunc) Write(data []byte) (int, error) {
	if len(data) > 0 {
		f()
	}
	return len(data), nil
}

func TestExpand(t *testing.T) {
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		h.Env = []string{"X=~"}
		for text, want := range map[string]string{
			"~": "/home/me", "~/a b": "/home/me/a b", "$X/x": "/home/me/x", "a~": "a~", "~no-such-user/x": "~no-such-user/x",
			"${TWO}$NONE$": "a\nb$NONE$", "$(id) $PPID": "$(id) $PPID", "~daemon/x": "/usr/sbin/x", "~`id`": "~`id`",
		} {
			if got, err := h.Expand(t.Context(), text); got != want || err != nil {
				t.Errorf("%q became %q, %v", text, got, err)
			}
		}
	})
}

func TestMarksAreFoundHoweverTheOutputIsCut(t *testing.T) {
	testbed.Must(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var got bytes.Buffer
		r := newReader(&got, io.Discard)
		piece := rapid.SampledFrom([]string{"", "\n", "x", string(r.token[:1]) + "\n", string(r.token[:25]) + "!", "\x00"})
		var sent, want string
		var marks []string
		for i := range rapid.IntRange(1, 6).Draw(t, "marks") {
			text := piece.Draw(t, "text") + piece.Draw(t, "text")
			marks = append(marks, "mark "+strconv.Itoa(i))
			sent, want = sent+text+string(r.token)+" "+marks[i]+"\n", want+text
		}
		for sent != "" {
			n := rapid.IntRange(1, len(sent)).Draw(t, "cut")
			if err := r.take(&r.streams[0], []byte(sent[:n])); err != nil {
				t.Fatal(err)
			}
			sent = sent[n:]
		}
		if got.String() != want || !slices.Equal(r.marks, marks) {
			t.Fatalf("got %q and %q", &got, r.marks)
		}
	})
}
