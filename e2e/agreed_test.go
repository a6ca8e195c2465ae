package e2e_test

// Asking Ansible takes most of the time of a comparison with it. So testdata/agreed.txt lists the answers that it has
// given: each as a digest of its version, the question and the answer. It is asked again unless pinhop's answer is listed.

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

var (
	askAll = flag.Bool("oracle.all", false, "ask each Ansible about every case that it can run, whatever is on record")
	record = flag.Bool("oracle.record", false, "add to testdata/agreed.txt the answers that Ansible has to be asked for")
)

// answers is a file of lines "DIGEST NAME".
type answers struct {
	path           string
	askAll, record bool
	mu             sync.Mutex
}

var agreed = sync.OnceValue(func() *answers { return &answers{path: "testdata/agreed.txt", askAll: *askAll, record: *record} })

// ofAnsible returns the answer of the bed's Ansible: ours if that is on record, or else what ask gets.
// The name tells a test's questions apart. The question is all else that the answer depends on, or "" if that
// differs from run to run.
func (a *answers) ofAnsible(b *bed, name, question, ours string, ask func() string) string {
	name = strings.TrimSpace(b.T.Name() + " " + name)
	digest := func(answer string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.AnsibleVersion(), question, b.Anywhere(answer)))
		return fmt.Sprintf("%x", sum[:12])
	}
	a.mu.Lock()
	known := a.read(b.T)[name]
	if a.mu.Unlock(); !a.askAll && known == digest(ours) {
		return ours
	}
	b.T.Log("asking Ansible about", name)
	theirs := ask()
	if a.record && question != "" {
		a.write(b.T, name, digest(theirs))
	}
	return theirs
}

func (a *answers) read(t testing.TB) map[string]string {
	text, err := os.ReadFile(a.path)
	testbed.Must(t, err)
	digests := map[string]string{}
	for line := range strings.Lines(string(text)) {
		digest, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		digests[name] = digest
	}
	return digests
}

func (a *answers) write(t testing.TB, name, digest string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	digests := a.read(t)
	digests[name] = digest
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		text = fmt.Appendln(text, digests[name], name)
	}
	testbed.Must(t, os.WriteFile(a.path, text, 0o644))
}

func TestAnsibleIsAskedUnlessItHasGivenThisAnswerToThisQuestion(t *testing.T) {
	t.Parallel()
	playbook := testbed.Program(t, "ansible-playbook")
	b, elsewhere := testbed.WithAnsible(t, playbook), testbed.WithAnsible(t, playbook)
	b.Write("agreed", "")
	path := b.Path("agreed")
	for i, c := range []struct {
		on             *answers
		in             *bed
		question, ours string
		asked          bool
	}{
		{&answers{path: path, record: true}, b, "where?", "wrong", true},
		{&answers{path: path}, b, "where?", "wrong", true},
		{&answers{path: path}, b, "where?", "in <dir>", false},
		{&answers{path: path}, elsewhere, "where?", "in <dir>", false},
		{&answers{path: path}, b, "where?", "in <home>", true},
		{&answers{path: path}, b, "where else?", "in <dir>", true},
		{&answers{path: path, askAll: true}, b, "where?", "in <dir>", true},
	} {
		asked := false
		got := c.on.ofAnsible(c.in, "", c.question, c.in.Text(c.ours), func() string {
			asked = true
			return "in " + c.in.Dir
		})
		if got != "in "+c.in.Dir || asked != c.asked {
			t.Errorf("case %d: got %q, and asked is %v", i, got, asked)
		}
	}
}
