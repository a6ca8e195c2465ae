package e2e_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestPlainAnsibleInAnEmptyHomeIsWrappedAndPinned(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Hosts("web", "db")
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]\npins: pinhop.pins")
		b.Write("hosts.map", "<web> web\n<db> db")
		b.Write("hosts", "web\ndb")
		b.Playbook(`
			- hosts: all
			  tasks:
			    - raw: echo "{{ inventory_hostname }}" >> "$HOME/marks"
			`)
		var variables map[string]string
		printed := b.Run("-u", "PINHOP_STATE_DIR", "pinhop", "wrap", "--print-env", "--json", "--plugins", "<home>/it's here").Succeeds()
		testbed.Must(t, json.Unmarshal([]byte(printed.Stdout), &variables))

		// Each job is like a new container: it has no daemon, and nothing in its home or its runtime folder.
		job := func(home string) testbed.Outcome {
			b.Run("pinhop", "stop").Succeeds()
			testbed.Must(t, os.RemoveAll(b.Caller().Getenv("PINHOP_RUNTIME_DIR")))
			testbed.Must(t, os.Mkdir(b.Path("<hosts>/"+home), 0o700))
			line := []string{"-u", "PINHOP_STATE_DIR", "HOME=<hosts>/" + home, "ANSIBLE_HOST_KEY_CHECKING=false"}
			for name, text := range variables {
				line = append(line, name+"="+text)
			}
			return b.Run(append(line, "ansible-playbook", "-i", "hosts", "site.yml")...)
		}
		first := job("first").Succeeds("2 tasks on 2 hosts", "pinhop.pins has new pins")
		b.Write("hosts.map", "<web> web db")
		second := job("second").Fails(`swapped-key: "db"`).Hides("new pins")
		b.Holds(marks{"web": "web, web", "db": "db"})
		_, run, _ := strings.Cut(first.Stderr, "pinhop: run ")
		second.Hides(run[:10])
	})
}

func TestPrintedEnvironmentSuitsAShellAndPinhopItself(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]")
		b.Write("hosts.map", "<web> web")
		b.Write("hosts", "web")
		b.Playbook("- hosts: web\n  tasks:\n    - mark: play")
		b.Script("job", `
			set -e
			eval "$(pinhop wrap --print-env)"
			ansible web -i hosts -m raw -a 'echo ad hoc >> "$HOME/marks"'
			pinhop play -i hosts site.yml
			PINHOP_WRAP={ ansible web -i hosts -m raw -a 'echo damaged >> "$HOME/marks"'`)
		b.Run("./job").Fails("PINHOP_WRAP is missing or damaged")
		b.Holds(marks{"web": "ad hoc, play"})
	})
}
