package config_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
)

func load(b *testbed.Bed, caller config.Caller) *config.Config {
	b.T.Helper()
	cfg, err := config.Load(caller)
	testbed.Must(b.T, err)
	return cfg
}

func equal(b *testbed.Bed, got any, want string) {
	b.T.Helper()
	if fmt.Sprint(got) != b.Text(want) {
		b.T.Errorf("got %v, not %s", got, b.Text(want))
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	b := testbed.New(t)
	b.Write("conf/map", "")
	b.Write("conf/own.yaml", `
		version: 1
		inventory: [hosts, ~/more, "a,b"]
		hosts_files: map
		domains: [.Corp.Test]
		dns: {use: never, servers: [10.0.0.53, "[fd00::53]:5353"], prefer: [172.16.2.0/24]}
		allow: [near-miss]
		idle_timeout: 90s
		max_output: 2 KiB
		max_fetch: 3MiB
		`)
	b.Setenv("PINHOP_CONFIG", "conf/own.yaml")
	cfg := load(b, b.Caller())
	equal(b, cfg.Inventories, "[{<dir>/conf/hosts conf/hosts true} {<home>/more ~/more true} { a,b true}]")
	equal(b, []int64{cfg.MaxOutput, cfg.MaxFetch}, "[2048 3145728]")
	equal(b, cfg.HostsFiles, "[{<dir>/conf/map conf/map true}]")
	equal(b, []any{cfg.Domains, cfg.DNS, cfg.Allow, cfg.IdleTimeout}, "[[corp.test] {true [10.0.0.53:53 [fd00::53]:5353] [172.16.2.0/24]} [near-miss] 1m30s]")
}

func TestBrokenConfigHasItsLineAndAHint(t *testing.T) {
	b := testbed.New(t)
	for text, says := range map[string][]string{
		"\n\ninventroy: hosts":   {"pinhop.yaml:2: unknown key", `did you mean "inventory"?`},
		"dns:\n  server: x":      {"pinhop.yaml:2", `did you mean "servers"?`},
		"dns: {use: always}":     {"pinhop.yaml:1: use", "fallback, never"},
		"dns: {servers: ns1}":    {`"ns1" is not an IP address`},
		"dns: {prefer: 10.0.0}":  {"is not a network"},
		"dns: never":             {"dns must be a map"},
		"allow: [nearmiss]":      {`did you mean "near-miss"?`},
		"max_fetch: 10G":         {"pinhop.yaml:1: max_fetch", "such as 512MiB"},
		"max_output: 0MiB":       {"is not a size"},
		"max_fetch: 9999999TiB":  {"is not a size"},
		"idle_timeout: 60":       {"with a unit"},
		"hosts_files: [gone]":    {`there is no file "gone"`},
		"domains: a.test b.test": {"is not a domain"},
		"inventory: {a: b}":      {"expected a word"},
		"version: 2":             {"upgrade pinhop"},
		"rules: [rules.yml]":     {`there is no file "rules.yml"`},
		"- a list":               {"pinhop.yaml:1", "must be a map"},
	} {
		b.Write("pinhop.yaml", text)
		_, err := config.Load(b.Caller())
		testbed.Fails(t, err, says...)
	}
	b.Write("pinhop.yaml", "")
	b.Write("ansible.cfg", "[defaults]\nremote_user deploy")
	_, err := config.Load(b.Caller())
	testbed.Fails(t, err, "ansible.cfg:2")
}

func TestEachWayToNameAnInventoryBeatsThoseBefore(t *testing.T) {
	b := testbed.New(t)
	var flags config.Caller
	for _, step := range []struct {
		do   func()
		want string
	}{
		{func() { b.Write("<home>/etc/ansible/hosts", "") }, "<home>/etc/ansible/hosts"},
		{func() { b.Write("<home>/.ansible.cfg", "[defaults]\ninventory=home") }, "<home>/home"},
		{func() { b.Write("ansible.cfg", "[defaults]\ninventory: here") }, "<dir>/here"},
		{func() { b.Setenv("ANSIBLE_INVENTORY", "env") }, "<dir>/env"},
		{func() { b.Write("<home>/.config/pinhop/pinhop.yaml", "inventory: own") }, "<home>/.config/pinhop/own"},
		{func() { b.Write("pinhop.yaml", "inventory: project") }, "<dir>/project"},
		{func() { b.Write("a.yaml", "inventory: a"); b.Setenv("PINHOP_CONFIG", "a.yaml") }, "<dir>/a"},
		{func() { b.Write("b.yaml", "inventory: b"); flags.ConfigFile = "b.yaml" }, "<dir>/b"},
		{func() { flags.Inventories = []string{"flag"} }, "<dir>/flag"},
	} {
		step.do()
		flags.Dir, flags.Env = b.Dir, b.Env
		equal(b, load(b, flags).Inventories[0].Path, step.want)
	}
}

func TestAnsibleSettings(t *testing.T) {
	b := testbed.New(t)
	b.Write("ansible.cfg", `
		# a comment
		[defaults]
		Remote_User = file ; a comment
		private_key_file = keys/id
		timeout = 1
		[ssh_connection]
		timeout = 2
		ssh_args = -C
		  -o Port=1
		`)
	b.Setenv("ANSIBLE_REMOTE_USER", "env")
	equal(b, load(b, b.Caller()).Ansible.Settings(), "[{ansible_user env $ANSIBLE_REMOTE_USER true} "+
		"{ansible_private_key_file <dir>/keys/id ansible.cfg:4 true} {ansible_timeout 2 ansible.cfg:7 true} "+
		"{ansible_ssh_args -C\n-o Port=1 ansible.cfg:8 true}]")

	testbed.Must(t, os.Chmod(b.Dir, 0o777)) // where Ansible passes over the file
	equal(b, len(load(b, b.Caller()).Ansible.Settings()), "1")
}

func TestWaryCallerTrustsOnlyWhatItDidNotFindThroughItsFolder(t *testing.T) {
	b := testbed.New(t)
	b.Write("ansible.cfg", "[defaults]\ninventory=/absolute/hosts\n[ssh_connection]\nssh_args=-F trap")
	caller := b.Caller()
	caller.Wary = true
	cfg := load(b, caller)
	equal(b, []bool{cfg.Inventories[0].Trusted, cfg.Ansible.Settings()[0].Trusted}, "[false false]")

	caller.Inventories = []string{"~/fleet/hosts"}
	cfg = load(b, caller)
	equal(b, []any{cfg.Inventories[0].Trusted, cfg.Caller.Dir, cfg.Ansible.Settings()}, "[true <home>/fleet []]")
}

func TestProjectOfARelativePath(t *testing.T) {
	b := testbed.New(t)
	b.Write("site/ansible.cfg", "")
	equal(b, b.Caller().Project("site/stage/hosts"), "<dir>/site")
	equal(b, config.Caller{}.Project("hosts"), ".") // as after Self has failed
}

func TestLastingEnvHasOnlyTheValuesThatCount(t *testing.T) {
	env := []string{"PROFILE=test", "TERM=xterm", "HOME=/home/me", "PROFILE=live"}
	if got := fmt.Sprint(config.Caller{Env: env}.LastingEnv()); got != "[HOME=/home/me PROFILE=live]" {
		t.Errorf("got %s", got)
	}
}
