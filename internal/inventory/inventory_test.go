package inventory_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/vault"
)

// The comparisons with ansible-inventory are in e2e.

func open(b *testbed.Bed, name string, options inventory.Options) (*inventory.View, error) {
	caller := b.Caller()
	caller.Inventories = []string{name}
	cfg, err := config.Load(caller)
	testbed.Must(b.T, err)
	view, err := inventory.NewReader().Open(b.T.Context(), cfg, options)
	if err != nil {
		return nil, err
	}
	return view, view.Doubt()
}

func load(b *testbed.Bed, name string) (*inventory.View, error) {
	return open(b, name, inventory.Options{})
}

func TestEveryDefinitionKeepsItsLine(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("hosts", "[db]\ndb1 v=1\n[db:vars]\nv=2")
	b.Write("group_vars/db.yml", "w: 1\nv: 3")
	inv, err := load(b, "hosts")
	testbed.Must(t, err)
	var places []value.Pos
	layers, err := inv.Layers("db1")
	testbed.Must(t, err)
	for _, layer := range layers {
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
		{"hosts", "[a]\nweb[1:999999]" + strings.Repeat(" a=1", 40), "hosts:2: the inventory's lines so far stand for more than"},
		{"hosts", "[a]\n" + strings.Repeat("a", 5000) + "[1:999999]", "longer than 255 bytes"},
		{"hosts.yml", "all:\n  host:\n    a:", `hosts.yml:2: unknown key "host"`},
		{"hosts.yml", "all:\n  hosts:\n    - a", `hosts.yml:2: "hosts" must hold a map`},
		{"hosts.yml", "all:\n  vars: x: hush", "hosts.yml:2: this is not valid YAML"},
		{"hosts.yml", "$ANSIBLE_VAULT;1.1;AES256\n00", "hosts.yml: the vault is damaged"},
		{"hosts.py", "#!/usr/bin/python3\nimport json", "not executable"},
	} {
		b.Write(c.file, c.text)
		_, err := load(b, c.file)
		if testbed.Fails(t, err, c.says); strings.Contains(err.Error(), "hush") {
			t.Errorf("the error quotes a secret: %v", err)
		}
	}
	b.Run("sh", "-ec", "mkdir circle; ln -s . circle/a; ln -s . circle/b").Succeeds()
	_, err := load(b, "circle")
	testbed.Fails(t, err, "nested more than 32 deep")
	_, err = load(b, "missing")
	testbed.Fails(t, err, "missing: cannot read the inventory")
}

func TestRenderingKnowsItsSecrets(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("pw", "sesame")
	b.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "pw")
	b.Write("hosts", `db plain=1 conf="{'dbPassword': 'hush'}"`)
	b.Write("group_vars/all.yml", vault.Encrypt("sealed: hush\nodd: '{{ hush( }}'", "sesame", "", ""))
	view, err := load(b, "hosts")
	testbed.Must(t, err)
	for expression, want := range map[string]bool{
		"plain": false, "lookup('env', 'HOME', default=undef())": false, "lookup('env', 'NONE', default=undef()) | default(1)": false,
		"sealed": true, "conf | to_json": true, "odd": true, "{}[sealed]": true, "lookup('file', sealed)": true,
	} {
		_, secret, err := view.Render("db", value.Entry{Key: "x", Value: "{{ " + expression + " }}"})
		if secret != want || err != nil && (!want || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: secret is %v, with %v", expression, secret, err)
		}
	}
	for _, endless := range []string{"'file', '/dev/zero'", "'pipe', 'yes'"} {
		_, _, err := view.Render("db", value.Entry{Value: "{{ lookup(" + endless + ") }}"})
		testbed.Fails(t, err, "256 MiB")
	}
}

func TestUnsupportedSettingsAndVarsPluginsAreRefusedByName(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("hosts", "db")
	b.Write("ansible.cfg", "[defaults]\nvars_plugins_enabled = host_group_vars, community.sops.sops")
	_, err := load(b, "hosts")
	testbed.Fails(t, err, "ansible.cfg:2", "community.sops.sops")
	b.Write("ansible.cfg", "")
	b.Write("vars_plugins/own.py", "")
	_, err = load(b, "hosts")
	testbed.Fails(t, err, "vars_plugins: pinhop cannot run vars plugins")
}

