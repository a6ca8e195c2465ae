package resolver

import (
	"context"
	"testing"
)

// held is an Inventory such as a running Ansible has. Every host also gets the variables under "".
type held map[string][]Var

func (h held) Has(_ context.Context, name string) (bool, error) {
	_, has := h[name]
	return has && name != "", nil
}

func (h held) Vars(_ context.Context, name string) ([]Var, error) {
	return append(append([]Var{}, h[name]...), h[""]...), nil
}

func (h held) Hosts(context.Context) ([]Listing, error) { return nil, nil }

func delegated(name string, shared ...Var) Request {
	own := func(address, source string) []Var {
		return []Var{{Name: "ansible_host", Value: address, Source: source, Scope: Listed, Rank: 1}}
	}
	return Request{Name: name, DelegatedBy: "web", Inventory: held{
		"web": own("10.0.0.7", "hosts:1"), "db": own("10.0.0.8", "hosts:2"), "alias": own("10.0.0.7", "hosts:3"), "bare": nil, "": shared,
	}}
}

func allowing(guard string) files { return files{"pinhop.yaml": "allow: [" + guard + "]"} }

func TestCapturedDelegate(t *testing.T) {
	address := func(value string, scope Scope) Var {
		return Var{Name: "ansible_host", Value: value, Source: "site.yml:3", Scope: scope, Rank: 9}
	}
	webs := address("10.0.0.7", Shared)
	check(t, []example{
		{name: "from the play", ask: delegated("db", webs), fails: []string{"captured-delegate", "10.0.0.7   site.yml:3", "10.0.0.8   hosts:2", "hint: "}},
		{name: "in place of its name", ask: delegated("bare", webs), dns: []string{"bare. A 10.0.0.9"}, fails: []string{"captured-delegate"}},
		{name: "its name leads there too", ask: delegated("bare", webs), dns: []string{"bare. A 10.0.0.7"}, route: "bare: me@10.0.0.7:22"},
		{name: "its own address is the same", ask: delegated("alias", webs), route: "alias: me@10.0.0.7:22"},
		{name: "the play's host itself", ask: delegated("web", address("10.0.0.1", Shared)), route: "web: me@10.0.0.1:22"},
		{name: "on the task", ask: delegated("db", address("10.0.0.7", OnTask)), route: "db: me@10.0.0.7:22"},
		{name: "allowed", ask: delegated("db", webs), files: allowing("captured-delegate"), route: "db: me@10.0.0.7:22", warns: "(allowed)"},
		{name: "another guard is allowed", ask: delegated("db", webs), files: allowing("near-miss"), fails: []string{"captured-delegate"}},
	})
}

func TestLocalDelegate(t *testing.T) {
	local := func(scope Scope) Var {
		return Var{Name: "ansible_connection", Value: "local", Source: "site.yml:2", Scope: scope, Rank: -1}
	}
	ssh := Var{Name: "ansible_connection", Value: "ssh", Scope: Listed, Rank: 1}
	check(t, []example{
		{name: "from the play", ask: delegated("db", local(Shared)), fails: []string{"local-delegate", "site.yml:2", "ansible_connection=ssh"}},
		{name: "from the environment", ask: delegated("db"), env: []string{"ANSIBLE_TRANSPORT=local"}, fails: []string{"local-delegate", "$ANSIBLE_TRANSPORT"}},
		{name: "the delegate has its own", ask: delegated("db", local(Shared), ssh), route: "db: me@10.0.0.8:22"},
		{name: "on the task", ask: delegated("db", local(OnTask)), route: "db: local"},
		{name: "the play's host", ask: delegated("web", local(Shared)), route: "web: local"},
		{name: "the controller", ask: delegated("::1", local(Shared)), route: "::1: local"},
		{name: "allowed", ask: delegated("db", local(Shared)), files: allowing("local-delegate"), route: "db: local", warns: "local-delegate"},
	})
}

