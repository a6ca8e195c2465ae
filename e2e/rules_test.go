package e2e_test

import (
	"os"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func withRules(b *bed, rules, hosts string) {
	b.Hosts("web", "db")
	b.Write("pinhop.yaml", "rules: [rules.yml]")
	b.Write("rules.yml", rules)
	b.Write("hosts", hosts)
}

func TestRenamedVariableIsUsedAtItsOwnPrecedence(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		withRules(b, "renamed: [{old: old, new: new}, {old: older, new: old}, {old: was, new: now}]",
			"web ansible_host=<web>\ndb ansible_host=<db> older={{inventory_hostname}}-1\n[front]\nweb\n[front:vars]\nold=w")
		b.Write("roles/r/defaults/main.yml", "new: default")
		b.Playbook(`
			- hosts: web
			  roles: [r]
			  tasks:
			    - mark: "{{ new }} {{ hostvars.db.new }} {{ now }}"
			- hosts: web
			  vars: {new: play}
			  tasks:
			    - mark: "{{ new }}"
			`)
		if done := b.Play("-e", "was=extra").Succeeds("old is now called new", "hosts:6", "was=extra"); done.Count("old=w") != 1 {
			t.Error("the warning should come once")
		}
		b.Holds(marks{"web": "w db-1 extra, play"})
	})
}

func TestRulesHoldBeforeTheFirstTaskForTheHostsOfTheRun(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		withRules(b, `
			removed: [{name: gone, message: it is found by itself}]
			conflicts: [{hosts: 'all:!absent', when: [wipe | default(false) | bool, api_token is defined], message: no wiping with a token}]
			`, "web ansible_host=<web>\n[back]\ndb[1:2] ansible_host=<db> gone=1")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: first
			    - {shell: echo delegated >> ~/marks, delegate_to: "{{ item }}", loop: "{{ groups.back }}", when: far is defined}
			- hosts: back
			  tasks:
			    - mark: second
			`)
		if done := b.Play().Fails("gone is no longer a setting: it is found by itself", "db1, db2", "hosts:3"); done.Count("no longer") != 1 {
			t.Error("the finding should come once")
		}
		b.Play("--limit", "web", "-e", "far=1").Fails("db1, db2")
		b.Play("--limit", "web", "-e", "wipe=yes api_token=hunter2").Fails("no wiping with a token", "wipe=yes").Hides("hunter2")
		b.Holds(marks{})
		b.Play("--limit", "web").Succeeds()
		b.Holds(marks{"web": "first"})
		if entries := logged(b); entries[0].Kind != "rules" || entries[0].Outcome != "refused" {
			t.Errorf("the ledger begins with %v", entries[0])
		}
	})
}

func TestRulesHoldForHostsThatOnlyTheRunReveals(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		withRules(b, "removed: [{name: gone}]\nrenamed: [{old: old, new: new}]", "web ansible_host=<web>\ndb ansible_host=<db> gone=1")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - {raw: printf db, register: found}
			    - {shell: echo delegated >> ~/marks, delegate_to: "{{ found.stdout }}", tags: delegate}
			    - add_host: {name: good, ansible_host: <web>, old: kept}
			    - {add_host: {name: bad, ansible_host: <db>, gone: 1}, tags: add}
			- hosts: good
			  tasks:
			    - mark: "{{ new }}"
			`)
		b.Play().Fails("gone is no longer", "for db")
		b.Play("--skip-tags", "delegate").Fails("gone is no longer", "for bad")
		b.Holds(marks{})
		b.Play("--skip-tags", "delegate,add").Succeeds("old is now called new")
		b.Holds(marks{"web": "kept"})
	})
}

func TestHostIsAskedWhetherItOwnsItsName(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		withRules(b, "owns_address: [{variable: node, unless: lax | default(false)}]",
			"web ansible_host=<web> node=localhost\ndb node=192.0.2.77")
		b.Playbook(`
			- hosts: all
			  connection: local
			  tasks:
			    - debug:
			- hosts: web
			  tasks:
			    - mark: first
			- hosts: db
			  vars: {ansible_host: <db>}
			  tasks:
			    - mark: second
			`)
		b.Play().Fails("node does not resolve, on the host, to one of its addresses", "for db", "192.0.2.77 resolves to 192.0.2.77", "the host has 127.0.0.1")
		b.Holds(marks{})
		b.Play("-e", `{"lax": true}`).Succeeds()
		b.Holds(marks{"web": "first", "db": "second"})

		b.Playbook(`
			- hosts: web
			  tasks:
			    - add_host: {name: new, ansible_host: <db>, node: 192.0.2.78}
			    - {shell: echo third >> ~/marks, delegate_to: new}
			`)
		b.Play().Fails("for new", "192.0.2.78")
		b.Holds(marks{"web": "first", "db": "second"})
	})
}

