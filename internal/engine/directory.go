package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// directory is the run's inventory, which tasks change, and what the run knows of each host. It is safe for concurrent use.
type directory struct {
	run    *run
	opened sync.Map // from value.Vaulted to its text
	keys   *inventory.View

	mu     sync.Mutex
	view   *inventory.View
	dir    config.File // the playbook's
	hosts  map[string]*host
	layers map[string][]layer
	// changes are made again when the inventory is read afresh.
	changes []func() (bool, error)
	// listings is nil whenever an address may have changed, and edition counts those times.
	listings []resolver.Listing
	edition  int
}

func openDirectory(r *run) (*directory, error) {
	d := &directory{run: r, hosts: map[string]*host{}, layers: map[string][]layer{}}
	if d.dir, _ = r.cfg.PlaybookDir(""); len(r.Playbooks) > 0 {
		d.dir, _ = r.cfg.PlaybookDir(r.cfg.Caller.Abs(r.Playbooks[0]) + "/..")
	}
	if err := d.refresh(); err != nil {
		return nil, err
	}
	if d.keys = d.view; len(r.cfg.Inventories) == 0 {
		r.Warn("No inventory was parsed, only implicit localhost is available")
	}
	if len(d.view.Names()) == 0 {
		r.Warn("provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'")
	} else if r.Limit == "" {
		return d, nil
	} else if hosts, err := d.choose("all,localhost"); err != nil {
		return nil, err
	} else if len(hosts) == 0 {
		return nil, fault.New("Specified inventory, host pattern and/or --limit leaves us with no hosts to target.")
	}
	return d, nil
}

// refresh reads the inventory. What Ansible would pass over is an error: a host that is missing would be left to DNS.
func (d *directory) refresh() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	view, err := inventory.NewReader().Open(d.run.ctx, d.run.cfg, inventory.Options{Ask: d.run.askForVault, PlaybookDir: d.dir.Path, Fresh: true})
	if err != nil {
		return err
	}
	d.view = view
	d.changedLocked()
	for _, change := range d.changes {
		if _, err := change(); err != nil {
			return err
		}
	}
	if err := cmp.Or(view.SetPlaybookDir(d.dir), view.Doubt()); err != nil {
		return err
	}
	for _, warning := range view.Warnings() {
		d.run.Warn(warning.Error())
	}
	return nil
}

func (d *directory) changedLocked() {
	d.layers = map[string][]layer{} // clear would take as long as the map has ever been large
	d.listings = nil
	d.edition++
}

// enter makes a folder the playbook's.
func (d *directory) enter(dir string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if dir == d.dir.Path {
		return nil
	}
	d.dir = config.File{Path: dir, Name: d.run.files.Shown(dir), Trusted: true}
	d.changedLocked()
	return cmp.Or(d.view.SetPlaybookDir(d.dir), d.view.Doubt())
}

// change applies add_host or group_by.
func (d *directory) change(do func() (bool, error)) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes = append(d.changes, do)
	d.changedLocked()
	return do()
}

// decrypt opens each vault once.
func (d *directory) decrypt(vaulted value.Vaulted) (string, error) {
	if text, ok := d.opened.Load(vaulted); ok {
		return text.(string), nil
	}
	text, err := d.keys.Decrypt(vaulted)
	if err == nil {
		d.opened.Store(vaulted, text)
	}
	return text, err
}

func (d *directory) match(pattern string) (hosts, unmatched []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.view.Select(pattern)
}

func (d *directory) matchWithinLimit(pattern string) (hosts, unmatched []string, err error) {
	if d.run.Limit == "" {
		return d.match(pattern)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.view.SelectWithin(pattern, d.run.Limit)
}

// choose returns the hosts of a play's pattern that are within --limit.
func (d *directory) choose(pattern string) ([]string, error) {
	names, unmatched, err := d.matchWithinLimit(pattern)
	for _, term := range unmatched {
		message := fmt.Sprint("Could not match supplied host pattern, ignoring: ", term)
		if term != "all" && d.run.mismatch == "error" {
			return nil, fault.New("%s", message)
		} else if term != "all" && d.run.mismatch == "warning" {
			d.run.Warn(message)
		}
	}
	return names, err
}

func (d *directory) has(name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.view.Has(name)
}

func (d *directory) names() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.view.Names())
}

// host returns the state of any name. All names for the controller that are not listed are one host.
func (d *directory) host(name string) *host {
	d.mu.Lock()
	defer d.mu.Unlock()
	if h := d.hosts[name]; h != nil {
		return h
	}
	if inventory.IsLocalhost(name) && !d.view.Has(name) {
		name = value.Str(d.view.Magic(name, "inventory_hostname"))
		for _, other := range []string{"localhost", "127.0.0.1", "::1"} {
			if h := d.hosts[other]; h != nil && !d.view.Has(name) {
				return h
			}
		}
	}
	if d.hosts[name] == nil {
		d.hosts[name] = newHost(d.run, name)
	}
	return d.hosts[name]
}

// touched returns the hosts that the run has had to do with, by name.
func (d *directory) touched() []*host {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Values(d.hosts), byName)
}

// listed returns the variables that the inventory gives a name, weakest first.
func (d *directory) listed(name string) ([]layer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if layers, known := d.layers[name]; known {
		return layers, nil
	}
	found, err := d.view.Layers(name)
	if err != nil {
		return nil, err
	}
	var layers []layer
	for _, l := range found {
		vars := l.Vars
		if l.Owner == "host" { // which add_host replaces in place
			vars = vars.Clone()
		}
		if l.Owner == "host" && inventory.IsLocalhost(name) && vars.Len() > 0 && vars.Entries()[0].Pos.File == "default" {
			vars.Put("ansible_python_interpreter", "{{ ansible_playbook_python }}")
		}
		layers = append(layers, layer{vars: vars, scope: resolver.Listed})
	}
	if lent := d.run.rules.Lend(func(name string) (value.Entry, bool) { return d.run.strongest(layers, name) }); lent.Len() > 0 {
		layers = append(layers, layer{vars: lent, scope: resolver.Listed, lent: true})
	}
	d.layers[name] = layers
	return layers, nil
}

// magic returns a variable that Ansible sets from the inventory, or nil.
func (d *directory) magic(host, name string) any {
	if name == "groups" {
		return groups{d}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.view.Magic(host, name)
}

// groups is the variable of that name.
type groups struct{ *directory }

func (g groups) Get(name string) (value.Entry, bool, error) {
	if g.run.foresight.changesGroup(name) {
		return value.Entry{}, false, jinja.NotYet("the hosts of the group " + name)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.view.Magic("", "groups").(jinja.Vars).Get(name)
}

func (g groups) Names() ([]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.view.Magic("", "groups").(jinja.Vars).Names()
}

// AddHost is as in modules.Run.
func (r *run) AddHost(name string, groups []string, vars *value.Map) (bool, error) {
	changed, err := r.hosts.change(func() (bool, error) { return r.hosts.view.Add(name, groups, vars), nil })
	if err == nil && r.rules != nil && r.foresight == nil {
		h := r.hosts.host(name)
		h.cleared.Store(false)
		if err = r.holdRules([]*host{h}, nil); err != nil {
			r.abort(err)
		}
	}
	return changed, err
}

// AddGroup is as in modules.Run.
func (r *run) AddGroup(host, group string, parents []string) (bool, error) {
	return r.hosts.change(func() (bool, error) { return r.hosts.view.Join(host, group, parents) })
}
