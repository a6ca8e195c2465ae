package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func needChildren(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		testbed.Lacking(t, "a kernel that lists the children of a process in /proc")
	}
}

func descendants(pid int) (all []int) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)) // one that has ended has none
	for word := range strings.FieldsSeq(string(children)) {
		child, _ := strconv.Atoi(word)
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

// whileItWaits holds a command up until meanwhile has seen the processes below its shell, and then lets it exit with 3.
func whileItWaits(t *testing.T, h *Host, dir string, meanwhile func(pids []int)) Result {
	t.Helper()
	gate := filepath.Join(dir, "gate")
	testbed.Must(t, syscall.Mkfifo(gate, 0o600))
	run(t, h, ":")
	shell := h.birth.pid
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		opened, _ := os.OpenFile(gate, os.O_WRONLY, 0) // which waits for the program
		defer opened.Close()
		meanwhile(descendants(shell))
	})
	return run(t, h, "read x <gate; exit 3")
}

// Besides the program, they are two relays. Pipelines add a subshell for each of their three pipes, and one that reads
// the verdict.
func TestACommandTakesThreeProcesses(t *testing.T) {
	needChildren(t)
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		most := 3
		if strings.HasSuffix(t.Name(), olderBash) {
			most = 7
		}
		whileItWaits(t, h, dir, func(pids []int) {
			if len(pids) < 3 || len(pids) > most {
				t.Errorf("it took %d", len(pids))
			}
		})
	})
}

func TestRelaysAreStartedAheadWithinALoopOnly(t *testing.T) {
	needChildren(t)
	eachShell(t, func(t *testing.T, h *Host, _ string) {
		item(t, h, ":")
		pid := h.birth.pid
		if !strings.HasSuffix(t.Name(), olderBash) {
			testbed.Await(t, "two relays", func() bool { return len(descendants(pid)) == 2 })
		}
		_, err := h.Command(t.Context(), Request{Text: ":", Series: Series{ID: "loop", Last: true}})
		testbed.Must(t, err)
		if n := len(descendants(pid)); n != 0 || h.birth.series != "" {
			t.Errorf("%d processes are left, for the series %q", n, h.birth.series)
		}
	})
}

func TestACommandWhoseRelaysAreKilledKeepsItsStatusAndItsShell(t *testing.T) {
	needChildren(t)
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		if strings.HasSuffix(t.Name(), olderBash) {
			return // its relays are not the shell's first two children
		}
		killed := whileItWaits(t, h, dir, func(pids []int) {
			for _, pid := range pids[:2] {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		})
		pid := h.birth.pid
		if got := run(t, h, "echo next"); killed.Status != 3 || got.Stdout != "next\n" || got.Stderr != "" || h.birth.pid != pid {
			t.Errorf("got %+v, and then %+v from the shell %d after %d", killed, got, h.birth.pid, pid)
		}
	})
}
