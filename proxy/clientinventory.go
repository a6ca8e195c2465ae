package proxy

import (
	"cmp"
	"context"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// clientInventory is the resolver.Inventory of a client that holds its own, as Ansible does. That
// is how scripts, plugins, vaults and add_host come to work without the daemon reading any of them.
type clientInventory struct {
	call     *call
	cfg      *config.Config
	answered map[wire.Query]*wire.Answer
}

func (c *call) inventory(cfg *config.Config) *clientInventory {
	inv := &clientInventory{call: c, cfg: cfg, answered: map[wire.Query]*wire.Answer{}}
	for name, vars := range c.req.Listed {
		answer := &wire.Answer{Has: true, Vars: vars}
		inv.answered[wire.Query{Topic: wire.Has, Text: name}], inv.answered[wire.Query{Topic: wire.Vars, Text: name}] = answer, answer
	}
	return inv
}

func (inv *clientInventory) ask(ctx context.Context, topic wire.Topic, name string) (*wire.Answer, error) {
	return inv.meet(ctx, wire.Query{Topic: topic, Text: name})
}

func (inv *clientInventory) meet(ctx context.Context, q wire.Query) (*wire.Answer, error) {
	if inv.answered[q] == nil {
		answer, err := inv.call.query(ctx, q)
		if err != nil {
			return new(wire.Answer), fault.New("cannot read the inventory for %q: %v", cmp.Or(inv.call.req.Name, q.Text), err)
		}
		inv.answered[q] = answer
	}
	return inv.answered[q], nil
}

func (inv *clientInventory) Has(ctx context.Context, name string) (bool, error) {
	answer, err := inv.ask(ctx, wire.Has, name)
	return answer.Has, err
}

func (inv *clientInventory) Hosts(ctx context.Context) ([]resolver.Listing, error) {
	answer, err := inv.ask(ctx, wire.Hosts, "")
	return answer.Hosts, err
}

func (inv *clientInventory) Vars(ctx context.Context, name string) ([]resolver.Var, error) {
	answer, err := inv.ask(ctx, wire.Vars, name)
	vars := make([]resolver.Var, len(answer.Vars))
	var files *inventory.Inventory
	for i, v := range answer.Vars {
		if vars[i] = v.Var; v.OfHost == "" && v.OfGroup == "" {
			continue
		}
		if files == nil {
			files = inv.files(ctx)
		}
		if pos, ok := files.Written(v.OfHost+v.OfGroup, v.OfGroup != "", v.Name); ok {
			vars[i].Source = pos.String()
		}
	}
	return vars, err
}

// files reads the client's inventory for its line numbers, which Ansible 2.14 does not keep for
// INI files. One that pinhop cannot read counts as empty, and the client's vaguer sources stand.
func (inv *clientInventory) files(ctx context.Context) *inventory.Inventory {
	view, err := inv.call.lines.Open(ctx, inv.cfg, inventory.Options{Passive: true})
	if err != nil {
		return new(inventory.Inventory)
	}
	return view.Inventory
}