func TestEmptyDelegate(t *testing.T) {
	check(t, []example{
		{name: "empty", ask: delegated(""), fails: []string{"empty-delegate", "omit"}},
		{name: "a line end", ask: delegated("db\n"), fails: []string{"empty-delegate", `"db\n"`, "trim"}},
		{name: "only space", ask: delegated(" "), fails: []string{"empty-delegate"}},
		{name: "allowed", ask: delegated(""), files: allowing("empty-delegate"), route: "web: me@10.0.0.7:22", warns: "empty-delegate"},
	})
}

func TestNearMiss(t *testing.T) {
	const hosts = "web\ndb ansible_host=10.0.0.8 ansible_user=ops\nlb.corp.test ansible_host=10.0.0.5"
	to := func(name string) Request { return Request{Name: name, DelegatedBy: "web"} }
	elsewhere := []string{"db.old.test. A 10.6.6.6", "lb. A 10.6.6.6", "dbx. A 10.6.6.6"}
	check(t, []example{
		{name: "plus a domain", hosts: hosts, ask: to("db.old.test"), dns: elsewhere, fails: []string{"near-miss", "10.6.6.6   dns", "10.0.0.8   hosts:2"}},
		{name: "minus a domain", hosts: hosts, ask: to("lb"), dns: elsewhere, fails: []string{"near-miss", `write "lb.corp.test"`}},
		{name: "unknown to DNS", hosts: hosts, ask: to("db.old.test"), fails: []string{"near-miss"}},
		{name: "the same address", hosts: hosts, ask: to("db.old.test"), dns: []string{"db.old.test. A 10.0.0.8"}, route: "db: ops@10.0.0.8:22"},
		{name: "only a prefix", hosts: hosts, ask: to("dbx"), dns: elsewhere, route: "dbx: me@10.6.6.6:22", warns: "not in the inventory"},
		{
			name: "allowed for the host", hosts: hosts + "\ndb pinhop_allow=near-miss", ask: to("db.old.test"), dns: elsewhere,
			route: "db.old.test: me@10.6.6.6:22", warns: "(allowed)",
		},
		{name: "a misspelt pinhop_allow", hosts: hosts + "\ndb pinhop_allow=nearmiss", ask: to("db.old.test"), fails: []string{"hosts:4", `did you mean "near-miss"?`}},
	})
}

func TestTwoAddresses(t *testing.T) {
	check(t, []example{
		{name: "over a nearer address", hosts: "db ansible_host=10.0.0.8\n[all:vars]\nansible_ssh_host=10.0.0.9", fails: []string{"two-addresses", "hosts:1", "hosts:3"}},
		{name: "over an equal port", hosts: "db ansible_host=10.0.0.8 ansible_port=1 ansible_ssh_port=2", fails: []string{"two-addresses", "ansible_ssh_port=2"}},
		{name: "over a port after the name", hosts: "10.0.0.8:1\n[all:vars]\nansible_ssh_port=2", ask: Request{Name: "10.0.0.8"}, fails: []string{"two-addresses"}},
		{name: "over a weaker one", hosts: "db ansible_ssh_host=10.0.0.8\n[all:vars]\nansible_host=10.0.0.9", route: "db: me@10.0.0.8:22"},
		{name: "over ansible.cfg", hosts: "db ansible_host=10.0.0.8 ansible_ssh_port=2", env: []string{"ANSIBLE_REMOTE_PORT=1"}, route: "db: me@10.0.0.8:2"},
		{name: "both alike", hosts: "db ansible_host=10.0.0.8 ansible_ssh_host=10.0.0.8", route: "db: me@10.0.0.8:22"},
		{
			name: "allowed", hosts: "db ansible_host=10.0.0.8 ansible_ssh_host=10.0.0.9", files: allowing("two-addresses"),
			route: "db: me@10.0.0.9:22", warns: "two-addresses",
		},
	})
}
