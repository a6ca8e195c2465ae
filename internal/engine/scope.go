package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/facts"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// layer is one step of variable precedence.
type layer struct {
	vars  *value.Map
	scope resolver.Scope // "" for what may not decide a route
	mu    *sync.RWMutex  // guards vars, if they can change
	lent  bool           // it holds what renames add
}

func (l layer) get(name string) (value.Entry, bool) {
	if l.mu != nil {
		l.mu.RLock()
		defer l.mu.RUnlock()
	}
	return l.vars.Get(name)
}

// scope is the variables of a host within a task. Without a host, they are those of a play. Without a
// task, they are the host's entry in hostvars. Nothing is merged ahead: a name is looked for from the top down.
type scope struct {
	*run
	play *play
	host *host
	task *playbook.Task
	// top beats everything: a loop's variables, and what the task has registered so far.
	top *value.Map
	// playHost, if set, is inventory_hostname, though the variables are a delegate's.
	playHost *host
	// made holds what Ansible makes up for a running task where it is not set, such as ansible_host.
	made *value.Map

	// The rest is unused in hostvars, where many hosts read at once and the inventory may change between two tasks.
	stack []layer
	err   error
	env   *jinja.Env
}

func (p *play) scope(h *host, t *playbook.Task) *scope {
	s := &scope{run: p.run, play: p, host: h, task: t, top: new(value.Map)}
	s.env = s.controller().Env()
	if s.env.Taint = true; p.unsettled != nil {
		settledOnly(s.env)
	}
	s.build()
	return s
}

func (s *scope) controller() lookup.Controller {
	c := s.files
	c.Path = s.task.SearchPath()
	if action := s.task.Action; strings.Contains(action, "template") {
		c.Folder = "templates"
	} else if strings.Contains(action, "var") {
		c.Folder = "vars"
	}
	quiet := func() bool { // no_log is not rendered for this, since it may use the very lookup that asks
		return slices.ContainsFunc(append(s.task.Gathered("no_log"), value.Entry{Value: s.keywords.Value("no_log")}), func(e value.Entry) bool {
			truth, isWord := value.Bool(value.Str(e.Value))
			return e.Value != nil && (truth || !isWord)
		})
	}
	c.Python, c.Warn = bridge.Plugins{Bridge: s.bridge, Controller: &c, Quiet: quiet}, func(err error) {
		if !quiet() {
			s.files.Warn(err)
		}
	}
	return c
}

// build stacks the layers in Ansible's order of precedence, weakest first.
func (s *scope) build() {
	add := func(scope resolver.Scope, maps ...*value.Map) {
		for _, vars := range maps {
			if vars.Len() > 0 {
				s.stack = append(s.stack, layer{vars: vars, scope: scope})
			}
		}
	}
	var chain []*playbook.Role // those that led to the task's role, and last that one
	for role := s.task.Role; role != nil; role = role.Parent {
		chain = slices.Insert(chain, 0, role)
	}
	public, lineage := s.play.public.Load(), slices.Collect(s.task.Lineage())
	slices.Reverse(lineage)
	root := slices.Index(lineage, s.play.Root)
	listed, facts, learned := s.ofHost()

	add(resolver.Shared, public.defaults)
	if len(chain) > 0 {
		add(resolver.Shared, ofDependencies(s.task.Role, defaultsOf)...)
	}
	for _, role := range chain {
		add(resolver.Shared, role.Defaults)
	}
	s.stack = append(append(s.stack, listed...), facts...)
	for _, node := range slices.Backward(lineage[:root+1]) { // an import's variables beat those of the play
		add(resolver.Shared, node.Vars())
	}
	add(resolver.Shared, s.play.answers)
	s.addVarsFiles(learned)
	add(resolver.Shared, public.vars)
	for i, role := range chain {
		if i < len(chain)-1 {
			add(resolver.Shared, role.Given, role.Vars)
		} else {
			add(resolver.Shared, append(ofDependencies(role, varsOf), role.Vars, role.Given)...)
		}
	}
	for _, node := range lineage[root+1:] {
		add(resolver.OnTask, node.Vars())
	}
	s.stack = append(s.stack, learned...)
	for _, role := range chain {
		add(resolver.Shared, role.Params)
	}
	for _, node := range lineage {
		if add(resolver.OnTask, node.Params); node.Kind >= playbook.IncludeTasks {
			add(resolver.OnTask, node.Vars())
		}
	}
	add(resolver.Shared, s.extra)
}

func defaultsOf(role *playbook.Role) *value.Map { return role.Defaults }
func varsOf(role *playbook.Role) *value.Map     { return role.Vars }

// ofDependencies returns some variables of all that a role depends on, weakest first.
func ofDependencies(role *playbook.Role, part func(*playbook.Role) *value.Map) (maps []*value.Map) {
	for _, dependency := range role.Dependencies {
		maps = append(append(maps, ofDependencies(dependency, part)...), part(dependency))
	}
	return maps
}

func (s *scope) ofHost() (listed, facts, learned []layer) {
	h := s.host
	if h == nil {
		return nil, nil, nil
	}
	listed, s.err = s.hosts.listed(h.name)
	if s.injectFacts {
		facts = []layer{{vars: h.facts, mu: &h.mu}}
	}
	return listed, facts, []layer{{vars: h.included, scope: resolver.Learned, mu: &h.mu}, {vars: h.set, scope: resolver.Learned, mu: &h.mu}}
}

