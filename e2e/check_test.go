package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/check"
	"github.com/pinhop/pinhop/internal/testbed"
)

func checked(b *bed, args ...string) (report check.Report) {
	b.T.Helper()
	done := b.Run(append([]string{"pinhop", "check", "-i", "hosts", "--json"}, args...)...)
	testbed.Must(b.T, json.Unmarshal([]byte(done.Stdout), &report))
	if done.Status != min(report.Errors, 1) {
		b.T.Errorf("%d errors gave the status %d", report.Errors, done.Status)
	}
	return report
}

func wantFindings(b *bed, report check.Report, want ...string) {
	b.T.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Kind, " ", strings.Join(f.Hosts, ","))))
	}
	if !slices.Equal(got, want) {
		b.T.Errorf("the findings are %q, not %q", got, want)
	}
}

// The run is the oracle for the plan: whatever is listed as certain happens, and nothing happens that is not listed.
func TestPlanAgreesWithTheRun(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("web1", "web2", "lb1", "lb2", "new")
	b.Write("hosts", "[web]\nweb1 ansible_host=<web1> peer=lb1\nweb2 ansible_host=<web2> peer=lb2\n[lb]\nlb1 ansible_host=<lb1>\nlb2 ansible_host=<lb2>")
	b.Write("roles/r/tasks/main.yml", "- {include_tasks: each.yml, loop: '{{ groups.lb }}', loop_control: {loop_var: one}}")
	b.Write("roles/r/tasks/each.yml", "- {name: role, raw: 'true', delegate_to: '{{ one }}', when: one != peer}")
	b.Write("more.yml", "far: lb2")
	b.Write("again.yml", "- {raw: 'true', register: tried}\n- {include_tasks: again.yml, when: tried.rc != 0}")
	b.Playbook(`
		- hosts: web
		  gather_facts: true
		  roles: [r]
		  tasks:
		    - {raw: printf lb1, register: found}
		    - set_fact: {near: "{{ peer }}", told: "{{ found.stdout }}"}
		    - {set_fact: {perhaps: lb2}, when: found.rc == 0}
		    - include_vars: more.yml
		    - include_tasks: again.yml
		    - {name: fact, raw: 'true', delegate_to: "{{ near }}", notify: handler, changed_when: true}
		    - {name: once, raw: 'true', delegate_to: "{{ far }}", run_once: true}
		    - {name: result, raw: 'true', delegate_to: "{{ told | default('lb2') }}"}
		    - {name: conditional, raw: 'true', delegate_to: "{{ perhaps }}"}
		    - {name: gathered, raw: 'true', delegate_to: "{{ 'lb1' if ansible_system is defined else 'lb2' }}"}
		    - {name: chance, raw: 'true', delegate_to: "{{ groups.lb | random }}"}
		    - {name: program, raw: 'true', delegate_to: "{{ lookup('pipe', 'touch piped; echo lb1', errors='ignore') }}"}
		    - {name: maybe, raw: 'true', delegate_to: lb1, when: found.rc == 1}
		    - {name: guarded, raw: 'true', delegate_to: "{{ nobody | default('') }}", when: found.rc == 0 and nobody is defined}
		    - {name: tagged, raw: 'true', delegate_to: lb1, tags: never}
		    - add_host: {name: added, groups: late, ansible_host: <new>}
		    - {meta: end_host, when: inventory_hostname == 'web2'}
		    - {name: last, raw: 'true', delegate_to: added}
		  handlers:
		    - {name: handler, raw: 'true', delegate_to: lb2}
		    - {name: idle, raw: 'true', delegate_to: lb1}
		- hosts: late
		  tasks:
		    - {name: late, raw: 'true', delegate_to: <lb1>}
		`)
	report := checked(b, "site.yml")
	wantFindings(b, report)
	if _, err := os.Stat(b.Path("piped")); err == nil || len(logged(b)) > 0 {
		t.Error("the check has run something")
	}
	var certain, possible, unknown []string
	for _, step := range report.Plan {
		for _, reach := range step.Reaches {
			for _, host := range reach.For {
				switch {
				case reach.Route == nil:
					unknown = append(unknown, step.Task)
				case reach.DependsOn == "":
					certain = append(certain, fmt.Sprintln(step.Task, host, reach.Route.Address))
				default:
					possible = append(possible, fmt.Sprintln(step.Task, host, reach.Route.Address))
				}
			}
		}
	}
	if unknown = slices.Compact(unknown); !slices.Equal(unknown, []string{"result", "conditional", "gathered", "chance", "program"}) || len(possible) != 3 {
		t.Errorf("unknown are %q, and possible %q", unknown, possible)
	}

	b.Play().Succeeds()
	var went []string
	for _, e := range logged(b) {
		if line := fmt.Sprintln(e.Task, e.DelegatedBy, e.Address); e.DelegatedBy != "" && !slices.Contains(unknown, e.Task) && !slices.Contains(possible, line) {
			went = append(went, line)
		}
	}
	slices.Sort(went)
	if slices.Sort(certain); !slices.Equal(slices.Compact(went), certain) || len(certain) != 7 {
		t.Errorf("the plan had %q, and the run %q", certain, went)
	}
}

