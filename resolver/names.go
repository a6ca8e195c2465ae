package resolver

import (
	"context"
	"slices"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/value"
)

// Names returns the hosts of the configured inventory that are reached by SSH, as far as that can
// be told without resolving them. Ask is as in Request.
func (r *Resolver) Names(ctx context.Context, cfg *config.Config, ask func(context.Context, string, bool) (string, error)) ([]string, error) {
	inv, err := r.files(ctx, cfg, Request{Ask: ask})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(inv.Names()), func(name string) bool {
		vars, _ := inv.definitions(name, []string{"ansible_connection"}) // ssh will be told what is wrong
		connection, _ := vars.pick("ansible_connection")
		return inventory.IsLocalhost(name) || connection.Problem == "" && !meansSSH(connection.Value)
	}), nil
}

// Placement is a host's IP addresses and their source, or the reason why it has none.
type Placement struct {
	Name      string
	Addresses []string
	From      string
	Problem   error
}

// Placements returns one for each host of the configured inventory that is named by more than its
// address, and is not the controller. Ask is as in Request.
func (r *Resolver) Placements(ctx context.Context, cfg *config.Config, ask func(context.Context, string, bool) (string, error)) ([]Placement, error) {
	inv, err := r.files(ctx, cfg, Request{Purpose: ForTunnel, Ask: ask})
	if err != nil {
		return nil, err
	}
	var all []Placement
	for _, name := range inv.Names() {
		j, _ := r.start(ctx, cfg, Request{Name: name, Purpose: ForTunnel, Inventory: inv}) // fails only without an Inventory
		s, err := j.subject(name, "")
		if err != nil {
			return nil, err
		}
		if connection, _ := s.vars.pick("ansible_connection"); !isIP(name) && !inventory.IsLocalhost(name) && value.ShortName(connection.Value) != "local" {
			p := Placement{Name: name}
			p.Addresses, p.From, p.Problem = j.placement(s)
			all = append(all, p)
		}
	}
	return all, nil
}

func (j *job) placement(s *subject) (addresses []string, from string, err error) {
	address, err := s.address(s.vars)
	if err == nil {
		err = checkAddress(Var{Value: s.name})
	}
	if err == nil {
		err = j.guardTwoAddresses(s)
	}
	if err != nil || isIP(address.Value) {
		return []string{canonical(address.Value)}, address.Source, err
	}
	hop, err := j.target(s)
	if err != nil {
		return nil, "", err
	} else if !isIP(hop.Addresses[0]) {
		return nil, "", fault.New("only its jump host can resolve %q", hop.Addresses[0])
	}
	return hop.Addresses, hop.From["address"], nil
}
