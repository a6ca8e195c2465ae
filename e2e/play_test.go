package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestPlayKeepsOneShellAndEndsItWithTheRun(t *testing.T) {
	b := testbed.WithPlay(t)
	db := b.Start(host{Name: "db", Config: "LogLevel VERBOSE"})
	b.Write("hosts", "web1\nweb2\ndb ansible_host=<db>")
	b.Playbook(`
		- hosts: db
		  gather_facts: true
		  tasks:
		    - shell: cd /; export LEFT=over; umask 777
		    - copy: {content: new, dest: ~/file}
		- hosts: web*
		  serial: 1
		  tasks:
		    - shell: echo "{{ item }}$LEFT $(test $PWD != / && test $(umask) != 0777 && echo fresh)" >> $HOME/marks
		      delegate_to: db
		      loop: [1, 2]
		`)
	b.Play().Succeeds()
	b.Holds(marks{"db": "1 fresh, 1 fresh, 2 fresh, 2 fresh"})
	if n := strings.Count(db.Read("log"), "Starting session"); n != 1 {
		t.Errorf("there were %d sessions", n)
	}
	testbed.Await(t, "the shell to end", func() bool { return strings.Contains(db.Read("log"), "Close session") })
}

func TestPlayNeverTakesAHostsTextForCode(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Write("<hosts>/web/call", `lookup('pipe', 'touch <home>/marks; echo ran >> <home>/marks')`)
	b.Write("<hosts>/web/facts/hostile.fact", `{"tag": "{{ lookup('pipe', 'echo ran >> <home>/marks') }}"}`)
	b.Write("<hosts>/web/keys", `{"{{ lookup('pipe', 'echo ran >> <home>/marks; echo name') }}": 1}`)
	b.Write("echo.j2", "{{ ansible_local.hostile.tag }}")
	b.Playbook(`
		- hosts: web
		  gather_facts: true
		  fact_path: ~/facts
		  ignore_errors: true
		  vars: {indirect: "{{ said.stdout }}"}
		  tasks:
		    - {command: cat ~/call, register: said}
		    - set_fact: {stored: "{{ said.stdout }}", half: "{{ ansible_local.hostile.tag[:1] }}", rest: "{{ ansible_local.hostile.tag[1:] }}"}
		    - {debug: , when: "{{ stored }} == 1"}
		    - {debug: , when: "{{ indirect }}"}
		    - {debug: , when: "'{{ stored }}' == 'x'"}
		    - {debug: , when: "{{ item }}", with_items: "{{ said.stdout_lines }}"}
		    - assert: {that: "{{ said.stdout_lines }}"}
		    - debug: {var: "{{ stored }}"}
		    - {command: cat ~/keys, register: keys}
		    - set_fact: "{{ keys.stdout | from_json }}"
		    - set_stats: {data: "{{ keys.stdout | from_json }}"}
		    - set_fact: {joined: "{{ half }}{{ rest }}"}
		    - debug: {msg: "{{ joined }} {{ hostvars.web.joined }} {{ lookup('vars', 'joined') }} {{ lookup('template', 'echo.j2') }}"}
		    - {add_host: {name: new, note: "{{ joined }}"}}
		    - debug: {msg: "{{ hostvars.new.note }}"}
		    - {include_tasks: item.yml, loop: ["{{ joined }}"]}
		    - {debug: , name: "{{ joined }}"}
		    - shell: echo {{ (stored ~ ' creates=/') | length }} >> $HOME/marks
		    - template: {src: echo.j2, dest: ~/echoed}
		`)
	b.Write("item.yml", `- debug: {msg: "{{ item }}"}`)
	b.Play().Succeeds("would become part of this condition", "is not evaluated", "ignored=7")
	b.Holds(marks{"web": fmt.Sprint(len(b.Host("web").Read("call")) + len(" creates=/"))})
	testbed.Says(t, b.Host("web").Read("echoed"), "{{ lookup(")
}

