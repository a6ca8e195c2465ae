package inventory_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func load(b *testbed.Bed, name string) (*inventory.Inventory, error) {
	return inventory.Load([]inventory.Source{{Path: b.Path(name), Name: name}}, inventory.Source{Path: b.Dir, Name: "."}, new(stamp.Set))
}

func TestHostsAndVariablesAgreeWithAnsible(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("ansible.cfg", "")
	b.Write("inv/a", `
		; a comment
		alone v=1 quoted="a b" number=0x10 kept=010 truth=True word=yes # v=2
		web[08:10] v=range
		db-[a:e:2].test:2222
		[::1]:22
		fd00::2
		[outer:children]
		inner # a comment
		[inner]
		web09 v=again
		tied
		[inner:vars]
		g = inner
		spaced = two words
		[outer:vars]
		g=outer
		only='outer'
		[alpha]
		tied
		favoured
		[alpha:vars]
		h=alpha
		[omega]
		tied
		[omega:vars]
		h=omega
		[all:vars]
		g=all
		[ungrouped:vars]
		u=ungrouped
		`)
	b.Write("inv/b.yml", `
		aaa:
		  hosts: {favoured: , "node[1:2]": {v: yaml, port: 022}}
		  vars: {h: priority, ansible_group_priority: 5}
		inner:
		  hosts: single
		`)
	b.Write("inv/notes.md", "not a host")
	b.Write("inv/.hidden", "not a host")
	b.Write("inv/group_vars/all.yml", "h: all file\nf: inventory")
	b.Write("inv/group_vars/outer/1.yml", "f: first")
	b.Write("inv/group_vars/outer/2/deep.yaml", "f: second")
	b.Write("inv/host_vars/alone.json", `{"v": "json"}`)
	b.Write("inv/host_vars/db-a.test", "v: no extension")
	b.Write("group_vars/all", "f: playbook")

	var theirs struct {
		Meta struct{ Hostvars map[string]map[string]any } `json:"_meta"`
	}
	listed := b.Run(testbed.Program(t, "ansible-inventory"), "-i", "inv", "--playbook-dir", ".", "--list").Succeeds()
	testbed.Must(t, json.Unmarshal([]byte(listed.Stdout), &theirs))
	ours, err := load(b, "inv")
	testbed.Must(t, err)
	if want := slices.Sorted(maps.Keys(theirs.Meta.Hostvars)); !slices.Equal(slices.Sorted(slices.Values(ours.Names())), want) {
		t.Fatalf("the hosts are %q, not %q", ours.Names(), want)
	}
	for name, want := range theirs.Meta.Hostvars {
		got := map[string]any{}
		for _, layer := range ours.Layers(name) {
			for _, e := range layer.Vars.Entries() {
				got[e.Key] = e.Value
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s has %v, not %v", name, got, want)
		}
	}
}

func TestEveryDefinitionKeepsItsLine(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("hosts", "[db]\ndb1 v=1\n[db:vars]\nv=2")
	b.Write("group_vars/db.yml", "w: 1\nv: 3")
	inv, err := load(b, "hosts")
	testbed.Must(t, err)
	var places []value.Pos
	for _, layer := range inv.Layers("db1") {
		if e, ok := layer.Vars.Get("v"); ok {
			places = append(places, e.Pos)
		}
	}
	if got := fmt.Sprint(places); got != "[hosts:4 group_vars/db.yml:2 hosts:2]" {
		t.Errorf("v is defined at %s", got)
	}
}

func TestBrokenInventoryHasItsPlaceAndQuotesNoSecret(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	for _, c := range []struct{ file, text, says string }{
		{"hosts", "a\n[web", "hosts:2: this is not a valid section header"},
		{"hosts", "[web:var]", `hosts:1: unknown kind of section "var"`},
		{"hosts", "a\nb ansible_password=two hush", "hosts:2: word 3"},
		{"hosts", "a ansible_password='hush", "hosts:1: a quotation mark is not closed"},
		{"hosts", "[a]\nansible_password=hush", "hosts:2: a variable stands where a host name is expected"},
		{"hosts", "[a]\n[a:vars]\nhush", "hosts:3: expected NAME=VALUE"},
		{"hosts", "[web]\n[wbe:vars]\nx=1", `hosts:2: the group "wbe" is not defined`},
		{"hosts", "[a:children]\nb\n[b:children]\na", "hosts:4: the group \"a\" would contain itself"},
		{"hosts", "[a]\nweb[1:9999999999]", "hosts:2: \"web[1:9999999999]\" is not a host name: it stands for more than"},
		{"hosts", "[a]\nweb[1:2000][1:2000]", "more than 1000000 hosts"},
		{"hosts", "[a]\nweb:99999", "its port"},
		{"hosts.yml", "all:\n  host:\n    a:", `hosts.yml:2: unknown key "host"`},
		{"hosts.yml", "all:\n  hosts:\n    - a", `hosts.yml:2: "hosts" must hold a map`},
		{"hosts.yml", "all:\n  vars: x: hush", "hosts.yml:2: this is not valid YAML"},
		{"hosts.yml", "plugin: aws_ec2", "hosts.yml:1: pinhop cannot read the inventory plugin aws_ec2"},
		{"hosts.yml", "$ANSIBLE_VAULT;1.1;AES256\n00", "vault-encrypted"},
	} {
		b.Write(c.file, c.text)
		_, err := load(b, c.file)
		if testbed.Fails(t, err, c.says); strings.Contains(err.Error(), "hush") {
			t.Errorf("the error quotes a secret: %v", err)
		}
	}
	_, err := load(b, "missing")
	testbed.Fails(t, err, "missing: cannot read the inventory")
}
