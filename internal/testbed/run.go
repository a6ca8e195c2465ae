package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var binary string

// Under nohup or in a script's background, what the tests start would inherit signals that are ignored.
// One that is caught, and dropped, is not passed on.
func init() {
	for _, ending := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(ending) {
			signal.Notify(make(chan os.Signal, 1), ending)
		}
	}
}

// Main is the TestMain of a package whose tests run pinhop. It builds the program once, with the
// race detector if the tests have it.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "pinhop-build-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "pinhop")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-o", binary, "github.com/pinhop/pinhop/cmd/pinhop")
	if said, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, said)
		return 1
	}
	return m.Run()
}

// WithPinhop returns a bed that has pinhop on its PATH. At the end its daemon is stopped, and must
// have logged nothing and have had no data race.
func WithPinhop(t testing.TB) *Bed {
	t.Helper()
	b := New(t)
	Must(t, os.Symlink(binary, b.Path("<home>/bin/pinhop")))
	b.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+b.root+"/race")
	env := slices.Clone(b.Env)
	t.Cleanup(func() {
		b.Env = env
		b.Run("pinhop", "stop").Succeeds()
		races, _ := filepath.Glob(b.root + "/race.*") // the patterns are sound
		logs, _ := filepath.Glob(b.root + "/run/*.log")
		for _, path := range append(races, logs...) {
			if text := b.Read(path); text != "" {
				t.Errorf("%s:\n%s", path, text)
			}
		}
	})
	return b
}

// Command returns a command for the bed's user, without a terminal. Its arguments go through Text.
func (b *Bed) Command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	b.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "/usr/bin/env") // which looks on the bed's PATH
	for _, word := range argv {
		cmd.Args = append(cmd.Args, b.Text(word))
	}
	cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = b.Dir, b.Env, &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	return cmd
}

// Outcome is how a command ended.
type Outcome struct {
	Status         int // -1 after a signal
	Stdout, Stderr string
	bed            *Bed
}

// Launch starts a command, and returns a function that waits for it.
func (b *Bed) Launch(cmd *exec.Cmd) (wait func() Outcome) {
	b.T.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Must(b.T, cmd.Start())
	return func() Outcome {
		b.T.Helper()
		_ = cmd.Wait()                                                           // the status says it
		if _, timed := b.T.(*testing.B); !timed || !cmd.ProcessState.Success() { // a benchmark prints all that is logged
			b.T.Logf("%q ended with %v\n%s%s", cmd.Args[1:], cmd.ProcessState, &stdout, &stderr)
		}
		return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), b}
	}
}

// Run runs a Command to its end.
func (b *Bed) Run(argv ...string) Outcome {
	b.T.Helper()
	return b.Launch(b.Command(argv...))()
}

// Succeeds checks that the status is zero, and that the command printed each of the phrases.
func (o Outcome) Succeeds(phrases ...string) Outcome {
	o.bed.T.Helper()
	if o.Status != 0 {
		o.bed.T.Fatalf("the command failed with the status %d", o.Status)
	}
	return o.says(phrases)
}

// Fails checks that the status is not zero, and that the command printed each of the phrases.
func (o Outcome) Fails(phrases ...string) Outcome {
	o.bed.T.Helper()
	if o.Status == 0 {
		o.bed.T.Error("the command succeeded")
	}
	return o.says(phrases)
}

// Count returns how often the command printed a phrase, which goes through Text. Ansible's folding
// of lines and escaping of quotes do not hide it.
func (o Outcome) Count(phrase string) int {
	flatten := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, `\"`, `"`)), " ")
	}
	return strings.Count(flatten(o.Stdout+o.Stderr), flatten(o.bed.Text(phrase)))
}

func (o Outcome) says(phrases []string) Outcome {
	o.bed.T.Helper()
	for _, phrase := range phrases {
		if o.Count(phrase) == 0 {
			o.bed.T.Errorf("the command did not print %q", o.bed.Text(phrase))
		}
	}
	return o
}

// Hides checks that the command printed none of the phrases.
func (o Outcome) Hides(phrases ...string) Outcome {
	o.bed.T.Helper()
	for _, phrase := range phrases {
		if o.Count(phrase) > 0 {
			o.bed.T.Errorf("the command printed %q", phrase)
		}
	}
	return o
}
