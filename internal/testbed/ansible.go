package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// Ansibles returns, by name, each ansible-playbook that $PINHOP_TEST_ANSIBLE lists as NAME=PATH,
// with colons between. The default is the installed one.
func Ansibles(t testing.TB) map[string]string {
	t.Helper()
	all := map[string]string{}
	for entry := range strings.SplitSeq(os.Getenv("PINHOP_TEST_ANSIBLE"), ":") {
		if name, path, found := strings.Cut(entry, "="); found {
			all[name] = path
		}
	}
	if len(all) == 0 {
		all["installed"] = Program(t, "ansible-playbook")
	}
	return all
}

var versions sync.Map // of ansible-playbooks, by path

// AnsibleVersion returns the first two numbers of the version of an ansible-playbook, such as "2.14".
func AnsibleVersion(t testing.TB, playbook string) string {
	t.Helper()
	ask, _ := versions.LoadOrStore(playbook, sync.OnceValues(exec.Command(playbook, "--version").Output))
	said, err := ask.(func() ([]byte, error))()
	Must(t, err)
	return string(regexp.MustCompile(`\d+\.\d+`).Find(said))
}

// AnsibleVersion is for a bed WithAnsible.
func (b *Bed) AnsibleVersion() string {
	b.T.Helper()
	playbook, err := os.Readlink(b.Path("<home>/bin/ansible-playbook"))
	Must(b.T, err)
	return AnsibleVersion(b.T, playbook)
}

// EachAnsible runs a test, in parallel and in a bed WithAnsible, for each of Ansibles.
func EachAnsible(t *testing.T, test func(t *testing.T, b *Bed)) {
	t.Helper()
	t.Parallel()
	for name, playbook := range Ansibles(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, WithAnsible(t, playbook))
		})
	}
}

// EachEngine is EachAnsible, and then once more in a bed whose Play is `pinhop play`.
func EachEngine(t *testing.T, test func(t *testing.T, b *Bed)) {
	t.Helper()
	EachAnsible(t, test)
	t.Run("play", func(t *testing.T) { test(t, WithPlay(t)) })
}

// WithPlay returns a bed WithPinhop, for a parallel test, whose Play is `pinhop play`.
func WithPlay(t *testing.T) *Bed {
	t.Helper()
	t.Parallel()
	b := WithPinhop(t)
	b.Native = true
	b.Setenv("ANSIBLE_GATHERING", "explicit")
	return b
}

// WithAnsible returns a bed WithPinhop that also has an ansible-playbook, and its siblings, on its PATH.
func WithAnsible(t testing.TB, playbook string) *Bed {
	t.Helper()
	b := WithPinhop(t)
	for _, name := range []string{"ansible", "ansible-playbook", "ansible-vault", "ansible-doc", "ansible-inventory"} {
		Must(t, os.Symlink(filepath.Join(filepath.Dir(playbook), name), b.Path("<home>/bin/"+name)))
	}
	b.Setenv("ANSIBLE_NOCOLOR", "1")
	b.Setenv("ANSIBLE_GATHERING", "explicit")
	b.Setenv("ANSIBLE_PYTHON_INTERPRETER", Program(t, "python3"))
	b.Setenv("ANSIBLE_REMOTE_TMP", "<home>/remote-tmp")
	b.Write("ansible.cfg", "") // or the machine's would count
	if _, isBenchmark := t.(*testing.B); !isBenchmark {
		b.Write("ansible.cfg", "[defaults]\ninternal_poll_interval = 0.02\n") // it would spend a fifth of its time on polling
	}
	return b
}

// NeedsSynchronize checks for rsync and, unless the bed is Native, for ansible.posix, which ansible-core alone does not have.
func (b *Bed) NeedsSynchronize() {
	b.T.Helper()
	Program(b.T, "rsync")
	if !b.Native && b.Run("ansible-doc", "--snippet", "ansible.posix.synchronize").Count("dest_port") == 0 {
		Lacking(b.T, "the ansible.posix collection")
	}
}

var markTask = regexp.MustCompile(`(?m)- mark: (.*)$`)

// Playbook writes site.yml, in which "- mark: TEXT" is a task that leaves TEXT where it runs.
func (b *Bed) Playbook(text string) {
	b.T.Helper()
	b.Write("site.yml", markTask.ReplaceAllString(text, `- shell: echo "$1" >> "$$HOME/marks"`))
}

// Play runs site.yml, under wrap unless the bed is Native, with the inventory in the file hosts.
func (b *Bed) Play(args ...string) Outcome {
	b.T.Helper()
	return b.Run(b.PlayLine(args...)...)
}

// PlayLine returns the command line of Play.
func (b *Bed) PlayLine(args ...string) []string {
	if b.Native {
		return append([]string{"pinhop", "play", "-i", "hosts", "site.yml"}, args...)
	}
	return append([]string{"pinhop", "wrap", "--", "ansible-playbook", "-i", "hosts", "site.yml"}, args...)
}
