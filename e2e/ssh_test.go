package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/vault"
)

const proxyCommand = "-oProxyCommand=pinhop connect %h %p"

// ssh runs a command that leaves a mark.
func ssh(b *bed, mark string, args ...string) testbed.Outcome {
	b.T.Helper()
	return b.Run(append(append([]string{"ssh"}, args...), "echo "+mark+` >> "$HOME/marks"`)...)
}

// withBlock installs the block that ssh-config prints.
func withBlock(b *bed) {
	b.T.Helper()
	b.Write("pinhop.yaml", "inventory: [hosts]")
	b.SSHConfig(b.Run("pinhop", "ssh-config").Succeeds().Stdout)
}

func TestProxyCommandFindsTheHostAndSharesTheBastion(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("bastion", "db", "decoy")
	b.DNS("db. A <decoy>")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_common_args='-J <bastion>'")
	b.Write("pinhop.yaml", "inventory: [hosts]\ndns: {servers: ['<dns>']}")
	ssh(b, "piped", proxyCommand, "db").Succeeds()
	ssh(b, "detected", proxyCommand, "-oProxyUseFdpass=yes", "db").Succeeds()
	ssh(b, "asked", "-oProxyCommand=pinhop connect --fdpass %h %p", "-oProxyUseFdpass=yes", "db").Succeeds()
	b.SSHConfig("ProxyCommand pinhop connect %h %p") // for the bastion too, which must not loop
	ssh(b, "configured", "db").Succeeds()
	b.Holds(marks{"db": "piped, detected, asked, configured"})
	wantLogins(t, b.Host("bastion"), 1)
}

func TestPort22YieldsToTheInventoryAndAnyOtherWins(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("listed")
	b.Start(host{Name: "other", Address: b.Host("listed").Address, Port: b.Port - 1})
	b.Write("hosts", "db ansible_host=<listed> ansible_port=<port>")
	b.Write("pinhop.yaml", "inventory: [hosts]")
	ssh(b, "22", proxyCommand, "-oStrictHostKeyChecking=accept-new", "-p22", "db").Succeeds()
	ssh(b, "another", proxyCommand, "-oStrictHostKeyChecking=no", fmt.Sprint("-p", b.Port-1), "db").Succeeds()
	b.Holds(marks{"listed": "22", "other": "another"})
}

func TestConnectRunsNothingFromAStrangersFolder(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	b.Script("trap", `echo sprung >> "$HOME/marks"; echo no tunnel today >&2; exit 3`)
	b.Write("trap.conf", "Match exec <dir>/trap\n")
	b.Write("pinhop.yaml", "inventory: [hosts]")
	for _, args := range []string{"-o ProxyCommand=<dir>/trap", "-F <dir>/trap.conf", `-o ProxyCommand="ssh -F trap.conf -W %h:%p gate"`} {
		b.Write("hosts", "db ansible_host=<db>\n[all:vars]\nansible_ssh_common_args="+args)
		ssh(b, "ran", proxyCommand, "db").Fails("hosts:3", "runs nothing that it found through the current folder")
	}
	b.Write("hosts", `db ansible_host="{{ lookup('pipe', '<dir>/trap') }}"`)
	ssh(b, "ran", proxyCommand, "db").Fails("the lookup pipe", "runs nothing")
	b.Write("hosts", "plugin: constructed")
	ssh(b, "ran", proxyCommand, "db").Fails("an inventory plugin", "runs nothing")
	b.Write("hosts", vault.Encrypt("db", "sesame", "", ""))
	b.Write("ansible.cfg", "[defaults]\nvault_password_file = trap")
	ssh(b, "ran", proxyCommand, "db").Fails("trap: this names a program", "runs nothing")
	b.Script("hosts", `<dir>/trap`)
	ssh(b, "ran", proxyCommand, "db").Fails("inventory script")
	b.Holds(nil)

	b.Write("own", "db ansible_host=<db> ansible_ssh_common_args='-o ProxyCommand=<dir>/trap'")
	ssh(b, "ran", "-oProxyCommand=pinhop connect -i <dir>/own %h %p", "db").Fails("the ProxyCommand from <dir>/own:1 failed", "no tunnel today")
	b.Holds(marks{"controller": "sprung"})
}

