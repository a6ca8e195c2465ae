package modules

import "testing"

func TestTheRebootCommandIsSentOnce(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		way := new(fakeWay)
		b.reachBy(way)
		b.standIn("go-down", "kill -KILL $PPID")
		args := []any{"reboot_command", "go-down now", "search_paths", b.bin, "boot_time_command", "echo same", "reboot_timeout", int64(0)}
		b.fails("Timed out waiting for last boot time check", "reboot", args...)
		b.same("the calls", b.standInCalls(""), "go-down now\n")
		if way.resets == 0 {
			b.Error("the boot time was asked over the old login")
		}
		way.local = true
		b.fails("would reboot the control node", "reboot", args...)
		b.same("the calls on the controller", b.standInCalls(""), "")
	})
}
