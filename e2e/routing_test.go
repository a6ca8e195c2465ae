package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestInventoryAndHostsFileComeBeforeDNS(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("a", "b", "c", "outsider", "decoy")
		b.DNS("a. A <decoy>", "b. A <decoy>", "c. A <c>", "outsider. A <outsider>")
		b.Write("hosts", "a ansible_host=<a>\nb\nc\n")
		b.Write("hosts.map", "<decoy> a\n<b> b\n")
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]\ndns: {servers: ['<dns>']}")
		b.Playbook(`
			- hosts: localhost
			  tasks:
			    - mark: {{ item }}
			      delegate_to: "{{ item }}"
			      loop: [a, b, c, outsider, outsider]
			`)
		if n := b.Play().Succeeds().Count(`the delegate "outsider" is not in the inventory`); n != 1 {
			t.Errorf("%d warnings about the outside name", n)
		}
		b.Holds(marks{"a": "a", "b": "b", "c": "c", "outsider": "outsider, outsider"})
	})
}

func TestDelegateBringsItsOwnLoginUnderAnySpelling(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("web")
		b.Start(host{Name: "db", Key: "db", Port: b.Port - 1})
		b.Write("hosts", fmt.Sprintf("web ansible_host=<web>\ndb ansible_host=<db> ansible_port=%d", b.Port-1))
		b.Write("host_vars/db.yml", "ansible_private_key_file: <keys>/db")
		b.Write("hosts.map", "<db> db postgres")
		b.Write("pinhop.yaml", "domains: [corp.test]\nhosts_files: [hosts.map]")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: {{ item.why }}
			      delegate_to: "{{ item.name }}"
			      loop:
			        - {name: db, why: name}
			        - {name: DB, why: case}
			        - {name: db.corp.test, why: domain}
			        - {name: postgres, why: line}
			        - {name: <db>, why: address}
			        - {name: localhost, why: local}
			        - {name: web, why: itself}
			`)
		b.Play().Succeeds()
		b.Holds(marks{"db": "name, case, domain, line, address", "web": "itself", "controller": "local"})
	})
}

func TestTemplatesAreRenderedAsTheDelegate(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		for _, name := range []string{"web", "db"} {
			b.Start(host{Name: name, Key: name})
			b.Trust(name, name+".corp.test")
		}
		b.DNS("web.corp.test. A <web>", "db.corp.test. A <db>")
		b.Write("pinhop.yaml", "dns: {servers: ['<dns>']}")
		b.Write("hosts", "web\ndb")
		b.Write("group_vars/all.yml", `
			fqdn: "{{ inventory_hostname }}.corp.test"
			ansible_host: "{{ fqdn }}"
			ansible_private_key_file: "<keys>/{{ inventory_hostname_short }}"
			`)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: delegated by {{ inventory_hostname }}
			      delegate_to: db
			    - mark: task vars think of the play host
			      delegate_to: db
			      vars:
			        ansible_host: "{{ inventory_hostname }}.corp.test"
			        ansible_private_key_file: <keys>/web
			`)
		b.Play().Succeeds()
		b.Holds(marks{"db": "delegated by web", "web": "task vars think of the play host"})
	})
}

func TestAddHostAndSetFactChangeTheRoute(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("old", "new")
		b.Start(host{Name: "added", Key: "added"})
		b.Write("hosts", "web ansible_host=<old>")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: before
			    - set_fact: {ansible_host: <new>}
			    - mark: after
			    - add_host: {name: fresh, ansible_host: <added>, ansible_ssh_private_key_file: <keys>/added}
			    - mark: delegated
			      delegate_to: fresh
			- hosts: fresh
			  tasks:
			    - mark: played
			    - mark: back
			      delegate_to: web
			`)
		b.Play().Succeeds()
		b.Holds(marks{"old": "before", "new": "after, back", "added": "delegated, played"})
	})
}

func TestReportedFactsNeverSetTheRoute(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		webAndDB(b)
		b.Write("library/boast", `
			#!/bin/sh
			# WANT_JSON
			echo '{"ansible_facts": {"container_name": "box", "physical_host": "db", "ansible_host": "<db>", "pinhop_allow": "nonsense"}}'
			`)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - boast:
			    - mark: stayed
			`)
		b.Play().Succeeds()
		b.Holds(marks{"web": "stayed"})
	})
}

