package resolver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/vault"
)

func TestVariablesSettingsAndTheirSources(t *testing.T) {
	const db = "db ansible_host=10.0.0.8 "
	check(t, []example{
		{
			name: "each level", hosts: db + "\n[all:vars]\nansible_port=1", files: files{"group_vars/all.yml": "\n\nansible_port: 2", "host_vars/db/a.yml": "ansible_user: ops"},
			route: "db: ops@10.0.0.8:2", from: map[string]string{"address": "hosts:1", "port": "group_vars/all.yml:2", "user": "host_vars/db/a.yml:1"},
		},
		{name: "old spellings", hosts: "db ansible_ssh_host=10.0.0.8 ansible_ssh_port=2 ansible_ssh_user=ops", route: "db: ops@10.0.0.8:2"},
		{name: "the old user beats a nearer new one", hosts: db + "ansible_user=new\n[all:vars]\nansible_ssh_user=old", route: "db: old@10.0.0.8:22"},
		{name: "paramiko's spelling under ssh", hosts: db + "ansible_paramiko_user=p", route: "db: me@10.0.0.8:22"},
		{name: "paramiko's spelling under paramiko", hosts: db + "ansible_paramiko_user=p ansible_connection=paramiko", route: "db: p@10.0.0.8:22"},
		{name: "null unsets", hosts: db + "\n[all:vars]\nansible_user=ops", files: files{"host_vars/db.yml": "ansible_user:"}, route: "db: me@10.0.0.8:22"},
		{
			name: "ansible.cfg", hosts: db, files: files{"ansible.cfg": "[defaults]\nremote_user = cfg\nremote_port = 2"}, env: []string{"ANSIBLE_REMOTE_PORT=3"},
			route: "db: cfg@10.0.0.8:3", from: map[string]string{"user": "ansible.cfg:2", "port": "$ANSIBLE_REMOTE_PORT"},
		},
		{
			name: "ssh_config fills in the rest", hosts: "db ansible_host=alias ansible_port=2", sshConfig: "Match host alias\n  HostName 10.0.0.8\n  User conf\n  Port 3",
			route: "db: conf@10.0.0.8:2", from: map[string]string{"address": "ssh_config", "user": "ssh_config", "port": "hosts:1"},
		},
		{name: "ssh_args beat the variables", hosts: db + "ansible_port=2 ansible_ssh_args='-p 3'", route: "db: me@10.0.0.8:3"},
		{name: "common args do not", hosts: db + "ansible_port=2 ansible_ssh_common_args='-p3 -lops'", route: "db: ops@10.0.0.8:2"},
		{name: "-F", hosts: "db ansible_ssh_args='-F own'", files: files{"own": "HostName 10.0.0.8\nUser own"}, route: "db: own@10.0.0.8:22"},
		{
			name: "the request beats all", hosts: db + "ansible_user=ops ansible_ssh_args='-p 3'", ask: Request{User: "asked", Port: 4},
			route: "db: asked@10.0.0.8:4", from: map[string]string{"user": "command line"},
		},
		{
			name: "options that turn off what is unsupported", sshConfig: "RemoteCommand tmux", route: "db: me@10.0.0.8:22",
			hosts: db + "ansible_timeout=30.0 ansible_ssh_args='-o RemoteCommand=none -o StdinNull=no -o RSAAuthentication=no -o IgnoreUnknown=F* -o Foo=1'",
		},
		{name: "no ssh on this machine", hosts: db + "ansible_ssh_extra_args='-l ops -p 2'", env: []string{"PATH=/nowhere"}, route: "db: ops@10.0.0.8:2"},

		{name: "a bad port", hosts: db + "ansible_port=70000", fails: []string{"hosts:1", `"70000" is not a number`}},
		{name: "a missing key", hosts: db + "ansible_private_key_file=gone", fails: []string{"hosts:1", "cannot read the key file", "gone"}},
		{name: "a missing key, for a tunnel", hosts: db + "ansible_private_key_file=gone", ask: Request{Purpose: ForTunnel}, route: "db: me@10.0.0.8:22"},
		{name: "a misspelt option", hosts: db + "ansible_ssh_args='-o ProxyJmup=x'", fails: []string{"hosts:1", "did you mean ProxyJump?"}},
		{name: "a bad value", hosts: db + "ansible_ssh_args='-o StrictHostKeyChecking=maybe'", fails: []string{"maybe", "hosts:1"}},
		{name: "a broken ssh_config", hosts: db, sshConfig: "Prot 22", fails: []string{"ssh_config: line 1", "prot"}},
		{name: "an unquoted ProxyCommand", hosts: db + "ansible_ssh_args='-o ProxyCommand=nc %h %p'", fails: []string{"hosts:1", "quote"}},
		{name: "an unsupported option", hosts: db, sshConfig: "KnownHostsCommand /bin/true", fails: []string{"KnownHostsCommand"}},
		{name: "a forward that a task could use", hosts: db, sshConfig: "RemoteForward 80 localhost:80", fails: []string{"RemoteForward"}},
		{name: "a token without ssh", hosts: db + "ansible_ssh_pkcs11_provider=/p.so", env: []string{"PATH=/nowhere"}, fails: []string{"hosts:1", "PKCS11Provider", "OpenSSH 8.5"}},
		{name: "Windows", hosts: db + "ansible_shell_type=powershell", fails: []string{"hosts:1", "Windows"}},
	})
}

