package resolver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// fileInventory is the Inventory that pinhop reads by itself.
type fileInventory struct {
	*inventory.View
	wanted []string // the variables to render
	hosts  []Listing
}

var secretVars = slices.Concat(passwordVars, keyVars, passphraseVars)

func (r *Resolver) files(ctx context.Context, cfg *config.Config, req Request) (*fileInventory, error) {
	view, err := r.inventories.Open(ctx, cfg, inventory.Options{Ask: req.Ask})
	if err != nil {
		return nil, err
	}
	wanted := Variables()
	if req.Purpose == ForTunnel { // which then needs no vault's password for them
		wanted = slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(secretVars, name) })
	}
	return &fileInventory{View: view, wanted: wanted}, view.Doubt()
}

func (f *fileInventory) Has(_ context.Context, name string) (bool, error) {
	return f.View.Has(name), nil
}

func (f *fileInventory) Vars(_ context.Context, name string) ([]Var, error) {
	return f.definitions(name, f.wanted)
}

func (f *fileInventory) Hosts(context.Context) ([]Listing, error) {
	for _, name := range f.Names()[len(f.hosts):] {
		vars, err := f.definitions(name, hostVars)
		if err != nil { // it might be the host that is meant
			return nil, err
		}
		address, _ := vars.pick(hostVars...) // one that cannot be rendered is not known
		f.hosts = append(f.hosts, Listing{name, address.Value})
	}
	return f.hosts, nil
}

// definitions returns the strongest definition of each of some variables, rendered.
func (f *fileInventory) definitions(host string, names []string) (vars variables, err error) {
	layers, err := f.Layers(host)
	for _, name := range names {
		for rank, layer := range slices.Backward(layers) {
			if e, ok := layer.Vars.Get(name); ok {
				v := Var{Name: name, Source: e.Pos.String(), Scope: Listed, Rank: rank, Untrusted: !f.Trusted()}
				if f.render(&v, host, e) {
					vars = append(vars, v)
				}
				break
			}
		}
	}
	return vars, err
}

// render fills in v, and returns false if the definition leaves the variable unset.
func (f *fileInventory) render(v *Var, host string, e value.Entry) (set bool) {
	text, isText := value.Text(e.Value)
	if isText && !value.IsTemplate(e.Value) {
		v.Value = text
		return true
	}
	rendered, _, err := f.Render(host, e)
	items, isList := value.Items(rendered)
	switch {
	case errors.As(err, &v.cause):
		if v.Problem = strings.TrimPrefix(v.cause.Summary, v.Source+": "); slices.Contains(secretVars, v.Name) {
			v.cause = &fault.Error{Hint: v.cause.Hint} // the expression may hold the secret
		}
	case rendered == nil || rendered == jinja.Omit:
		return false
	case isList && v.Name == "pinhop_allow":
		for _, item := range items {
			v.Value += value.Str(item) + ","
		}
	default:
		if v.Value, isText = value.Text(rendered); !isText {
			v.Problem = "expected text or a number, not a list or a map"
		}
	}
	return true
}