// overFacts returns the scope in which to render a connection variable. There a fact is the weakest of all, or a
// host could choose its route by reporting one with the name of a variable that the template reads.
func (s *scope) overFacts(e value.Entry) *scope {
	i := slices.IndexFunc(s.stack, func(l layer) bool { return l.vars == s.host.facts })
	if i < 0 || !value.IsTemplate(e.Value) {
		return s
	}
	over := *s
	over.stack = slices.Concat(s.stack[i:i+1], s.stack[:i], s.stack[i+1:])
	return &over
}

// addVarsFiles reads the play's vars_files, whose names may use any variable so far. One with an undefined
// name is passed over, since it may be waiting for facts.
func (s *scope) addVarsFiles(learned []layer) {
	e, _ := s.play.Root.Keywords.Get("vars_files")
	for i, item := range value.AsList(e.Value) {
		vars, known := s.play.varsFiles.Load(i)
		if !known {
			sofar := *s
			sofar.stack = append(slices.Concat(s.stack, learned), layer{vars: s.extra})
			var err error
			if vars, err = sofar.varsFile(value.Entry{Value: item, Pos: e.Pos}); jinja.IsUndefined(err) {
				continue
			} else if err != nil && s.err == nil {
				s.err = err
			} else if err == nil && !slices.ContainsFunc(value.AsList(item), value.IsTemplate) {
				s.play.varsFiles.Store(i, vars)
			}
		}
		s.stack = append(s.stack, layer{vars: vars.(*value.Map), scope: resolver.Shared})
	}
}

// varsFile reads a file, or the first that exists of a list of them.
func (s *scope) varsFile(e value.Entry) (*value.Map, error) {
	rendered, err := s.render(e)
	if err != nil {
		return nil, err
	}
	files := s.files
	files.Path = []string{s.play.Root.Dir}
	for _, name := range value.AsList(rendered) {
		if path, err := files.Find("vars", value.Str(name)); err == nil {
			return files.Vars(path)
		}
	}
	if s.host == nil && value.IsTemplate(value.Repr(e.Value)) { // a host's variables may name another
		return nil, nil
	}
	return nil, fault.At(e.Pos, "vars_files: Could not find or access %s", value.Repr(rendered))
}

func (s *scope) layers() ([]layer, error) {
	if s.task != nil {
		return s.stack, s.err
	}
	own := scope{run: s.run, host: s.host}
	listed, facts, learned := own.ofHost()
	return append(slices.Concat(listed, facts, learned), layer{vars: s.extra, scope: resolver.Shared}), own.err
}

// Get is as in jinja.Vars.
func (s *scope) Get(name string) (e value.Entry, found bool, err error) {
	if e, ok := s.top.Get(name); ok {
		return e, true, nil
	} else if s.play != nil && s.play.unsettled != nil {
		return s.settled(name)
	} else if v := s.magic(name); v != nil {
		return value.Entry{Key: name, Value: v}, true, nil
	}
	layers, err := s.layers()
	if e, found = s.strongest(layers, name); found || err != nil {
		return e, found, err
	} else if s.foresight != nil {
		e, found = s.made.Get(name)
		return e, found, s.toCome(name, found)
	} else if fact, isFact := strings.CutPrefix(name, "ansible_"); isFact && s.host != nil && s.injectFacts {
		if err = s.needFact(fact); err == nil && facts.Ungathered(fact) {
			e, found = layer{vars: s.host.facts, mu: &s.host.mu}.get(name)
			return e, found, nil
		}
	}
	e, found = s.made.Get(name)
	return e, found, err
}

// strongest returns the definition that some layers give a name, as hash_behaviour says.
func (r *run) strongest(layers []layer, name string) (e value.Entry, found bool) {
	for _, l := range slices.Backward(layers) {
		under, ok := l.get(name)
		if !ok {
			continue
		} else if found {
			under.Value, under.Pos = value.Merge(under.Value, e.Value), e.Pos
		}
		if e, found = under, true; !r.mergeMaps {
			break
		}
	}
	return e, found
}

// OfHosts is as in jinja.Lazy.
func (*scope) OfHosts() bool { return false }

// Names is as in jinja.Vars.
func (s *scope) Names() (names []string, err error) {
	layers, err := s.layers()
	all := new(value.Map)
	for _, l := range append(slices.Clip(layers), layer{vars: s.top}) {
		if l.mu != nil {
			l.mu.RLock()
		}
		if all.Update(l.vars); l.mu != nil {
			l.mu.RUnlock()
		}
	}
	for _, name := range magicNames {
		if s.magic(name) != nil {
			all.Put(name, nil)
		}
	}
	for _, e := range all.Entries() {
		names = append(names, e.Name())
	}
	return names, err
}

func (s *scope) render(e value.Entry) (any, error) {
	switch e.Value.(type) {
	case nil, bool, int64, float64, value.Unsafe:
		return e.Value, nil
	case string:
		if !value.IsTemplate(e.Value) {
			return e.Value, nil
		}
	}
	return s.env.Render(e.Value, e.Pos, s)
}

// holds reports whether all the conditions of some keywords are true, and otherwise the first that is not.
func (s *scope) holds(keywords ...value.Entry) (holds bool, unmet any, err error) {
	for _, e := range keywords {
		for _, condition := range value.AsList(e.Value) {
			if holds, err := s.env.Holds(condition, e.Pos, s); !holds || err != nil {
				return false, condition, err
			}
		}
	}
	return true, nil, nil
}