func TestTemplatesAndVaults(t *testing.T) {
	all := func(text string) files { return files{"group_vars/all.yml": text, "pw": "sesame\n"} }
	sealed := func(text string) string { return vault.Encrypt(text, "sesame", "", "") }
	inline := func(text string) string { return "!vault |\n  " + strings.ReplaceAll(sealed(text), "\n", "\n  ") }
	withPassword := []string{"ANSIBLE_VAULT_PASSWORD_FILE=pw"}
	check(t, []example{
		{
			name: "rendered as the host", hosts: "web id=7\ndb id=8", ask: Request{Name: "10.0.0.8", DelegatedBy: "web"},
			files: all("ansible_host: '10.0.0.{{ id }}'\nansible_user: '{{ inventory_hostname }}-{{ group_names[0] }}'\nansible_port: '{{ id * 100 }}'"),
			route: "db: db-ungrouped@10.0.0.8:800", from: map[string]string{"address": "group_vars/all.yml:1"},
		},
		{
			name: "another host's variables", hosts: "db ansible_host=10.0.0.8\n[gates]\ngate ip='10.1.0.{{ inventory_hostname | length }}'",
			files: all("ansible_ssh_common_args: '-J {{ hostvars[groups.gates[0]].ip }}'"), route: "db: me@10.0.0.8:22 via me@10.1.0.4:22",
		},
		{
			name: "lookups and omit", hosts: "db", env: []string{"WHO=ops"}, route: "db: ops@10.0.0.8:22",
			files: files{"files/ip": "10.0.0.8\n", "host_vars/db": `
				ansible_host: "{{ lookup('file', 'ip') }}"
				ansible_user: "{{ lookup('env', 'WHO') if lookup('pipe', 'echo $WHO') == 'ops' }}"
				ansible_port: "{{ port | default(omit) }}"`},
		},
		{name: "a weaker definition is not rendered", hosts: "db ansible_host=10.0.0.8", files: all("ansible_host: '{{ nowhere }}'"), route: "db: me@10.0.0.8:22"},
		{name: "undefined", hosts: "db", files: all("\n\nansible_host: 'a{{ x }}'"), fails: []string{`group_vars/all.yml:2: ansible_host: "x" is undefined`, "in {{ x }}"}},
		{name: "another lookup", hosts: "db", files: all("ansible_host: '{{ lookup(\"dig\", \"db\") }}'"), fails: []string{`no lookup "dig"`, "pinhop wrap"}},

		{name: "an encrypted file", hosts: "db", files: all(sealed("ansible_host: 10.0.0.8")), env: withPassword, route: "db: me@10.0.0.8:22"},
		{name: "an encrypted value", hosts: "db", files: all("ansible_host: " + inline("10.0.0.8")), env: withPassword, route: "db: me@10.0.0.8:22"},
		{name: "an encrypted inventory", hosts: sealed("db ansible_host=10.0.0.8"), files: all(""), env: withPassword, route: "db: me@10.0.0.8:22"},
		{name: "no password", hosts: "db", files: all(sealed("a: 1")), fails: []string{"group_vars/all.yml: there is no password", "--vault-password-file"}},
		{name: "a value that is not needed", hosts: "db ansible_host=10.0.0.8", files: all("other: " + inline("x")), route: "db: me@10.0.0.8:22"},
		{
			name: "a password that a tunnel does not need", hosts: "db ansible_host=10.0.0.8", files: all("ansible_password: " + inline("x")),
			ask: Request{Purpose: ForTunnel}, route: "db: me@10.0.0.8:22",
		},
		{name: "what Ansible would pass over", hosts: "all:\n  hosts: web\n  host: db", dns: []string{"db. A 10.6.6.6"}, fails: []string{`hosts:3: unknown key "host"`}},
	})
}