func TestCheckDoesNotGuessAtHostsThatARunAdds(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Write("hosts", "web ansible_host=192.0.2.1")
	b.Write("group_vars/made.yml", "a: 1")
	b.Playbook(`
		- hosts: web
		  tasks:
		    - {raw: create, register: made}
		    - add_host: {name: known, ansible_host: "{{ made.stdout }}"}
		    - {name: address, ping: , delegate_to: known}
		    - add_host: {name: "{{ made.stdout }}", groups: made}
		    - {name: group, ping: , delegate_to: "{{ groups.made[0] }}"}
		    - {name: name, ping: , delegate_to: fresh}
		    - include_tasks: "{{ ansible_os_family }}.yml"
		- hosts: made
		`)
	b.Run("pinhop", "check", "-i", "hosts", "site.yml").Succeeds("web -> known  unknown: only a run can tell the result made\n",
		"the hosts of the group made", "whether it comes from add_host at site.yml:6", "the fact os_family", `the hosts of "made"`, "5 unknown: no findings")
}

func TestCheckFindsWhatIsWrong(t *testing.T) {
	b := testbed.WithPlay(t)
	dns := b.DNS("db. A 192.0.2.99", "outside. A 192.0.2.50", "web. A 192.0.2.1")
	const sound = "web ansible_host=192.0.2.1\n"
	for _, c := range []struct {
		hosts, task string
		want        []string
	}{
		{"", "{ping: , delegate_to: localhost}", nil},
		{"a ansible_host=192.0.2.1 ansible_user=other ansible_users=[1] ansible_su_user=x", "ping:", nil},
		{"", "{ping: , delegate_to: ''}", []string{"error empty-delegate web"}},
		{"", "{ping: , delegate_to: WEB.corp}", []string{"error near-miss web"}},
		{"", "{ping: , delegate_to: outside}", []string{"warning outside-delegate web"}},
		{"", "{ping: , delegate_to: nowhere}", []string{"warning unresolved web"}},
		{"", "{ping: , delegate_to: '{{ typo }}'}", []string{"warning undefined web"}},
		{"", "include_tasks: missing.yml", []string{"error playbook web"}},
		{"", "{ping: , wen: 1}", []string{"error input"}},
		{"a ansible_host=192.0.2.2 ansible_private_key_file=lost", "{ping: , delegate_to: a}", []string{"error route web"}},
		{"db ansible_host=192.0.2.2", "ping:", []string{"warning dns db"}},
		{"a ansible_host=192.0.2.1", "ping:", []string{"warning same-route web,a"}},
		{"a ansible_host=192.0.2.1 ansible_ssh_common_args='-J 192.0.2.9'", "ping:", []string{"warning control-path web,a"}},
		{"a ansible_host=192.0.2.1 ansible_ssh_common_args='-J 192.0.2.9' ansible_control_path=/tmp/a", "ping:", nil},
		{"a ansible_host=192.0.2.1 ansible_port=23\n[all:vars]\nansible_control_path=/tmp/%%h", "ping:", []string{"warning control-path web,a"}},
		{"a[1:2] ansible_hots=192.0.2.2", "ping:", []string{"warning misspelt a1,a2"}},
		{"[all:vars]\nansible_user=a\nansible_ssh_user=b\nansible_port=22\nansible_ssh_port={{ 22 }}", "ping:", []string{"warning spellings web"}},
	} {
		b.Write("pinhop.yaml", "dns: {servers: ['"+dns.Place+"']}")
		b.Write("hosts", sound+c.hosts)
		b.Playbook("- hosts: web\n  tasks:\n    - " + c.task)
		wantFindings(b, checked(b, "site.yml"), c.want...)
	}

	b.Write("hosts", sound)
	for _, name := range []string{"host_vars/wbe.yml", "host_vars/web/a.yml", "host_vars/web.yml", "host_vars/localhost", "group_vars/all.yml", "group_vars/README.md"} {
		b.Write(name, "a: 1")
	}
	b.Run("pinhop", "check", "-i", "hosts").Succeeds("host_vars/wbe.yml matches no host\nhint: did you mean \"web\"?", "host_vars/web.yml is hidden by web", "0 errors, 2 warnings")
	b.Run("pinhop", "check", "-i", "hosts", "--strict").Fails("2 warnings")
	for _, hosts := range []string{"web", "none"} {
		b.Playbook("- hosts: " + hosts)
		b.Run("pinhop", "check", "-i", "hosts", "site.yml").Succeeds("0 errors, 2 warnings")
	}
	b.Write("pinhop.yaml", "check: {ignore: [unused-vars]}")
	b.Run("pinhop", "check", "-i", "hosts", "--strict").Succeeds("no findings")
}

