package shell

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

const testLimit = 64 << 10

func scripted(s *testbed.ScriptedShell) *Host {
	return &Host{Executable: "/bin/sh", MaxOutput: testLimit, Open: func(_ context.Context, l Launch) (Process, error) { return s.Open(l.Line), nil }}
}

// uses are the ways in which a host's answer is read. Each returns how many bytes it has kept.
var uses = []func(context.Context, *Host) (int, error){
	func(ctx context.Context, h *Host) (int, error) {
		ran, err := h.Command(ctx, Request{Text: "true"})
		return max(len(ran.Stdout), len(ran.Stderr)), err
	},
	func(ctx context.Context, h *Host) (int, error) {
		ran, err := h.Script(ctx, Request{Text: "cat", Input: strings.NewReader(input), Size: int64(len(input))})
		return max(len(ran.Stdout), len(ran.Stderr)), err
	},
	func(ctx context.Context, h *Host) (int, error) {
		ran, err := h.Raw(ctx, "true", "")
		return max(len(ran.Stdout), len(ran.Stderr)), err
	},
	func(ctx context.Context, h *Host) (int, error) {
		p, err := h.Keep(ctx, "python")
		defer p.Release()
		if err != nil {
			return 0, err
		}
		answer, err := p.Ask(ctx, []byte("{}"))
		return len(answer), err
	},
}

var input = strings.Repeat("\x00", maxInline+1)

func TestEndlessAnswersAreRefused(t *testing.T) {
	line := strings.Repeat("x", 32<<10)
	for name, c := range map[string]struct {
		host testbed.ScriptedShell
		says string
	}{
		"stdout":                {testbed.ScriptedShell{Endless: line + "\n"}, "more than 64 KiB"},
		"stderr":                {testbed.ScriptedShell{Endless: "2>" + line + "\n"}, "more than 64 KiB"},
		"one line":              {testbed.ScriptedShell{Endless: line}, "more than 64 KiB"},
		"after the exit status": {testbed.ScriptedShell{Answers: []string{"§ exit 0\n"}, Endless: line}, "more than 64 KiB"},
		"a mark":                {testbed.ScriptedShell{Answers: []string{"§ say "}, Endless: line}, ""}, // garbled, or to raw, which has no marks, too long
		"the login":             {testbed.ScriptedShell{New: true, Endless: line}, "printed more than"},
		"the environment":       {testbed.ScriptedShell{New: true, Answers: []string{"§ begin\n"}, Endless: line}, "printed more than"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, use := range uses {
				host := c.host
				_, err := use(t.Context(), scripted(&host))
				if testbed.Fails(t, err, c.says); host.Sent > 5<<20 {
					t.Errorf("%d bytes were read", host.Sent)
				}
			}
		})
	}
}

// FuzzReplies wants every answer to end in a result within the limit, or in an error that is fit for a terminal.
func FuzzReplies(f *testing.F) {
	const born, done = "motd\n§ begin\nA=b\x00§ born 7\n", "§ exit 130 2\n¦2>§ quiet\n¦§ done\n"
	for use := range uses {
		f.Add(uint8(use), false, born, "out¦2>err¦§ say a\n"+done)
		f.Add(uint8(use), true, "[sudo via pinhop] password:¦"+born, "§ ready\n§ ready\n§ errors\nx"+done+done)
		f.Add(uint8(use), true, "2>\x1b[2J\n", "")
		f.Add(uint8(use), false, "§ begin\n§ begin\n", strings.Repeat("§ exit 99999999999999999999\n", 300))
	}
	f.Fuzz(func(t *testing.T, use uint8, become bool, first, second string) {
		h := scripted(&testbed.ScriptedShell{New: true, Answers: []string{first, second}})
		if become {
			h.Become = &Become{Method: "sudo", User: "root", Password: "secret"}
		}
		kept, err := uses[int(use)%len(uses)](t.Context(), h)
		if kept > testLimit || err != nil && strings.ContainsAny(err.Error(), "\x1b\r\a") {
			t.Errorf("kept %d bytes, with %q", kept, err)
		}
	})
}

func TestAVariableOfManyLinesIsNotCopiedForEach(t *testing.T) {
	long := "B=" + strings.Repeat("line\n", 10_000)
	printed := "A=1\n" + long + "\nC=\n"
	var environ []string
	if n := testing.AllocsPerRun(1, func() { environ = parseEnviron(printed) }); n > 9_000 {
		t.Errorf("%v allocations", n)
	}
	if !slices.Equal(environ, []string{"A=1", long, "C="}) {
		t.Errorf("got %.20q", environ)
	}
}

func TestTheLoginHasLimitsThatNoSettingRaises(t *testing.T) {
	for says, answers := range map[string][]string{"the login printed more than 1 MiB": nil, "the login printed more than 4 MiB": {"§ begin\n"}} {
		h := scripted(&testbed.ScriptedShell{New: true, Answers: answers, Endless: strings.Repeat("x", 32<<10)})
		h.MaxOutput = 1 << 30
		_, err := h.Script(t.Context(), Request{Text: ":"})
		testbed.Fails(t, err, says)
	}
}
