package engine

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// host is what a run knows of one name.
type host struct {
	name string
	// scope is its entry in hostvars.
	scope *scope

	// mu guards what tasks have found out, which other hosts read, and may add to.
	mu sync.RWMutex
	// facts have the names that they have as variables.
	facts, included, set *value.Map
	// gathering is the last native setup, whose facts Ansible's may have to complete. It is nil if there is nothing to.
	gathering *gathering

	// cleared says that it has passed all the rules. clearing is held while it is asked for its addresses.
	cleared  atomic.Bool
	clearing sync.Mutex
	// These are of a foresight. opened is a task that may have set any variable, and regrouped one that may have put it in a group.
	opened, regrouped string

	// The rest is guarded by the mutex of the play that is running.
	counts              report.Counts
	failed, unreachable bool
	progress
}

// progress is a host's state within one batch.
type progress struct {
	// doomed is set once it has failed with no rescue ahead. Ended is set by meta, and so is leaving, the role that it has ended.
	doomed, ended bool
	leaving       *playbook.Role
	// notices holds the names that it has notified since the last flush, and due the handlers that it has still to run.
	notices map[string]bool
	due     map[handlerKey]bool
	// begun and finished hold the keys of roles.
	begun, finished map[string]bool
}

func newHost(r *run, name string) *host {
	h := &host{name: name, facts: new(value.Map), included: new(value.Map), set: new(value.Map)}
	if !r.FlushCache && r.foresight == nil {
		h.facts.Update(r.factCache.load(name))
	}
	if h.facts.Value("module_setup") != nil {
		h.gathering = new(gathering)
	}
	h.scope = &scope{run: r, host: h}
	return h
}

func byName(a, b *host) int { return strings.Compare(a.name, b.name) }

// decidesRoute reports whether a variable says where, how or as whom work runs. No fact may be one.
func decidesRoute(name string) bool {
	return slices.Contains(routeVariables, name) || strings.HasSuffix(name, "_interpreter") ||
		slices.ContainsFunc([]string{"ansible_become", "ansible_sudo", "ansible_su_", "ansible_shell_", "ansible_async_dir"}, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
}

var routeVariables = resolver.Variables()

// learned is what a task has found out about a host.
type learned struct {
	host                 *host
	facts, included, set *value.Map
	gathering            *gathering
}

func (r *run) learn(l learned) {
	h := l.host
	h.mu.Lock()
	for _, e := range l.facts.Entries() {
		if !decidesRoute(e.Name()) {
			h.facts.Set(e)
		}
	}
	for _, e := range l.included.Entries() {
		r.lay(h.included, e)
	}
	h.set.Update(l.set)
	h.gathering = cmp.Or(l.gathering, h.gathering)
	h.mu.Unlock()

	if l.facts.Len() > 0 {
		r.saveFacts(h)
	}
	if slices.ContainsFunc(slices.Concat(l.included.Entries(), l.set.Entries()), func(e value.Entry) bool { return strings.HasSuffix(e.Name(), "_host") }) {
		r.hosts.mu.Lock()
		defer r.hosts.mu.Unlock()
		r.hosts.changedLocked()
	}
}

func (r *run) saveFacts(h *host) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if err := r.factCache.save(h.name, h.facts); err != nil {
		r.Warn(fault.At(r.factCache.dir, "cannot keep facts in the cache: %v", textfile.Reason(err)).Error())
	}
}

func (h *host) gathered() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.facts.Value("module_setup") == true
}