func TestCheckSumsUpAFleetAndDrawsIt(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Write("pinhop.yaml", "dns: {use: never}")
	b.Write("hosts", `
		gate ansible_host=192.0.2.1
		[web]
		10.1.0.[1:40]
		[db]
		db ansible_host=10.2.0.1 ansible_password=hunter2
		[far:children]
		web
		db
		[far:vars]
		ansible_ssh_common_args=-J gate
		[all:vars]
		ansible_user=ops
		ansible_port=22`)
	b.Playbook("- hosts: web\n  tasks:\n    - {ping: , delegate_to: db}\n- hosts: db\n  tasks:\n    - {ping: , delegate_to: '{{ item }}', loop: '{{ groups.web }}'}")
	done := b.Run("pinhop", "check", "-i", "hosts", "site.yml").Hides("hunter2", "10.1.0.17")
	done.Succeeds("web (40 hosts) -> db  ops@10.2.0.1:22 (key ", ", password) via ", "@192.0.2.1:", "db -> web (40 hosts)  ops@*:22")
	b.Run("pinhop", "check", "-i", "hosts", "site.yml", "-v").Succeeds("db -> 10.1.0.17  ops@10.1.0.17:22")
	b.Run("pinhop", "check", "-i", "hosts", "--graph").Succeeds("this machine\n├─ gate  ops@192.0.2.1:22", "\n└─ gate  ", "\n   ├─ web (40 hosts)  ops@*:22", "\n   └─ db  ")
}

func TestCheckConnects(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("bastion", "web", "db")
	b.Start(host{Name: "locked", Key: "other"})
	b.Write("pinhop.yaml", "rules: [rules.yml]")
	b.Write("rules.yml", "owns_address: [{variable: node}]")
	b.Write("hosts", `
		web ansible_host=<web> node=localhost
		db ansible_host="{{ lookup('pipe', 'echo <db>') }}" node=192.0.2.77
		twin ansible_host=<web> ansible_ssh_common_args="-J <bastion>" ansible_control_path=/tmp/twin
		far[1:2] ansible_ssh_common_args="-J <locked>" node=192.0.2.77`)
	wantFindings(b, checked(b))
	wantLogins(t, b.Host("web"), 0)
	report := checked(b, "--connect")
	wantFindings(b, report, "warning same-machine web,twin", "error connect far1,far2", "error owns_address db")
	b.Run("pinhop", "check", "-i", "hosts", "--connect", "-l", "far1").Fails(b.Text("<locked>"), "login", "tried 1 of 1")
	b.Run("pinhop", "check", "-i", "hosts", "--connect", "-l", "web").Succeeds("1 login tried: no findings")
}
