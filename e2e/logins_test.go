package e2e_test

import (
	"strings"
	"testing"

	cryptossh "golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestBastionThatWantsACodeStaysForTheRunAndNoLonger(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		gate, err := fleet.Start(fleet.Spec{Name: "gate", HostKey: b.Key("gate"), Challenge: func(ask cryptossh.KeyboardInteractiveChallenge) error {
			_, err := ask("", "", []string{"Code: "}, []bool{false})
			return err
		}}, "127.0.0.1:0")
		testbed.Must(t, err)
		defer gate.Close()
		b.Hosts("db")
		b.SSHConfig("StrictHostKeyChecking accept-new")
		b.Script("askpass", "echo 123456")
		b.Setenv("SSH_ASKPASS", "<dir>/askpass")
		b.Setenv("SSH_ASKPASS_REQUIRE", "force")
		b.Write("pinhop.yaml", "idle_timeout: 1ms")
		b.Write("hosts", "db[1:2] ansible_host=<db> ansible_ssh_args=-J"+gate.Place())
		b.Playbook(`
			- hosts: all
			  serial: 1
			  tasks:
			    - raw: echo in >> "$HOME/marks"
			    - meta: reset_connection
			    - raw: while pinhop status --json | grep -q '"via"\|in use'; do sleep 0.05; done
			      delegate_to: localhost
			`)
		b.Play().Succeeds()
		b.Holds(marks{"db": "in, in"})
		if gate.Logins() != 1 {
			t.Errorf("the bastion had %d logins", gate.Logins())
		}
		testbed.Await(t, "the bastion's connection to close", func() bool {
			return !strings.Contains(b.Run("pinhop", "status", "--json").Stdout, `"id"`)
		})
	})
}
