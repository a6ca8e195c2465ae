package inventory

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/vault"
)

// A View is an inventory as one request sees it. It is not safe for concurrent use.
type View struct {
	*Inventory
	ctx     context.Context
	reader  *Reader
	cfg     *config.Config
	options Options
	trusted bool
	keyring vault.Keyring

	playbookDir         config.File
	chosenDir           bool // playbookDir is not just the default
	groupDirs, hostDirs varsDirs
	files               map[string]Layer
	byMembership        map[*membership]*shared
	unread, notes       []error

	sealed  map[string]bool // the names of the files that were vaults
	secrets []any           // that the rendering under way has read
	scopes  map[string]*scope
	members *groupsScope
}

// A Layer is one step of variable precedence.
type Layer struct {
	Vars  *value.Map
	Owner string // such as "group web"
}

// shared is what all the hosts of one membership have from their groups.
type shared struct {
	layers []Layer
	merged *value.Map
}

func newView(ctx context.Context, r *Reader, cfg *config.Config, options Options) *View {
	v := &View{
		ctx: ctx, reader: r, cfg: cfg, options: options,
		trusted: !slices.ContainsFunc(cfg.Inventories, func(f config.File) bool { return !f.Trusted }),
		keyring: vault.Keyring{Config: cfg, Memory: &r.passwords, Ask: options.Ask},
		files:   map[string]Layer{}, byMembership: map[*membership]*shared{}, sealed: map[string]bool{}, scopes: map[string]*scope{},
	}
	if v.playbookDir, v.chosenDir = cfg.PlaybookDir(options.PlaybookDir); !v.playbookDir.Trusted && v.chosenDir {
		v.trusted = false
	}
	return v
}

// Trusted reports whether programs that the inventory names may be run.
func (v *View) Trusted() bool { return v.trusted }

// Doubt returns the first thing that was passed over, if any.
func (v *View) Doubt() error {
	if all := slices.Concat(v.Doubts, v.unread); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Warnings returns the doubts and the notes, with those on the variable files read so far.
func (v *View) Warnings() []error { return slices.Concat(v.Doubts, v.unread, v.Notes, v.notes) }

// Decrypt opens a vault with the request's passwords.
func (v *View) Decrypt(text value.Vaulted) (string, error) {
	if v.options.Passive {
		return "", fault.New("this is a vault")
	}
	return v.keyring.Open(v.ctx, string(text))
}

func (v *View) openFile(text, name string) (string, error) {
	v.sealed[name] = true
	opened, err := v.Decrypt(value.Vaulted(text))
	if explained := new(fault.Error); errors.As(err, &explained) {
		return "", explained.At(name)
	}
	return strings.ReplaceAll(opened, "\r\n", "\n"), err
}

// IsLocalhost reports whether Ansible takes a name for the controller.
func IsLocalhost(name string) bool {
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

// host returns the host that a name means, and that host's own name. Any name for the controller
// means the first that is listed, or else the implicit localhost. Any other that is not listed is in
// the group "all" alone, as an unlisted delegate is in Ansible.
func (v *View) host(name string) (*host, string) {
	if h := v.hosts[name]; h != nil {
		return h, name
	}
	h := &host{in: &v.none}
	if IsLocalhost(name) {
		if i := slices.IndexFunc(v.names, IsLocalhost); i >= 0 {
			return v.host(v.names[i])
		}
		h.vars.Set(value.Entry{Key: "ansible_connection", Value: "local", Pos: value.Pos{File: "default"}})
	}
	return h, name
}

func (v *View) ofGroups(in *membership) (*shared, error) {
	if known := v.byMembership[in]; known != nil {
		return known, nil
	}
	var layers []Layer
	ancestry := in.ancestry()
	for _, step := range v.settings.precedence {
		groups := ancestry
		if strings.HasPrefix(step, "all_") {
			groups = []*Group{v.Group("all")}
		}
		dirs := v.groupDirs.inventory
		if strings.HasSuffix(step, "_play") {
			dirs = v.groupDirs.play
		} else if !strings.Contains(step, "_plugins_") {
			for _, g := range groups {
				layers = append(layers, Layer{&g.vars, "group " + g.Name})
			}
			continue
		}
		for i := range dirs {
			for _, g := range groups {
				more, err := v.filesOf(dirs[i:i+1], g.Name, "group "+g.Name)
				if err != nil {
					return nil, err
				}
				layers = append(layers, more...)
			}
		}
	}
	v.byMembership[in] = &shared{layers: strongestOnly(layers)}
	return v.byMembership[in], nil
}

// strongestOnly drops a file where it comes again later, as it does when the playbook lies beside the inventory.
func strongestOnly(layers []Layer) (kept []Layer) {
	for i, layer := range layers {
		if layer.Vars.Len() > 0 && !slices.Contains(layers[i+1:], layer) {
			kept = append(kept, layer)
		}
	}
	return kept
}

func (v *View) layers(name string) (*shared, []Layer, error) {
	h, name := v.host(name)
	groups, err := v.ofGroups(h.in)
	if err != nil {
		return nil, nil, err
	}
	files, err := v.filesOf(slices.Concat(v.hostDirs.inventory, v.hostDirs.play), name, "host")
	return groups, append([]Layer{{&h.vars, "host"}}, strongestOnly(files)...), err
}

// Layers returns the variables that apply to a name, weakest first.
func (v *View) Layers(name string) ([]Layer, error) {
	groups, own, err := v.layers(name)
	if err != nil {
		return nil, err
	}
	return slices.Concat(groups.layers, own), nil
}

func (v *View) merge(under *value.Map, layers []Layer) *value.Map {
	merged := under.Clone()
	for _, layer := range layers {
		for _, e := range layer.Vars.Entries() {
			v.settings.set(merged, e)
		}
	}
	return merged
}

// Effective returns the definition that wins for each variable of a name. Nothing is rendered.
func (v *View) Effective(name string) (*value.Map, error) {
	groups, own, err := v.layers(name)
	if err != nil {
		return nil, err
	}
	if groups.merged == nil {
		groups.merged = v.merge(nil, groups.layers)
	}
	return v.merge(groups.merged, own), nil
}

// Own returns the variables of a host, or of a group if that is not nil, without what it inherits.
func (v *View) Own(name string, g *Group) (*value.Map, error) {
	h, _ := v.host(name)
	dirs, vars := v.hostDirs, &h.vars
	if g != nil {
		if dirs, name, vars = v.groupDirs, g.Name, g.vars.Clone(); g.priority != 1 {
			vars.Put(priorityVariable, int64(g.priority))
		}
	}
	if !v.chosenDir { // as ansible-inventory --export has it
		dirs.play = nil
	}
	files, err := v.filesOf(slices.Concat(dirs.inventory, dirs.play), name, "")
	return v.merge(vars, files), err
}
