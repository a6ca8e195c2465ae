package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// profile is how 2.19 and later label their JSON.
var profile = regexp.MustCompile(`,\s+"profile": "inventory_legacy"`)

// agree runs pinhop and ansible-inventory with the same settings and flags, and compares every
// byte. YAML is compared as data, since Ansible writes a value that hosts share as an alias.
// Files stands for all that the bed holds, and is "" if that differs from run to run.
func agree(t *testing.T, b *bed, files, line string) {
	t.Helper()
	words := strings.Fields(line)
	flags := slices.Index(words, "-i")
	list := func(command ...string) string {
		text := b.Run(slices.Concat(words[:flags], command, words[flags:])...).Succeeds().Stdout
		if !slices.Contains(words, "--yaml") {
			return text
		}
		data, err := value.ParseYAML(text, "output", nil)
		testbed.Must(t, err)
		return string(value.JSON{Lines: true}.Append(nil, data))
	}
	ours := list("pinhop", "inventory")
	theirs := agreed().ofAnsible(b, line, files, ours, func() string { return profile.ReplaceAllString(list("ansible-inventory"), "") })
	theirLines := strings.Split(theirs, "\n")
	for i, got := range append(strings.Split(ours, "\n"), "the end") {
		if want := append(theirLines, "the end")[i]; got != want {
			t.Errorf("%s: line %d is %q, not %q", line, i+1, got, want)
			return
		}
	}
}

// Each archive starts with the command lines to compare on its files. On those marked "new:",
// ansible-core 2.14 differs from 2.20.
func TestInventoryAgreesWithAnsible(t *testing.T) {
	paths, err := filepath.Glob("testdata/inventories/*.txtar")
	testbed.Must(t, err)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		testbed.Must(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) {
			testbed.EachAnsible(t, func(t *testing.T, b *bed) {
				for _, file := range archive.Files {
					if strings.HasSuffix(file.Name, ".sh") {
						b.Script(file.Name, string(file.Data))
					} else {
						b.Write(file.Name, string(file.Data))
					}
				}
				old := b.AnsibleVersion() == "2.14"
				for line := range strings.Lines(string(archive.Comment)) {
					if line, onlyNew := strings.CutPrefix(strings.TrimSpace(line), "new: "); !onlyNew || !old {
						agree(t, b, string(txtar.Format(archive)), line)
					}
				}
			})
		})
	}
}

func TestVaultsAndMarksAgreeWithAnsible(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Write("pw", "sesame")
		b.Write("hosts", "db line=1")
		b.Write("group_vars/all.yml", "file: secret")
		b.Run("ansible-vault", "encrypt", "--vault-id", "prod@pw", "hosts", "group_vars/all.yml").Succeeds()
		sealed := b.Run("ansible-vault", "encrypt_string", "--vault-id", "pw", "--name", "value", "secret").Succeeds().Stdout
		b.Write("host_vars/db.yml", "raw: !unsafe '{{ a }}'\n"+sealed)
		agree(t, b, "", "-i hosts --list --vault-password-file pw")
	})
}

func TestPatternsAgreeWithAnsible(t *testing.T) {
	patterns := strings.Fields(`all * ungrouped site web:db web,db db:web site:&web site:!web !web &db !web:site web[0] web[-1] web[1:2] web[2:]
		site[1] all[0:1] web[9:] web* w?b1 *.test db.* web[2-3] w*[13]* web[!1]* ~web[12] ~(web|db)\d ~eb fd00::1 fd00::1,solo solo:nobody localhost
		web:&db:!web2 same same* sit*:!same`)
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Write("hosts", "solo\nsame\n[web]\nweb[1:4]\n[db]\ndb.test\nweb2\nfd00::1\n[same]\nweb4\n[site]\nown\n[site:children]\ndb\nweb")
		caller := b.Caller()
		caller.Inventories = []string{"hosts"}
		cfg, err := config.Load(caller)
		testbed.Must(t, err)
		view, err := inventory.NewReader().Open(t.Context(), cfg, inventory.Options{})
		testbed.Must(t, err)

		for _, pattern := range patterns {
			b.Write("site.yml", b.Read("site.yml")+fmt.Sprintf(
				"- {name: play, hosts: '%s', run_once: true, tasks: [debug: {msg: 'hosts: {{ ansible_play_hosts_all | join(\" \") }}'}]}\n", pattern))
		}
		plays := strings.Split(b.Run("ansible-playbook", "-i", "hosts", "site.yml").Succeeds().Stdout, "PLAY [play]")[1:]
		for i, pattern := range patterns {
			_, want, _ := strings.Cut(plays[i], `"hosts: `)
			want, _, _ = strings.Cut(want, `"`)
			if hosts, _, err := view.Select(pattern); strings.Join(hosts, " ") != want || err != nil {
				t.Errorf("%s gives %q, %v; want %s", pattern, hosts, err, want)
			}
		}
	})
}
