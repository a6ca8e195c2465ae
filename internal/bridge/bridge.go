// Package bridge runs what is not native: Ansible's modules, a collection's and a project's own, and their
// filter, test, lookup and action plugins. It may import kept, modules and the packages below those.
//
// On the controller, one helper imports the Ansible that is installed (helper.go), and is asked (converse.go) to
// find and pack modules (find.go, bundle.go) and to run plugins (plugins.go, action.go). On a host, one Python is
// kept for each user, and forks for each module (python.go). A module that does not use Ansible's library needs
// neither (standalone.go).
package bridge

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
)

// A Bridge serves one run. It is safe for concurrent use, starts nothing until that is needed, and must be Closed.
type Bridge struct {
	ctx     context.Context
	cfg     *config.Config
	ears    Ears
	helper  helper
	bundles bundles
	// collections and library are the folders that Ansible's settings name.
	collections, library []string

	mu sync.Mutex
	// folders are those of all playbooks and roles so far. Any plugin beside one is there for all.
	folders, playbooks []string
	edition            atomic.Int64 // the number of folders
	// answers holds what has been found out, by question. What depends on folders has their number in its key.
	answers sync.Map
}

// Ears hear what a plugin says outside a task's action.
type Ears struct{ Warn, Say func(string) }

// New returns a bridge that has started nothing. Collections and library list the folders that have those.
func New(ctx context.Context, cfg *config.Config, collections, library []string, ears Ears) *Bridge {
	b := &Bridge{ctx: ctx, cfg: cfg, ears: ears, collections: collections, library: library}
	b.helper.caller, b.helper.program = cfg.Caller, cmp.Or(program.Find(cfg.Caller, "ansible-playbook"), program.Find(cfg.Caller, "ansible"))
	b.helper.caller.Env = append(slices.Clone(cfg.Caller.Env), "ANSIBLE_LIBRARY="+strings.Join(library, string(filepath.ListSeparator)))
	return b
}

// Close ends the helper.
func (b *Bridge) Close() { b.helper.close() }

// Installed reports whether there is an Ansible.
func (b *Bridge) Installed() bool { return b.helper.program != "" }

// Python returns the interpreter that Ansible is installed in or, without one, that which would be.
func (b *Bridge) Python() string {
	python, _ := once(b, question{topic: "python"}, func() (string, error) { // what is wrong with it comes again when the helper starts
		if !b.Installed() {
			return program.Find(b.cfg.Caller, "python3"), nil
		}
		return b.helper.python(b.ctx)
	})
	return cmp.Or(python, "/usr/bin/python3")
}

// Offer adds the folder of a playbook or a role to those in which plugins are looked for.
func (b *Bridge) Offer(dir string, isPlaybook bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if isPlaybook && !slices.Contains(b.playbooks, dir) {
		b.playbooks = append(b.playbooks, dir)
	}
	if slices.Contains(b.folders, dir) {
		return
	}
	for _, name := range []string{"library", "module_utils", "action_plugins", "filter_plugins", "test_plugins", "lookup_plugins", "collections"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			b.folders = append(b.folders, dir)
			b.edition.Add(1)
			return
		}
	}
}

func (b *Bridge) offered() (folders, playbooks []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clip(b.folders), slices.Clip(b.playbooks)
}

// question is a key of Bridge.answers.
type question struct {
	topic, about string
	edition      int64
}

// once returns the answer to a question, which is worked out only for the first who asks it.
func once[T any](b *Bridge, q question, work func() (T, error)) (T, error) {
	answer, known := b.answers.Load(q)
	if !known {
		answer, _ = b.answers.LoadOrStore(q, sync.OnceValues(work))
	}
	return answer.(func() (T, error))()
}

// current returns a question whose answer may change when another folder is offered.
func (b *Bridge) current(topic, about string) question {
	return question{topic, about, b.edition.Load()}
}

// NeedsAnsible is the error for something that may exist, but that only Ansible could run.
type NeedsAnsible struct{ error }

func (n NeedsAnsible) Unwrap() error { return n.error }

func needsAnsible(kind, name string) error {
	return NeedsAnsible{fault.New("the %s %q is not built in, and Ansible is not installed", kind, name).
		WithHint("install ansible-core 2.14 to 2.20, so that ansible-playbook is on the PATH")}
}