func TestDynamicAndEncryptedInventories(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("scripted", "sealed", "inline")
		b.Script("hosts/script", `echo '{"all": {"hosts": ["scripted"]}, "_meta": {"hostvars": {"scripted": {"ansible_host": "<scripted>"}}}}'`)
		b.Write("hosts/sealed.yml", "all: {hosts: {sealed: {ansible_host: <sealed>}, inline: }}")
		b.Write("secret", "sesame")
		b.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "secret")
		b.Run("ansible-vault", "encrypt", "hosts/sealed.yml").Succeeds()
		b.Write("hosts/host_vars/inline.yml", b.Run("ansible-vault", "encrypt_string", "--name", "ansible_host", "<inline>").Succeeds().Stdout)
		b.Playbook(`
			- hosts: localhost
			  tasks:
			    - mark: {{ item[0] }}
			      delegate_to: "{{ item[1] }}"
			      loop: [[script, scripted], [file, sealed], [value, inline], [address, <inline>]]
			`)
		b.Play().Succeeds()
		b.Holds(marks{"scripted": "script", "sealed": "file", "inline": "value, address"})
	})
}

func TestKeywordsFlagsAndAnsibleCfgCount(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("bastion")
		b.Start(host{Name: "web", Key: "web", Port: b.Port - 1})
		b.Write("hosts", "web ansible_host=<web>")
		b.Playbook(fmt.Sprintf(`
			- hosts: web
			  port: %d
			  tasks:
			    - mark: {{ how }}
			`, b.Port-1))
		b.Play("-e", "how=flags", "--private-key", "<keys>/web", "--ssh-common-args=-J <bastion>").Succeeds()
		wantLogins(t, b.Host("bastion"), 1)
		b.Play("-e", "how=user", "--private-key", "<keys>/web", "-u", "nobody-here").Fails("nobody-here@<web>", "command line")
		b.Write("ansible.cfg", "[defaults]\nprivate_key_file = <keys>/web")
		b.Play("-e", "how=file").Succeeds()
		b.Holds(marks{"web": "flags, file"})
	})
}

func TestEveryNameForSSHMeansPinhop(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("hosts.map", "<web> web") // which plain ssh would not find
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]")
		b.Write("hosts", "web")
		types := []string{"ssh", "smart", "ansible.builtin.ssh", "paramiko", "ansible.builtin.paramiko_ssh", "openstack.osa.ssh"}
		b.Playbook(`
			- hosts: web
			  tasks:
			    - raw: echo {{ item }} >> "$HOME/marks"
			      vars: {ansible_connection: "{{ item }}"}
			      loop: [` + strings.Join(types, ", ") + `]
			`)
		b.Play().Succeeds()
		b.Holds(marks{"web": strings.Join(types, ", ")})
		wantLogins(t, b.Host("web"), 1)
	})
}

func TestRejectedKeyCannotBorrowASession(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Start(host{Name: "db", Key: "good"})
		b.Key("bad")
		b.Write("hosts", "good\nbad\n[all:vars]\nansible_host=<db>\nansible_private_key_file=<keys>/{{ inventory_hostname }}")
		b.Playbook(`
			- hosts: good,bad
			  serial: 1
			  tasks:
			    - mark: {{ inventory_hostname }}
			`)
		b.Play().Fails("UNREACHABLE", `cannot reach "bad": login`, "tried key <keys>/bad")
		b.Holds(marks{"db": "good"})
	})
}

func TestManyForksShareOneBastionLoginAndOneSmallDelegate(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		bastion := b.Start(host{Name: "bastion", Config: "MaxStartups 1"})
		b.Start(host{Name: "lb", Config: "MaxSessions 1\nMaxStartups 2"})
		b.Write("hosts", "lb ansible_host=<lb> ansible_ssh_common_args='-o ProxyJump=<bastion>'\n[web]\nweb[1:8]")
		// No task ends before all eight have begun, so running one at a time would never finish.
		b.Playbook(`
			- hosts: web
			  tasks:
			    - raw: echo here >> "$HOME/marks"; until [ $(wc -l < "$HOME/marks") = 8 ]; do sleep 0.05; done
			      delegate_to: lb
			`)
		b.Play("--forks", "8").Succeeds()
		b.Holds(marks{"lb": "here" + strings.Repeat(", here", 7)})
		wantLogins(t, bastion, 1)
	})
}

func TestUnsupportedSettingsAreRefusedByName(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("hosts", `
			forward ansible_ssh_extra_args='-R 8080:localhost:80'
			wrapper ansible_ssh_executable=/opt/my-ssh
			keyless ansible_private_key_file=missing.key
			undefined ansible_user='{{ nobody_set_this }}'
			[all:vars]
			ansible_host=<web>
			`)
		b.Playbook(`
			- hosts: localhost
			  tasks:
			    - mark: ran
			      delegate_to: "{{ item }}"
			      loop: "{{ groups.all }}"
			`)
		b.Play().Fails("hosts:1: pinhop does not support the ssh option RemoteForward", "hosts:2: ansible_ssh_executable",
			"hosts:3: cannot read the key file", "nobody_set_this")
		b.Holds(nil)
	})
}