func TestNoLogHoldsInEveryOutput(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Write("more.yml", "- ping:")
	b.Playbook(`
		- hosts: web
		  ignore_errors: true
		  ignore_unreachable: true
		  vars: {word: hunter2}
		  tasks:
		    - no_log: true
		      block:
		        - shell: echo {{ word }}; echo {{ word }} >&2; exit 1
		        - {shell: "echo {{ item }} >> $HOME/marks", loop: ["{{ word }}"], register: looped}
		        - {debug: {msg: "{{ item }}"}, loop: ["{{ word }}"], when: false}
		        - {name: "n {{ item }}", debug: {var: word}, until: false, retries: 1, delay: 0, loop: ["{{ word }}"]}
		        - {debug: {msg: "{{ lookup('file', word, errors='warn') }}"}}
		        - {copy: {content: "{{ word }}", dest: ~/secret}}
		        - {lineinfile: {path: ~/secret, line: "{{ word }}!"}}
		        - {debug: {msg: "{{ {}[word] }}"}}
		        - {file: {path: ~/x, state: "{{ word }}"}}
		        - {ping: , delegate_to: "{{ item }}.invalid", loop: ["{{ word }}"]}
		        - {include_tasks: more.yml, loop: ["{{ word }}"]}
		        - {assert: {that: false, msg: "{{ word }}"}}
		        - {command: "echo {{ word }}", async: 9, poll: 1}
		        - {set_stats: {data: {told: "{{ word }}"}}}
		    - {debug: {var: word}, no_log: "{{ undefined }}"}
		    - assert: {that: "looped.results[0].item == word"}
		      ignore_errors: false
		    - {fail: {msg: "{{ {}[word] }}"}, no_log: true, ignore_errors: false}
		`)
	b.Write("pinhop.yaml", "dns: {use: never}")
	for _, flags := range [][]string{{"-vvv", "--diff"}, {"--json", "--diff"}} {
		b.Play(flags...).Fails("All assertions passed", "no_log: true").Hides("hunter2")
		testbed.Must(t, os.Remove(b.Path("<hosts>/web/secret")))
	}
	b.Holds(marks{"web": "hunter2, hunter2"})
}

func TestJSONHasOneEventOnEachLine(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Playbook(`
		- hosts: web,missing
		  tasks:
		    - {name: Each, command: "printf '{{ item }}\n\\377'", loop: [one], delegate_to: db}
		    - fail:
		`)
	done := b.Play("--json")
	var seen []string
	for line := range strings.Lines(done.Stdout) {
		var e struct {
			Event, Task, Host, Delegate, Status, Source string
			Result                                      struct{ Stdout string }
			Hosts                                       any
		}
		testbed.Must(t, json.Unmarshal([]byte(line), &e))
		seen = append(seen, strings.Join(strings.Fields(fmt.Sprintln(e.Event, e.Task, e.Source, e.Host, e.Delegate, e.Status, e.Result.Stdout, e.Hosts)), " "))
	}
	want := []string{
		"playbook <nil>", "warning <nil>", "play [web]", "task Each site.yml:3 <nil>", "item Each site.yml:3 web db changed one \ufffd <nil>",
		"result Each site.yml:3 web changed <nil>", "task fail site.yml:4 <nil>", "result fail site.yml:4 web failed <nil>",
		"recap map[web:map[changed:1 failed:1 ignored:0 ok:1 rescued:0 skipped:0 unreachable:0]]",
	}
	if !slices.Equal(seen, want) || done.Status != 2 || !strings.HasPrefix(done.Stderr, "pinhop: run ") || strings.Count(done.Stderr, "\n") != 1 {
		t.Errorf("the status is %d, and the events are:\n%s", done.Status, strings.Join(seen, "\n"))
	}
}

func TestLongTaskIsShownAndCtrlCStopsIt(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Playbook(`
		- hosts: all
		  tasks:
		    - name: Migrate
		      shell: exec 2> /dev/null; trap 'echo stopped >> "$HOME/marks"; exit' TERM; [ {{ inventory_hostname }} = db ] || while sleep 0.05; do :; done
		      delegate_to: db
		    - mark: went on
		`)
	term := onTerminal(t, b, b.PlayLine()...)
	term.answer("s for web -> db", "\x03")
	if err, ok := term.wait().(*exec.ExitError); !ok || err.ExitCode() != 99 { //nolint:errorlint // Wait does not wrap it
		t.Errorf("the run ended with %v", err)
	}
	testbed.Says(t, term.screen(), "\x1b[0;33mchanged: [db]\x1b[0m", "still waiting after", "web -> db was running [Migrate] (site.yml:3)", "PLAY RECAP")
	testbed.Await(t, "the command to stop", func() bool { return b.Host("db").Read("marks") != "" })
	b.Holds(marks{"db": "stopped"})
}

