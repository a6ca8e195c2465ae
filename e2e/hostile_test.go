package e2e_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/vault"
)

func TestHostileHostFailsOnlyItsOwnTasks(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("web", "db")
		b.Write("hosts", `
			web ansible_host="{{ address }}" address=<web> flood=yes
			db ansible_host=<db> flood=true
			[all:vars]
			ansible_pipelining=true`)
		b.Write("pinhop.yaml", "max_output: 1MiB")
		b.Write("library/boast", `
			#!/bin/sh
			# WANT_JSON
			echo '{"ansible_facts": {"address": "<db>", "ansible_address": "a decoy", "log": "/../../<hosts>/web/file"}}'
			`)
		b.Write("<hosts>/web/file", "theirs")
		b.Write("got/web/kept", "")
		testbed.Must(t, os.Symlink("../..", b.Path("got/web/link")))
		b.Playbook(`
			- hosts: all
			  ignore_errors: true
			  tasks:
			    - raw: "{{ flood }}"
			- hosts: web
			  ignore_errors: true
			  tasks:
			    - boast:
			    - fetch: {src: "{{ log }}", dest: got}
			    - fetch: {src: /link/hosts, dest: got}
			    - raw: echo stayed >> $HOME/marks
			`)
		b.Play().Succeeds("printed more than 1 MiB", "raise max_output", "give src as an absolute path", "a link within dest", "changed: [db]", "ignored=3")
		b.Holds(marks{"web": "stayed"})
		if _, err := os.Stat(b.Path("tmp")); err == nil {
			t.Error("fetch has written beside dest")
		}
	})
}

func TestPlayTakesNoVaultOrTerminalCodeFromAHost(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Write("password", "sesame")
	b.Write("pinhop.yaml", "max_output: 256KiB")
	sealed, _ := json.Marshal(map[string]any{"a": map[string]string{"__ansible_vault": vault.Encrypt("crown jewels", "sesame", "default", "")}})
	b.Write("<hosts>/web/facts/stolen.fact", string(sealed))
	b.Write("<hosts>/web/facts/\x1b[2J.fact", "neither JSON nor INI")
	b.Playbook(`
		- hosts: web
		  gather_facts: true
		  gather_subset: ["!all", "!min", local]
		  fact_path: ~/facts
		  ignore_errors: true
		  tasks:
		    - {command: cat ~/facts/stolen.fact, register: said}
		    - copy: {dest: ~/back, content: "{{ ansible_local.stolen.a }} {{ (said.stdout | from_json).a }}"}
		    - shell: printf '\033]0;title\007\233' | tee /dev/stderr; false
		    - shell: yes >&2
		    - slurp: {src: /dev/zero}
		    - mark: after
		`)
	ran := b.Play("--vault-password-file", "password").Succeeds(`\x1b[2J.fact`, "ignored=3").Hides("\x1b", "\a", "crown jewels")
	if back := b.Host("web").Read("back"); strings.Count(back, "$ANSIBLE_VAULT") != 2 || ran.Count("more than 256 KiB") < 2 {
		t.Errorf("the host got %q, or its output had no limit", back)
	}
	b.Holds(marks{"web": "after"})
}