func TestRulesReadVaultsAndHideThem(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		withRules(b, "conflicts: [{when: word == 'sesame', message: too easy}]", "web ansible_host=<web>")
		b.Write("password", "secret")
		b.Write("host_vars/web.yml", b.Run("ansible-vault", "encrypt_string", "--vault-password-file", "password", "-n", "word", "sesame").Succeeds().Stdout)
		b.Playbook("- hosts: web\n  tasks:\n    - mark: ran")
		b.Play("--vault-password-file", "password").Fails("too easy", "host_vars/web.yml:1").Hides("sesame")
		b.Run("pinhop", "play", "-i", "hosts", "site.yml", "--vault-password-file", "password").Fails("too easy").Hides("sesame")
		b.Run("pinhop", "wrap", "--", "ansible", "-i", "hosts", "web", "-m", "ping", "--vault-password-file", "password").Fails("too easy")
		b.Holds(marks{})
	})
}

func TestBrokenRulesAreNeverAPass(t *testing.T) {
	b := testbed.WithPlay(t)
	withRules(b, "", "web ansible_host=<web>")
	b.Playbook("- hosts: web\n  tasks:\n    - mark: ran")
	for rules, phrase := range map[string]string{
		"":                                    "must be a map",
		"renamed: [":                          "not valid YAML",
		"conflict: []":                        `did you mean "conflicts"?`,
		"renamed: [{old: a}]":                 `needs the field "new"`,
		"removed: [{name: a, mesage: b}]":     `did you mean "message"?`,
		"conflicts: [{when: a = 1}]":          "rules.yml:1",
		"conflicts: [{when: a | bol}]":        `"bol"`,
		"removed: []\nremoved: [{name: a}]":   "rules.yml:2",
		"renamed: [{old: a, new: a}]":         "circle",
		"version: 2\nremoved: [{name: gone}]": "upgrade pinhop",
	} {
		b.Write("rules.yml", rules)
		b.Play().Fails(phrase)
		b.Run("pinhop", "check", "-i", "hosts").Fails(phrase)
		b.Run("pinhop", "wrap", "--", "true").Fails(phrase)
	}
	b.Write("rules.yml", "conflicts: [{when: nowhere == 1}]")
	b.Play().Fails("cannot be evaluated", "nowhere")
	b.Holds(marks{})
}

func TestARuleForAMisspeltGroupWarns(t *testing.T) {
	b := testbed.WithPlay(t)
	withRules(b, "", "[nodes]\nweb ansible_host=<web> gone=1")
	for _, group := range []string{"ndoes", "node", "NODES"} {
		b.Write("rules.yml", "removed: [{name: gone, hosts: "+group+"}]")
		b.Run("pinhop", "check", "--strict", "-i", "hosts").Fails(`"`+group+`", and there are none`, `did you mean "nodes"?`)
	}
	b.Write("rules.yml", "removed: [{name: gone, hosts: routers}]") // which another inventory may have
	b.Run("pinhop", "check", "--strict", "-i", "hosts").Succeeds("no findings")
}

func TestOpenShiftExample(t *testing.T) {
	b := testbed.WithPlay(t)
	testbed.Must(t, os.CopyFS(b.Path("."), os.DirFS("../examples/openshift")))
	for _, command := range []string{"check", "play"} {
		b.Run("pinhop", command, "-i", "hosts", "upgrade.yml").
			Fails("openshift_hostname=node1.corp.example   hosts:2", "set to different values", "would remove a label", "for node1, node2", "region=cns   hosts:8")
	}
	b.Run("pinhop", "check", "-i", "hosts.mended", "upgrade.yml").Succeeds("no connection planned: no findings")
}