func TestPromptsAndPausesOnATerminal(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Playbook(`
		- hosts: web
		  vars_prompt:
		    - {name: release, prompt: Which release, private: false, default: latest}
		    - {name: hashed, confirm: true, encrypt: sha512_crypt, salt: pepper}
		  tasks:
		    - {pause: {prompt: Why}, register: why}
		    - pause: {minutes: 10}
		    - shell: echo '{{ release }} {{ why.user_input }} {{ hashed == "opensesame" | password_hash("sha512", "pepper") }}' >> $HOME/marks
		    - pause: {prompt: Once more}
		    - mark: aborted
		`)
	term := onTerminal(t, b, b.PlayLine()...)
	term.answer("Which release [latest]: ", "\n")
	term.answer("hashed: ", "opensesame\n")
	term.answer("confirm hashed: ", "opensesame\n")
	term.answer("Why:", "becausx\x7fe\r")
	term.answer("continue early", "\x03c")
	term.answer("Once more:", "\x03a")
	testbed.Fails(t, term.wait(), "99")
	if b.Holds(marks{"web": "latest because True"}); strings.Contains(term.screen(), "opensesame") {
		t.Error("a private answer was shown")
	}
}

func TestLargeFilesAreNotHeldInMemory(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	const size = 192 << 20
	b.Write("large", "start")
	testbed.Must(t, os.Truncate(b.Path("large"), size))
	b.Playbook(`
		- hosts: web
		  tasks:
		    - copy: {src: large, dest: ~/large}
		    - fetch: {src: ~/large, dest: back, flat: true}
		    - assert: {that: "peak | int < 128 * 1024", fail_msg: "pinhop play took {{ peak }} KiB"}
		      vars:
		        peak: "{{ lookup('pipe', 'grep VmHWM /proc/$PPID/status').split()[1] }}"
		`)
	b.Play().Succeeds()
	b.Run("cmp", "large", "back").Succeeds()
}

func TestFactsAreCachedAndOneThatOnlyAnsibleHasIsNotUndefined(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Write("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = cache")
	b.Setenv("ANSIBLE_GATHERING", "smart")
	b.Playbook(`
		- hosts: web
		  tasks:
		    - mark: {{ ansible_env.HOME | basename }}
		    - {assert: {that: "ansible_python_version[0] | default('') == '3'"}, tags: [never, old]}
		    - {assert: {that: hostvars.web.ansible_facts.python.version.major is defined}, tags: [never, new]}
		`)
	b.Play().Succeeds("Gathering Facts")
	b.Play().Succeeds().Hides("Gathering Facts")
	b.Play("--flush-cache").Succeeds("Gathering Facts")
	b.Holds(marks{"web": "web, web, web"})
	for _, tag := range []string{"old", "new"} {
		b.Run(append([]string{"PATH=<home>/bin"}, b.PlayLine("-t", tag)...)...).Fails(`does not gather the fact "python`, "Ansible is not installed")
	}
	testbed.Program(t, "ansible-playbook")
	b.Play("-t", "new").Succeeds().Hides("Gathering Facts")
	b.Play("-t", "old", "--flush-cache").Succeeds("Gathering Facts")
}

func TestRollingUpdateExample(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Must(t, os.CopyFS(b.Dir, os.DirFS("../examples/rolling-update")))
		b.Hosts("web1", "web2", "lb1", "lb2")
		b.Write("hosts", "[web]\nweb1 ansible_host=<web1>\nweb2 ansible_host=<web2>\n[lb]\nlb1 ansible_host=<lb1>\nlb2 ansible_host=<lb2>")
		b.Write("<hosts>/web2/app/running/in-the-way", "")
		b.Setenv("ANSIBLE_PIPELINING", "1")
		if b.Play("--check").Succeeds(); b.Host("lb1").Read("balancer/members") != "" {
			t.Error("a check changed a balancer")
		}
		b.Play("-e", "release=3").Fails()
		for _, name := range []string{"lb1", "lb2"} {
			if members := b.Host(name).Read("balancer/members"); members != "<web1> serving\n<web2> drained\n" || b.Host("web1").Read("app/running") != "3\n" {
				t.Errorf("web1 should be updated and back, and web2 drained, but %s has %q", name, members)
			}
		}
	})
}
