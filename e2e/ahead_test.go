package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// held is a task that lasts until the test writes the file "go", and then succeeds if that says "on".
const held = `{shell: "until [ -s <dir>/go ]; do sleep 0.02; done; grep -q on <dir>/go"}`

func TestPlayLogsInAheadOnlyWhereItIsCertainToGo(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("bastion", "web1", "web2", "lb", "doubtful")
	b.Write("hosts", "[web]\nweb1 ansible_host=<web1>\nweb2 ansible_host=<web2>\nweb3 ansible_host=<doubtful>\n"+
		"[lbs]\nlb ansible_host=<lb>\n[rest]\ndoubtful ansible_host=<doubtful>\n[all:vars]\nansible_ssh_common_args=-J <bastion>")
	b.Write("more.yml", "- {ping: , delegate_to: doubtful}")
	for _, c := range []struct {
		tasks  []string
		logins int // to web2, the next batch
	}{
		{[]string{
			"{ping: , delegate_to: doubtful, when: true}", "{ping: , delegate_to: doubtful, tags: never}",
			"{block: [ping: ], rescue: [{ping: , delegate_to: doubtful}]}", "{ping: , notify: later}",
		}, 1},
		{[]string{"{wait_for: {timeout: 0}}", "{ping: , delegate_to: doubtful}"}, 0},
		{[]string{"{include_tasks: more.yml}"}, 0},
		{[]string{`{ping: , delegate_to: "{{ lookup('pipe', 'echo ran > <dir>/early; echo doubtful') }}"}`}, 0},
		{[]string{"{ping: , register: said}", `{ping: , delegate_to: "{{ said.ping | default('doubtful') }}"}`}, 0},
	} {
		lb, web2 := b.Host("lb").Logins(), b.Host("web2").Logins()
		b.Write("go", "")
		b.Playbook(fmt.Sprintf(`[{hosts: web, serial: 1, handlers: [{name: later, ping: , delegate_to: doubtful}], tasks: [%s, `+
			`{shell: echo early >> ~/marks, delegate_to: "{{ item }}", loop: "{{ groups.lbs }}"}, %s]}]`, held, strings.Join(c.tasks, ", ")))
		before := entered(b)
		wait := b.Launch(b.Command(b.PlayLine()...))
		testbed.Await(t, "the logins", func() bool { return entered(b) >= before+2+c.logins })
		b.Write("go", "stop")
		wait().Fails("1 task on 1 host", "0 refusals")
		if got := []int{b.Host("lb").Logins() - lb, b.Host("web2").Logins() - web2, b.Host("doubtful").Logins()}; !slices.Equal(got, []int{1, c.logins, 0}) {
			t.Errorf("with %s, lb, web2 and doubtful had %v logins", c.tasks, got)
		}
		b.Run("pinhop", "stop").Succeeds()
	}
	if b.Holds(marks{}); b.Read("early") != "" {
		t.Error("a lookup ran ahead of its task")
	}
	agreesWithServers(b, logged(b), "bastion", "web1", "web2", "lb")
}

func TestPlayLogsInAheadForNoTaskThatItsFlagsLeaveOut(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("web", "lb", "passed")
	b.Write("hosts", "web ansible_host=<web>\nlb ansible_host=<lb>\npassed ansible_host=<passed>")
	b.Playbook(`[{hosts: web, tasks: [{ping: , delegate_to: "{{ item }}", loop: [web, passed]}, {<<: ` + held + `, name: start, check_mode: false}, ` +
		`{ping: , delegate_to: "{{ item }}", loop: [web, lb]}]}]`)
	for _, c := range []struct {
		flags  []string
		logins int // to lb
	}{{[]string{"--start-at-task=start", "--check"}, 0}, {[]string{"--start-at-task=start"}, 1}} {
		b.Write("go", "")
		before := entered(b)
		wait := b.Launch(b.Command(b.PlayLine(c.flags...)...))
		testbed.Await(t, "the logins", func() bool { return entered(b) >= before+1+c.logins })
		b.Write("go", "stop")
		wait().Fails("1 task on 1 host")
		b.Run("pinhop", "stop").Succeeds()
		wantLogins(t, b.Host("lb"), c.logins)
		wantLogins(t, b.Host("passed"), 0)
	}
}

func TestLoginAheadThatFailsOrDiesCostsTheTaskNothing(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("web", "down", "rebooted")
	b.Write("hosts", "web ansible_host=<web>\ndown ansible_host=<down>\nrebooted ansible_host=<rebooted>")
	b.Host("down").PowerOff()
	b.Playbook(`[{hosts: web, tasks: [` + held + `, {shell: echo here >> ~/marks, delegate_to: "{{ item }}", loop: [down, rebooted]}]}]`)
	wait := b.Launch(b.Command(b.PlayLine()...))
	testbed.Await(t, "the login", func() bool { return entered(b) == 2 })
	b.Host("rebooted").Cut()
	b.Host("down").PowerOn()
	b.Write("go", "on")
	wait().Succeeds("4 logins, 0 refusals").Hides("WARNING")
	b.Holds(marks{"down": "here", "rebooted": "here"})
}

func TestNativeTaskTakesOneRoundTripAndTwoForAChange(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("web")
	b.Script("counting", `[ $# = 0 ] || exec /bin/sh "$@"; tee -a <dir>/requests | /bin/sh`)
	b.Write("hosts", "web ansible_host=<web> ansible_shell_executable=<dir>/counting")
	b.Write("conf.j2", "{{ inventory_hostname }}")
	var tasks, want []string
	for _, task := range []string{
		"file: {path: ~/dir, state: directory, mode: '0750'}", "copy: {content: new, dest: ~/dir/copy, mode: '0640'}",
		"template: {src: conf.j2, dest: ~/dir/conf}", "lineinfile: {path: ~/dir/conf, line: more}",
	} {
		tasks, want = append(tasks, task, task), append(want, "2", "1")
	}
	tasks, want = append(tasks, "stat: {path: ~/dir}", "command: id"), append(want, "1", "1")
	const between = "}, {command: echo BETWEEN"
	b.Playbook("[{hosts: web, tasks: [{" + strings.Join(tasks, between+"}, {") + between + "}]}]")
	b.Play().Succeeds()
	testbed.Await(t, "the last request", func() bool { return strings.Count(b.Read("requests"), "BETWEEN") == len(tasks) })
	for i, sent := range strings.Split(b.Read("requests"), "BETWEEN")[:len(tasks)] {
		if got := fmt.Sprint(strings.Count(sent, ` done"; `) - min(i, 1)); got != want[i] { // less the end of the echo before
			t.Errorf("task %d, %s, took %s round trips", i, tasks[i], got)
		}
	}
}

// entered counts the ledger's entries without starting a process.
func entered(b *bed) int { return strings.Count(b.Read("<dir>/../state/ledger"), `"door"`) }
