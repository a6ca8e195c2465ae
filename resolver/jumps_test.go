package resolver

import "testing"

func TestJumps(t *testing.T) {
	with := func(args string) string {
		return "db ansible_host=10.0.0.8\n[all:vars]\nansible_user=ops\nansible_ssh_common_args=" + args + "\n"
	}
	const db = "db: ops@10.0.0.8:22 via "
	check(t, []example{
		{name: "all:vars do not reach a hop", hosts: with("-J 10.1.0.1"), route: db + "me@10.1.0.1:22", from: map[string]string{"jumps": "hosts:4"}},
		{name: "a chain", hosts: with("-o ProxyJump=a@10.1.0.1:1,ssh://b@[fd00::2]:2,10.1.0.3"), route: db + "me@10.1.0.3:22 via b@[fd00::2]:2 via a@10.1.0.1:1"},
		{name: "ssh -W", hosts: with(`-o ProxyCommand="ssh -q -W %h:%p -p 2 -l gate 10.1.0.1"`), route: db + "gate@10.1.0.1:2"},
		{name: "ssh -W, last", hosts: with(`-o "ProxyCommand ssh gate@10.1.0.1 -W [%h]:%p"`), route: db + "gate@10.1.0.1:22"},
		{
			name: "ssh -W within ssh -W", hosts: with(`-o ProxyCommand="ssh -W %h:%p -o ProxyCommand='ssh -W %%h:%%p 10.1.0.1' 10.1.0.2"`),
			route: db + "me@10.1.0.2:22 via me@10.1.0.1:22",
		},
		{
			name: "ssh_config gives a hop its own", hosts: with("-J inner"),
			sshConfig: "Host inner\n  HostName 10.1.0.2\n  User in\n  ProxyJump outer\nHost outer\n  HostName 10.1.0.1\n  Port 2",
			route:     db + "in@10.1.0.2:22 via me@10.1.0.1:2",
		},
		{name: "-F carries over", hosts: with("-F own -J gate"), files: files{"own": "Host gate\n  HostName 10.1.0.1\n  User own"}, route: db + "own@10.1.0.1:22"},
		{
			name: "the inventory gives a hop its address alone", hosts: "gate ansible_host=10.1.0.1 ansible_port=2\n" + with("-J gate"),
			dns: []string{"gate. A 10.6.6.6"}, route: db + "me@10.1.0.1:22",
		},
		{name: "none", hosts: with("-o ProxyJump=none"), sshConfig: "Host 10.0.0.8\n  ProxyJump gate", route: "db: ops@10.0.0.8:22"},
		{name: "the first wins", hosts: with("-J 10.1.0.1 -o ProxyCommand=gate"), route: db + "me@10.1.0.1:22"},
		{name: "pinhop counts as none", hosts: with(""), sshConfig: "ProxyCommand /usr/bin/pinhop connect %h %p", route: "db: ops@10.0.0.8:22"},
		{name: "any other command", hosts: with(`-o ProxyCommand="nc -x proxy %h %p # 100%%"`), route: db + "`nc -x proxy 10.0.0.8 22 # 100%`"},
		{name: "ssh -W to another place", hosts: with(`-o ProxyCommand="ssh -W elsewhere:22 gate"`), route: db + "`ssh -W elsewhere:22 gate`"},
		{
			name: "behind a jump, this machine's names do not count", hosts: "db ansible_ssh_args='-J 10.1.0.1'",
			files: files{"<home>/etc/hosts": "10.6.6.6 db"}, dns: []string{"db. A 10.6.6.6"}, route: "db: me@db:22 via me@10.1.0.1:22",
		},
		{
			name: "but hosts_files do", hosts: "db ansible_ssh_args='-J 10.1.0.1'",
			files: files{"pinhop.yaml": "hosts_files: [map]", "map": "10.0.0.8 db"}, route: "db: me@10.0.0.8:22 via me@10.1.0.1:22",
		},
		{name: "a loop of two", hosts: with("-J a"), sshConfig: "Host a\n  ProxyJump b\nHost b\n  ProxyJump a", fails: []string{"jump loop", "a, through b, through a"}},
		{name: "a loop of one", hosts: with(""), sshConfig: "ProxyCommand ssh -W %h:%p gate", fails: []string{"jump loop", "gate"}},
		{name: "a loop that ssh sees", hosts: with(""), sshConfig: "ProxyJump gate", fails: []string{"jump loop", "gate"}},
		{name: "a hop without an address", hosts: with("-J gate"), fails: []string{`jump host "gate"`, "DNS", "hosts:4"}},
		{name: "a hop with a bad port", hosts: with("-J gate:x"), fails: []string{"hosts:4", "bad port"}},
	})
}
