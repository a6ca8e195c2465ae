package modules

import (
	"testing"

	"github.com/pinhop/pinhop/internal/value"
)

func TestUnitsTakeOneRoundTripOrTwo(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		way := &fakeWay{facts: map[string]string{"service_mgr": "systemd"}}
		b.reachBy(way)
		b.standIn("systemctl", `case $1:$2 in
			show:template@) exit 1;; show:*) printf 'LoadState=loaded\nActiveState=active\n';; is-enabled:*) echo enabled; esac`)
		b.takes(1, false, "service", "name", "web", "state", "started", "enabled", true, "daemon_reload", true)
		b.standInCalls("")
		b.takes(2, true, "systemd", "name", "it's; $(web)", "state", "stopped", "enabled", false)
		b.same("the calls", b.standInCalls("web"), "systemctl show it's; $(web)\nsystemctl is-enabled it's; $(web) -l\n"+
			"systemctl disable it's; $(web)\nsystemctl stop it's; $(web)\n")

		b.leavesToAnsible("systemd", "name", "template@", "state", "restarted")
		b.leavesToAnsible("service", "name", "web", "state", "restarted", "use", "sysvinit")
		b.same("the restarts before declining", b.standInCalls("restart"), "")
		way.defaults = value.MapOf("state", "stopped", "enabled", false)
		b.takes(2, true, "service", "name", "web", "state", "started")
		b.same("what is left of the defaults", b.standInCalls("web"), "systemctl show web\nsystemctl is-enabled web -l\nsystemctl disable web\n")
		*way = fakeWay{facts: map[string]string{"service_mgr": "openrc"}}
		b.leavesToAnsible("service", "name", "web", "state", "restarted")
		b.env = []string{"SYSTEMD_OFFLINE=1"}
		b.leavesToAnsible("systemd", "name", "web", "state", "restarted", "daemon_reload", true)
		b.same("what was done before declining", b.standInCalls("re"), "")
	})
}

func TestAUnitIsOnlyToldWhatItsStateNeeds(t *testing.T) {
	for active, verbs := range map[string][4]string{
		"active":       {"", "stop", "restart", "reload"},
		"activating":   {"", "stop", "restart", "reload"},
		"deactivating": {"start", "stop", "start", "start"},
		"failed":       {"start", "", "start", "start"},
	} {
		for i, state := range []string{"started", "stopped", "restarted", "reloaded"} {
			if got := verbFor(state, active); got != verbs[i] {
				t.Errorf("from %s to %s: got %q, want %q", active, state, got, verbs[i])
			}
		}
	}
}
