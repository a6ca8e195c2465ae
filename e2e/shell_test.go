package e2e_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestTabCompletesInEachShell(t *testing.T) {
	t.Parallel()
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	for shell, how := range map[string]struct{ flags, load string }{
		"bash": {"--norc", ". " + bashCompletion + `; eval "$(pinhop completion bash)"`},
		"zsh":  {"-f", `autoload -U compinit; compinit -u; eval "$(pinhop completion zsh)"`},
		"fish": {"--no-config", "pinhop completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(bashCompletion); shell == "bash" && err != nil {
				testbed.Lacking(t, "bash-completion")
			}
			b := testbed.WithPinhop(t)
			b.Write("fleet", "[backends]\nalpha-one\nbeta-two\n[all:vars]\nansible_connection=local")
			term := onTerminal(t, b, "TERM=vt100", testbed.Program(t, shell), how.flags, "-i")
			term.answer("", how.load+"; printf 'load%s\\n' ed\r")
			term.answer("loaded", "pinhop ru\t-i fle\tbacke\t--limit nothing,al\tp\t-- printf 'complet%s' ed\r")
			term.answer("completed", "exit\r")
			testbed.Must(t, term.wait())
			testbed.Says(t, term.screen(), "== alpha-one: ok")
		})
	}
}

// onController returns a bed with one host, which is the controller, and a playbook for it.
func onController(t *testing.T) *bed {
	b := testbed.WithPlay(t)
	b.Write("pinhop.yaml", "inventory: [hosts]")
	b.Write("hosts", "here ansible_connection=local")
	b.Playbook("- {hosts: all, tasks: [command: '{{ line | default(\"true\") }}']}")
	return b
}

func TestColourFollowsTheTerminal(t *testing.T) {
	b := onController(t)
	const play, run = "pinhop play site.yml", "pinhop run all -- true"
	for line, want := range map[string]struct{ onTerminal, inPipe bool }{
		play: {true, false}, "NO_COLOR=1 " + play: {}, "TERM=dumb " + play: {}, "ANSIBLE_NOCOLOR=1 " + play: {}, "ANSIBLE_FORCE_COLOR=1 " + play: {true, true},
		run: {true, false}, "NO_COLOR=1 " + run: {}, "TERM=dumb " + run: {}, "NO_COLOR= " + run: {true, false},
	} {
		coloured := regexp.MustCompile("\x1b\\[[0-9;]+m").MatchString
		term := onTerminal(t, b, strings.Fields(line)...)
		testbed.Must(t, term.wait())
		if piped := b.Run(strings.Fields(line)...).Succeeds(); coloured(term.screen()) != want.onTerminal || coloured(piped.Stdout+piped.Stderr) != want.inPipe {
			t.Errorf("%s is not coloured as %+v", line, want)
		}
	}
}

func TestExitStatusesAreAsDocumented(t *testing.T) {
	b := onController(t)
	b.Write("far", "far ansible_host=<nowhere>")
	b.Write("wrong.yml", "- {hosts: all, taks: []}")
	manual, err := os.ReadFile("../docs/commands.md")
	testbed.Must(t, err)
	help := b.Run("pinhop", "--help").Succeeds().Stdout
	cases := map[int][]string{
		0:   {"run all -- true", "play site.yml", "check", "status", "inventory diff hosts far", "ssh-config --uninstall"},
		1:   {"run nothing -- true", "play missing.yml", "check wrong.yml", "inventory diff hosts far --exit-code", "explain --config missing here", "connect -i far far"},
		2:   {"run all -- false", "play site.yml -e line=false", "run all true", "run all --timeout 0 -- true", "check --graph --json", "nonsense", "help nonsense", "completion tcsh"},
		4:   {"run -i far all -- true", "play -i far site.yml", "play wrong.yml"},
		99:  nil, // which the tests of Ctrl-C have
		126: {"wrap -- ./hosts"},
		127: {"wrap -- ./missing"},
	}
	for status, lines := range cases {
		if !regexp.MustCompile(`(?m)^\| (\d+, )?`+strconv.Itoa(status)+`\b`).Match(manual) || !strings.Contains(help, " "+strconv.Itoa(status)+" ") {
			t.Errorf("the status %d is missing from the manual or from --help", status)
		}
		for _, line := range lines {
			if got := b.Run(strings.Fields("pinhop " + line)...).Status; got != status {
				t.Errorf("pinhop %s exits with %d, not %d", line, got, status)
			}
		}
	}
}
