package privileged_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestRunBecomesAndEntersContainers(t *testing.T) {
	b := testbed.WithPlay(t)
	testbed.Program(t, "sudo")
	start(b, host{Name: "metal"})
	start(b, host{Name: "db"})
	b.Write("hosts", "metal ansible_host=<metal> ansible_user=deploy\ndb ansible_host=<db>\nbox physical_host=metal container_name="+container(b, "box"))
	b.Write("typed", password)
	run := func(pattern, mark string, flags ...string) testbed.Outcome {
		return b.Run(append(append([]string{"pinhop", "run", "-i", "hosts", pattern}, flags...), "--", `echo "`+mark+` $(whoami)" >> /srv/marks`)...)
	}
	run("metal,box", "plain").Succeeds()
	run("db", "plain", "-u", "admin").Succeeds()
	run("db", "refused", "-u", "admin", "-b").Fails("Missing sudo password")
	run("db", "become", "-u", "admin", "-b", "--become-password-file", "typed").Succeeds()
	run("metal,box", "become", "--become", "--become-user", "app").Succeeds()
	b.Holds(marks{"metal": "plain deploy, become app", "box": "plain root, become app", "db": "plain admin, become root"})
}
