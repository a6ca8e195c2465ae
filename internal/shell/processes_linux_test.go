package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func descendants(pid string) (n int) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%s/task/%[1]s/children", pid)) // one that has ended has none
	for child := range strings.FieldsSeq(string(children)) {
		n += 1 + descendants(child)
	}
	return n
}

// Besides the program, they are two relays, a subshell for each, one that waits and one that reads its verdict.
func TestACommandTakesSevenProcesses(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		testbed.Lacking(t, "a kernel that lists the children of a process in /proc")
	}
	eachShell(t, func(t *testing.T, h *Host, dir string) {
		gate := filepath.Join(dir, "gate")
		testbed.Must(t, syscall.Mkfifo(gate, 0o600))
		run(t, h, ":")
		pid, counted := fmt.Sprint(h.birth.pid), make(chan int, 1)
		go func() {
			opened, _ := os.OpenFile(gate, os.O_WRONLY, 0) // which waits for the program
			defer opened.Close()
			counted <- descendants(pid)
		}()
		run(t, h, "read x <gate")
		if n := <-counted; n == 0 || n > 7 {
			t.Errorf("it took %d", n)
		}
	})
}