func TestContainers(t *testing.T) {
	const metal = "metal ansible_host=10.0.0.1 ansible_user=root\n"
	const box = metal + "db ansible_host=10.9.0.1 ansible_user=nobody container_name=c1 physical_host=metal "
	check(t, []example{
		{name: "by its host's route", hosts: box, route: "db: root in c1 on root@10.0.0.1:22"},
		{name: "as its own user", hosts: box + "container_user=app", route: "db: app in c1 on root@10.0.0.1:22"},
		{name: "physical_host_addr", hosts: box + "physical_host_addr=10.0.0.2", route: "db: root in c1 on root@10.0.0.2:22"},
		{name: "bare metal by name", hosts: "db ansible_host=10.0.0.8 container_name=db physical_host=db", route: "db: me@10.0.0.8:22"},
		{name: "bare metal by address", hosts: metal + "db ansible_host=10.0.0.8 container_name=10.0.0.8 physical_host=metal", route: "db: me@10.0.0.8:22"},
		{name: "container_name alone", hosts: "db ansible_host=10.0.0.8 container_name=nginx", route: "db: me@10.0.0.8:22"},
		{name: "by docker", hosts: box + "container_tech=docker", route: "db: root in c1 on root@10.0.0.1:22"},
		{name: "sudo that is no truth value", hosts: box + "pinhop_container_sudo=perhaps", fails: []string{"hosts:2", "perhaps"}},
		{name: "another technology", hosts: box + "container_tech=nspawn", fails: []string{"hosts:2", "nspawn"}},
		{name: "a name like an option", hosts: box + "container_name=--help", fails: []string{"would pass for an option"}},
		{name: "one in another", hosts: box + "\nmetal container_name=c0 physical_host=db", fails: []string{"itself a container"}},
		{name: "a tunnel", hosts: box, ask: Request{Purpose: ForTunnel}, fails: []string{"a tunnel cannot enter it"}},
	})
}

func TestDefaultsOfAnsibleAndDebianAreAcceptedAndListed(t *testing.T) {
	t.Parallel()
	b := example{hosts: "db ansible_host=10.0.0.8 ansible_ssh_args='-C -o ControlMaster=auto -o ControlPersist=60s'"}.bed(t)
	route, err := resolve(New(), b, Request{})
	testbed.Must(t, err)
	for _, want := range []string{"Compression (hosts:1)", "ControlPersist (hosts:1)"} {
		if !slices.Contains(route.NoEffect, want) {
			t.Errorf("%q is not in %q", want, route.NoEffect)
		}
	}
	if !slices.Equal(route.Session.Env, []string{"LANG=C.UTF-8"}) {
		t.Errorf("SendEnv gave %q", route.Session.Env)
	}
}

func TestRoutePrintsNoSecret(t *testing.T) {
	t.Parallel()
	b := example{hosts: `db ansible_password=hush1 ansible_private_key_passphrase=hush2 ansible_ssh_args='-o ProxyCommand="sshpass -p hush3 gate"'`}.bed(t)
	route, err := resolve(New(), b, Request{})
	testbed.Must(t, err)
	encoded, err := json.Marshal(route)
	testbed.Must(t, err)
	hop := route.Target
	if printed := fmt.Sprintf("%s %+v %#v %+v %s", encoded, hop.Login, hop.Login, *hop.Command, hop.Written()); strings.Contains(printed, "hush") {
		t.Errorf("a secret is in %s", printed)
	}
	if hop.Login.Password != "hush1" {
		t.Error("the password was lost")
	}
}

func TestAnEditCountsFromTheNextRequest(t *testing.T) {
	t.Parallel()
	b := example{hosts: "db", files: files{"pinhop.yaml": "hosts_files: [map]", "map": "10.0.0.1 db"}, sshConfig: "Include <dir>/conf.d/*"}.bed(t)
	r := New()
	for _, edit := range []struct{ file, text, want string }{
		{"conf.d/first", "", "me@10.0.0.1:22"},
		{"map", "10.0.0.2 db", "me@10.0.0.2:22"},
		{"conf.d/first", "Port 1", "me@10.0.0.2:1"},
		{"conf.d/second", "User new", "new@10.0.0.2:1"},
		{"hosts", "db ansible_port=2", "new@10.0.0.2:2"},
		{"host_vars/db.yml", "ansible_port: 3", "new@10.0.0.2:3"},
	} {
		b.Write(edit.file, edit.text)
		route, err := resolve(r, b, Request{})
		testbed.Must(t, err)
		if got := route.Target.String(); got != edit.want {
			t.Errorf("after an edit of %s, the route is %s, not %s", edit.file, got, edit.want)
		}
	}
}