func TestScriptRunsAgainOnlyWhenItsOutputMayDiffer(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Script("cloud", `echo >> runs; echo "{\"all\": [\"db-$PROFILE\"], \"_meta\": {\"hostvars\": {}}}"`)
	var options inventory.Options
	for i, step := range []struct {
		do   func()
		host string
		runs int
	}{
		{func() { b.Setenv("PROFILE", "a") }, "db-a", 1},
		{func() { b.Setenv("OLDPWD", "/") }, "db-a", 1},
		{func() { b.Setenv("PROFILE", "b") }, "db-b", 2},
		{func() { options.Fresh = true }, "db-b", 3},
		{func() { options.Fresh = false }, "db-b", 3},
		{func() { b.Script("cloud", strings.Replace(b.Read("cloud"), "db-", "web-", 1)) }, "web-b", 4},
		{func() { b.Write("pinhop.yaml", "inventory_cache: 0s") }, "web-b", 5},
	} {
		step.do()
		view, err := open(b, "cloud", options)
		testbed.Must(t, err)
		if runs := len(b.Read("runs")); !view.Has(step.host) || runs != step.runs {
			t.Errorf("step %d: the hosts are %q, after %d runs", i, view.Names(), runs)
		}
	}
	for script, says := range map[string]string{
		"echo no credentials >&2; exit 1": "no credentials", "echo oops": "not valid JSON", `echo '{"web": {"hosts": "a"}}'`: `the group "web"`,
	} {
		b.Script("cloud", script)
		_, err := load(b, "cloud")
		testbed.Fails(t, err, "cloud", says)
	}
}

const patternHosts = "solo\n[web]\nweb[1:4]\n[db]\ndb.test\nweb2\nfd00::1\n[site:children]\ndb\nweb"

// reads checks that any text is read, or refused with its place.
func reads(b *testbed.Bed, text string) error {
	b.Write("hosts", text)
	view, err := open(b, "hosts", inventory.Options{Passive: true})
	if err != nil && !strings.HasPrefix(err.Error(), "hosts") {
		return fmt.Errorf("the error has no place: %w", err)
	}
	if view != nil && len(view.Group("all").Members()) != len(view.Names()) {
		return fmt.Errorf("the group all has %q of %q", view.Group("all").Members(), view.Names())
	}
	return nil
}

// selects checks that any pattern names hosts of the inventory, once each, or is refused.
func selects(view *inventory.View, pattern string) error {
	hosts, _, _ := view.Select(pattern)
	seen := map[string]bool{}
	for _, name := range hosts {
		if seen[name] || !view.Has(name) && !inventory.IsLocalhost(name) {
			return fmt.Errorf("%q names %q", pattern, hosts)
		}
		seen[name] = true
	}
	return nil
}

func TestAnyInventoryAndPattern(t *testing.T) {
	testbed.Must(t, flag.Set("rapid.seed", "1"))
	b := testbed.New(t)
	b.Write("fixed", patternHosts)
	view, err := load(b, "fixed")
	testbed.Must(t, err)
	texts := rapid.SliceOfN(rapid.Map(rapid.SliceOf(rapid.SampledFrom(
		strings.Split("web|db|all|1|-|:|,|[|]|[1:3]|[a]\n|[a:children]\n|[a:vars]\n|\n|\n| |=|'|#|!|&|~|*|(", "|"))),
		func(parts []string) string { return strings.Join(parts, "") }), 10, 10)
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range texts.Draw(t, "texts") {
			if err := errors.Join(reads(b, text), selects(view, text)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzINI(f *testing.F) {
	f.Add(patternHosts + "\n[web:vars]\na = [1, {'b': None}]\n[db]\ndb[a:c]:22 x='y z'")
	b := testbed.New(f)
	f.Fuzz(func(t *testing.T, text string) {
		own := *b
		own.T = t
		testbed.Must(t, reads(&own, text))
	})
}

func FuzzPattern(f *testing.F) {
	f.Add("site[0:2]:&web*:!~db\\d")
	b := testbed.New(f)
	b.Write("hosts", patternHosts)
	view, err := load(b, "hosts")
	testbed.Must(f, err)
	f.Fuzz(func(t *testing.T, pattern string) {
		testbed.Must(t, selects(view, strings.ReplaceAll(pattern, "@", "")))
	})
}