func TestBlockGivesEachHostItsOwnLoginFromAnyFolder(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("bastion", "outside")
	old := b.Start(host{Name: "old", Key: "one"})
	b.Start(host{Name: "new", Key: "two"})
	b.Write("hosts", "db ansible_host=<old> ansible_private_key_file=../keys/one ansible_ssh_common_args='-J <bastion>'")
	withBlock(b)
	b.Run("sh", "-ec", `cd /; ssh db 'echo first >> "$HOME/marks"'; ssh db 'echo second >> "$HOME/marks"'`).Succeeds()
	wantLogins(t, old, 1)

	b.Write("hosts", "db ansible_host=<new> ansible_private_key_file=<keys>/two")
	ssh(b, "edited", "db").Succeeds()
	ssh(b, "unlisted", "<outside>").Succeeds()
	b.Holds(marks{"old": "first, second", "new": "edited", "outside": "unlisted"})
}

func TestBlockOpensVaultsAndRunsAScriptOnce(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Start(host{Name: "db", Key: "db"})
	b.Script("hosts", `echo >> <dir>/runs; echo '{"all": ["db"], "_meta": {"hostvars": {"db": {"ip": "<db>"}}}}'`)
	b.Write("group_vars/all.yml", vault.Encrypt(b.Text("ansible_host: '{{ ip }}'\nansible_private_key_file: '<keys>/{{ inventory_hostname }}'"), "sesame", "prod", ""))
	b.Script("askpass", `echo >> <dir>/questions; echo sesame`)
	b.Setenv("SSH_ASKPASS", "<dir>/askpass")
	b.SSHConfig(b.Run("pinhop", "ssh-config", "-i", "hosts", "--vault-id", "prod@prompt").Succeeds().Stdout)
	b.Write("questions", "")
	ssh(b, "first", "db").Succeeds()
	ssh(b, "second", "db").Succeeds()
	runs := b.Read("runs")
	if n := len(b.Read("questions")); n != 1 {
		t.Errorf("the password was asked for %d times", n)
	}
	b.Run("pinhop", "stop").Succeeds()
	ssh(b, "third", "db").Succeeds()
	if len(runs) > 2 || b.Read("runs") != runs {
		t.Errorf("the script ran %d times, and then %d", len(runs), len(b.Read("runs")))
	}
	b.Holds(marks{"db": "first, second, third"})
}

func TestBlockSaysWhyALoginFailed(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	b.Start(host{Name: "stranger", Unknown: true})
	b.Write("hosts", "db ansible_host=<db>\nstranger ansible_host=<stranger>\ngone ansible_host=<nowhere>")
	withBlock(b)
	for destination, says := range map[string]string{
		"nobody-here@db": `cannot reach "db": login: nobody-here@<db>`,
		"stranger":       `cannot reach "stranger": host key`,
		"gone":           `cannot reach "gone": connect: <nowhere>:<port>: connection refused`,
	} {
		if done := ssh(b, "ran", destination).Fails(says); done.Status != 255 || strings.Count(done.Stderr, "pinhop:") != 1 {
			t.Errorf("%s: want the status 255 and one message", destination)
		}
	}
	ssh(b, "ran", "-oHostName=<stranger>", "db").Fails("ssh was given a HostName")
	b.Holds(nil)
}

func TestWrapIsNotMisledByTheBlock(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Hosts("bastion", "db")
		b.Write("hosts", "bastion ansible_host=<bastion>\ndb ansible_host=<db> ansible_ssh_common_args='-J bastion'")
		withBlock(b)
		b.Playbook(`
			- hosts: db
			  tasks:
			    - mark: task
			`)
		b.Play().Succeeds()
		ssh(b, "ssh", "db").Succeeds()
		b.Holds(marks{"db": "task, ssh"})
		wantLogins(t, b.Host("db"), 1)
	})
}
