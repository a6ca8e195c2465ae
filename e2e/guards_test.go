package e2e_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestGuardCapturedDelegate(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		webAndDB(b)
		b.Write("address.yml", "ansible_host: <web>")
		b.Write("roles/grab/vars/main.yml", "ansible_host: <web>")
		b.Playbook(`
			- hosts: web
			  vars: {ansible_host: <web>}
			  tasks: &tasks
			    - mark: own
			    - debug: {msg: sends nothing}
			      delegate_to: db
			    - mark: skipped
			      delegate_to: db
			      when: false
			    - mark: captured
			      delegate_to: db
			      ignore_errors: true
			- hosts: web
			  vars_files: [address.yml]
			  tasks: *tasks
			- hosts: web
			  roles: [grab]
			  tasks: *tasks
			`)
		b.Play().Succeeds(`captured-delegate: the task delegated to "db" would run on <web>`, "ansible_host=<db>   hosts:2",
			"ansible_host=<web>   site.yml:2", "ansible_host=<web>   address.yml:1", "ansible_host=<web>   roles/grab/vars/main.yml:1")
		b.Holds(marks{"web": "own, own, own"})

		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: extra
			      delegate_to: db
			`)
		b.Play("-e", "ansible_host=<web>").Fails("captured-delegate", "command line (-e)")
		b.Write("host_vars/db.yml", "pinhop_allow: [captured-delegate]")
		b.Play("-e", "ansible_host=<web>").Succeeds("captured-delegate", "(allowed)")
		b.Holds(marks{"web": "own, own, own, extra"})
	})
}

func TestGuardLocalDelegate(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("web", "db")
		b.Write("hosts", "web ansible_host=<web>\ndb ansible_host=<db>\nsure ansible_host=<db> ansible_connection=ssh")
		b.Write("note", "copied\n")
		b.Playbook(`
			- hosts: web
			  connection: local
			  tasks:
			    - mark: {{ item }}
			      delegate_to: "{{ item }}"
			      loop: [web, localhost, db, sure, localhost, SURE, 127.0.0.1]
			      ignore_errors: true
			    - copy: {src: note, dest: <home>/marks}
			      delegate_to: db
			`)
		b.Play().Fails(`local-delegate: the task delegated to "db" would run on the controller`, "connection=local   site.yml:2")
		before := "web, localhost, localhost, 127.0.0.1"
		b.Holds(marks{"controller": before, "db": "sure, SURE"})

		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: flag
			      delegate_to: db
			`)
		b.Play("-c", "local").Fails("local-delegate", "command line")
		b.Write("ansible.cfg", "[defaults]\ntransport = local")
		b.Play().Fails("local-delegate", "ansible.cfg:2")
		b.Write("pinhop.yaml", "allow: [local-delegate]")
		b.Play().Succeeds("(allowed)")
		b.Holds(marks{"controller": before + ", flag", "db": "sure, SURE"})
	})
}

func TestGuardEmptyDelegate(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		webAndDB(b)
		b.Playbook(`
			- hosts: web
			  vars: {nobody: "", padded: "db "}
			  ignore_errors: true
			  tasks:
			    - mark: omitted
			      delegate_to: "{{ unset | default(omit) }}"
			    - mark: skipped
			      delegate_to: "{{ nobody }}"
			      when: nobody != ""
			    - mark: empty
			      delegate_to: "{{ nobody }}"
			    - mark: padded
			      delegate_to: "{{ padded }}"
			    - mark: literal
			      delegate_to: ""
			`)
		done := b.Play().Succeeds("empty-delegate: delegate_to is empty", `empty-delegate: the delegate "db " has stray white space`, "skipping")
		if done.Count("ignored=3") != 1 {
			t.Error("three tasks should have failed")
		}
		b.Holds(marks{"web": "omitted"})
	})
}

func TestGuardNearMiss(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("other")
		b.Start(host{Name: "db", Key: "db"})
		b.Trust("other", "db.old.test")
		b.DNS("db.old.test. A <other>", "db.new.test. A <db>")
		b.Write("pinhop.yaml", "dns: {servers: ['<dns>']}")
		b.Write("hosts", "db ansible_host=<db> ansible_private_key_file=<keys>/db")
		b.Playbook(`
			- hosts: localhost
			  tasks:
			    - mark: {{ item }}
			      delegate_to: "{{ item }}"
			      loop: [db.new.test, db.old.test]
			`)
		b.Play().Fails("near-miss", "db.old.test is <other>", "db is <db>   hosts:1")
		b.Holds(marks{"db": "db.new.test"})
	})
}

func TestGuardTwoAddresses(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.Hosts("old", "new")
		b.Write("hosts", "web ansible_host=<new>\n[all:vars]\nansible_ssh_host=<old>")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: ran
			`)
		b.Play().Fails("two-addresses", "ansible_ssh_host=<old>   hosts:3", "ansible_host=<new>   hosts:1")
		b.Holds(nil)
		b.Write("pinhop.yaml", "allow: [two-addresses]")
		b.Play().Succeeds("(allowed)")
		b.Holds(marks{"old": "ran"})
	})
}

func TestGuardSwappedKey(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Start(host{Name: "web", Unknown: true})
		b.Start(host{Name: "db", Unknown: true})
		names := b.DNS("web. 0 A <web>", "db. 0 A <db>")
		b.Write("pinhop.yaml", "dns: {servers: ['<dns>']}")
		b.Write("ansible.cfg", "[defaults]\nhost_key_checking = false")
		b.Write("hosts", "web\ndb")
		b.Playbook(`
			- hosts: all
			  tasks:
			    - mark: {{ inventory_hostname }}
			`)
		b.Play().Succeeds()
		testbed.Must(t, names.Set(b.Text("web. 0 A <web>"), b.Text("db. 0 A <web>")))
		b.Play("--limit", "db").Fails(`swapped-key: "db"`, `the key of "web"`, "pinhop forget db")
		b.Holds(marks{"web": "web", "db": "db"})

		b.Run("pinhop", "forget", "db").Succeeds(`forgot the key of "db"`)
		b.Play("--limit", "db").Succeeds()
		b.Holds(marks{"web": "web, db", "db": "db"})
	})
}
