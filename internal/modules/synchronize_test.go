package modules

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func TestADelegateReachesThePlaysHostByItsOwnSSH(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		peer := &Peer{Address: "fd00::1", Port: "2222", User: "deploy", Password: "s3cret", Become: &shell.Become{Method: "sudo", User: "app"}}
		b.reachBy(&fakeWay{peer: peer})
		b.standIn("sshpass", `[ "$SSHPASS" = s3cret ] && shift && exec "$@"`)
		b.standIn("rsync", "")
		result := b.run("synchronize", "src", "/from/", "dest", "to", "verify_host", true, "compress", false, "delay_updates", false, "owner", false)
		calls := b.standInCalls("")
		_, rsync, _ := strings.Cut(calls, "\n")
		b.same("the call", rsync, "rsync --archive --no-owner --rsh=ssh -S none -o Port=2222 --rsync-path=sudo -u app rsync "+
			"--out-format=<<CHANGED>>%i %n%L /from/ deploy@[fd00::1]:to\n")
		if strings.Contains(calls+value.Repr(result), peer.Password) {
			b.Error("the password is among the arguments, or in the result")
		}
		peer.Become.Method = "su"
		b.fails("only by sudo", "synchronize", "src", "/from/", "dest", "to")
	})
}

func TestRsyncOnTheControllerHasTheTasksMaxOutput(t *testing.T) {
	b := newFileBed(t, testbed.Toolset{Shell: "/bin/sh", Path: "/usr/bin:/bin"})
	b.maxOutput = 1 << 10
	b.reachBy(&fakeWay{peer: &Peer{Address: "web", Controller: &shell.Host{Executable: "/bin/sh", Open: b.local.In(b.project)}}})
	b.standIn("rsync", "head -c 2000 /dev/zero")
	b.fails("more than 1 KiB", "synchronize", "src", "/from/", "dest", "to")
}
