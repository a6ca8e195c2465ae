package resolver

import "testing"

func TestWhichHostIsMeant(t *testing.T) {
	const db = "db ansible_host=10.0.0.8 ansible_user=ops"
	const toDB = "db: ops@10.0.0.8:22"
	domains := files{"pinhop.yaml": "domains: [corp.test]"}
	mapped := func(lines string) files { return files{"pinhop.yaml": "hosts_files: [hosts.map]", "hosts.map": lines} }
	check(t, []example{
		{name: "its name", hosts: db, route: toDB},
		{name: "the exact name beats another case", hosts: db + "\nDB ansible_host=10.0.0.9", route: toDB},
		{name: "another case", hosts: db, ask: Request{Name: "Db"}, route: toDB},
		{name: "with a domain", hosts: db, files: domains, ask: Request{Name: "db.corp.test."}, route: toDB},
		{name: "without its domain", hosts: "db.corp.test ansible_host=10.0.0.8", files: domains, route: "db.corp.test: me@10.0.0.8:22"},
		{name: "its address", hosts: db, ask: Request{Name: "10.0.0.8"}, route: toDB},
		{name: "its IPv6 address, spelt otherwise", hosts: "db ansible_host=fd00::8", ask: Request{Name: "FD00:0::8"}, route: "db: me@[fd00::8]:22"},
		{name: "a name on its line", hosts: db, files: mapped("10.0.0.8 db pg"), ask: Request{Name: "pg"}, route: toDB},
		{name: "the address on its line", hosts: "db ansible_user=ops", files: mapped("10.0.0.8 db"), ask: Request{Name: "10.0.0.8"}, route: toDB},
		{
			name: "not an address that the inventory overrides", hosts: db, files: mapped("10.0.0.9 db"),
			ask: Request{Name: "10.0.0.9"}, route: "10.0.0.9: me@10.0.0.9:22",
		},
		{name: "aliases with one route", hosts: db + "\npg ansible_host=10.0.0.8 ansible_user=ops", ask: Request{Name: "10.0.0.8"}, route: toDB},
		{
			name: "aliases with two users", hosts: db + "\npg ansible_host=10.0.0.8", ask: Request{Name: "10.0.0.8"},
			fails: []string{"ambiguous", "db   ops@10.0.0.8:22   hosts:1", "pg   me@10.0.0.8:22   hosts:2"},
		},
		{
			name: "aliases with two passwords", hosts: "a ansible_password=x\nb ansible_password=y\n[all:vars]\nansible_host=10.0.0.8",
			ask: Request{Name: "10.0.0.8"}, fails: []string{"ambiguous"},
		},
		{name: "localhost", hosts: "vm ansible_host=127.0.0.1 ansible_port=2222", ask: Request{Name: "127.0.0.1"}, route: "127.0.0.1: local"},
		{name: "localhost to ssh", ask: Request{Name: "localhost", Purpose: ForSSH}, route: "localhost: me@127.0.0.1:22 or ::1"},
		{name: "an outside name has all:vars", hosts: "[all:vars]\nansible_user=ops", dns: []string{"db. A 10.0.0.8"}, route: toDB},
		{
			name: "an outside delegate that DNS places", hosts: "web", dns: []string{"db. A 10.0.0.8"},
			ask: Request{Name: "db", DelegatedBy: "web"}, route: "db: me@10.0.0.8:22", warns: "DNS says that it is 10.0.0.8",
		},
		{name: "a misspelt name", hosts: "database", ask: Request{Name: "databsae"}, fails: []string{"DNS", `did you mean "database"?`}},
		{name: "another connection type", hosts: "db ansible_connection=winrm", route: "db: winrm"},
		{name: "another connection type, to ssh", hosts: "db ansible_connection=winrm", ask: Request{Purpose: ForTunnel}, fails: []string{"hosts:1", "winrm"}},
	})
}

func TestNamesNeverPassForOptionsOrShellWords(t *testing.T) {
	var examples []example
	for _, name := range []string{"-oProxyCommand=id", "a;id", "$(id)", "`id`", "a'b", "a b", "a\nb", "a|b"} {
		examples = append(examples, example{name: name, sshConfig: "ProxyCommand nc %h %p", ask: Request{Name: name}, fails: []string{"cannot be an address"}})
	}
	check(t, append(examples,
		example{name: "from the inventory", hosts: "db ansible_host=-F/tmp/x", fails: []string{"hosts:1", "would pass for an option"}},
		example{name: "a user", hosts: "db ansible_host=10.0.0.8 ansible_user='a;id'", fails: []string{"hosts:1", "cannot be a user name"}},
		example{
			name: "a user for %r", hosts: "db ansible_host=10.0.0.8 ansible_user=$HOME", sshConfig: "ProxyCommand gate %r",
			fails: []string{"cannot go into a ProxyCommand"},
		},
		example{name: "a jump host", hosts: "db ansible_ssh_common_args='-J -oX=y'", fails: []string{"would pass for an option"}},
	))
}
