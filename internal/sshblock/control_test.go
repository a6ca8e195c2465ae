package sshblock_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestControlPathIsWhereSSHLooks(t *testing.T) {
	for client, folder := range testbed.SSHClients(t) {
		b := testbed.New(t)
		b.UseSSH(folder, "")
		block := sshblock.Text([]string{"db"}, []string{"pinhop", "connect"}, b.Caller())
		b.Write("<home>/ssh_config", block)
		want, err := sshblock.ControlPath(regexp.MustCompile(`--control (\S+)`).FindStringSubmatch(block)[1], "DB", 2222, "me")
		testbed.Must(t, err)
		if done := b.Run("ssh", "-G", "-p2222", "me@DB"); done.Count("controlpath "+want+" ") != 1 {
			t.Errorf("%s does not look for %s", client, want)
		}
	}
}

func TestControlPathIsShortAndOutOfOthersReach(t *testing.T) {
	b := testbed.New(t)
	shared, long := b.Path("<dir>/s"), b.Path(strings.Repeat("long", 30))
	testbed.Must(t, os.Mkdir(shared, 0o700))
	testbed.Must(t, os.Chmod(shared, 0o777))
	testbed.Must(t, os.Symlink(shared, b.Path("link")))
	fallback := fmt.Sprint("/tmp/pinhop-", os.Geteuid())
	for _, c := range []struct{ runtime, state, want string }{
		{b.Dir + "/r", long, b.Dir + "/r"},
		{shared + "/r", b.Home, b.Home + "/ctl"},
		{shared + "/r", long, fallback},
		{shared + "/r", shared + "/state", fallback},
	} {
		caller := config.Caller{Dir: b.Dir, Env: []string{"PINHOP_RUNTIME_DIR=" + c.runtime, "PINHOP_STATE_DIR=" + c.state}}
		block := sshblock.Text([]string{"db"}, []string{"pinhop"}, caller)
		testbed.Says(t, block, `ControlPath "`+c.want+"/")
		if c.want != fallback {
			continue
		}
		if rest := sshblock.WithoutOwnTests(block); strings.Contains(rest, " exec ") {
			t.Errorf("pinhop would ask ssh again for each session:\n%s", rest)
		}
		// ssh must pass over the folder unless it is the user's own.
		for folder, used := range map[string]int{shared: 1, b.Path("link"): 0, b.Path("missing"): 0} {
			b.SSHConfig(strings.ReplaceAll(block, fallback, folder))
			if n := b.Run("ssh", "-G", "db").Succeeds().Count("controlpath " + folder); n != used {
				t.Errorf("%s is used %d times", folder, n)
			}
		}
	}
}
