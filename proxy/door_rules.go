package proxy

import (
	"cmp"
	"io"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// rules holds some of a client's hosts to the inventory rules. Without hosts, it only says what the rules are.
func (c *call) rules() (result *wire.Result, err error) {
	rec := c.record("api", "rules")
	defer func() { rec.end(nil, err) }()
	cfg, req, err := c.prepare(resolver.ForTask)
	if err != nil {
		return nil, err
	}
	set, err := rules.Load(cfg)
	if set == nil || err != nil {
		return new(wire.Result), err
	}
	inv := &clientVariables{clientInventory: c.inventory(cfg), parsed: map[string]any{}}
	inv.lines = sync.OnceValue(func() *inventory.Inventory { return inv.files(c.ctx) })
	files := lookup.Controller{Ctx: c.ctx, Config: cfg, Path: []string{cfg.Caller.Dir}, Decrypt: inv.decrypt}
	files.Select = func(pattern string) (hosts, _ []string, err error) {
		hosts, err = inv.Select(pattern)
		return hosts, nil, err
	}
	trial := rules.Trial{Inventory: inv, Env: files.Env(), Dir: cfg.Caller.Dir, Memory: new(rules.Memory)}
	if earlier, found, _ := c.judged.PeekOrAdd(c.req.RunID, trial.Memory); found {
		trial.Memory = earlier
	}
	if c.req.MayLogIn {
		trial.Ask = func(host, command string) (string, error) {
			req := req
			req.Name, req.Inventory = host, c.inventory(cfg)
			return c.probe(cfg, req, command)
		}
	}
	var findings finding.List
	unasked, err := set.Judge(trial, c.req.Hosts, &findings)
	for _, f := range findings.Of(finding.Warning) {
		c.warn(f.Fault(finding.Some).Error())
	}
	return &wire.Result{Rules: &wire.Rules{Renames: set.Renames, Unasked: unasked}}, cmp.Or(err, findings.Err())
}

// probe runs a rule's question on a host.
func (c *call) probe(cfg *config.Config, req resolver.Request, command string) (string, error) {
	route, err := c.resolver.Resolve(c.ctx, cfg, req)
	switch {
	case err != nil, route.Connection == "local": // a later task may have what it takes, or else will say what is wrong
		return "", rules.ErrLater
	case route.Target == nil:
		return "", fault.New("it is reached by the connection type %q, not by SSH", route.Connection)
	}
	rec := c.record("api", "command")
	rec.Name = req.Name
	rec.take(route)
	var output strings.Builder
	status, err := remote.Host{Pool: c.pool, Route: route, Asker: rec.asker()}.Run(c.ctx, remote.Command{
		Line: command, Stdin: strings.NewReader(""), Stdout: &output, Stderr: io.Discard, MaxOutput: 1 << 20,
	})
	rec.end(&status, err)
	return output.String(), err
}

// clientVariables is the rules.Inventory of a client that holds its own.
type clientVariables struct {
	*clientInventory
	lines  func() *inventory.Inventory
	parsed map[string]any // by their JSON, which many hosts share
}

func (inv *clientVariables) Variable(host, name string) (value.Entry, bool, error) {
	if name == "groups" { // the same for all
		host = "localhost"
	}
	answer, err := inv.meet(inv.call.ctx, wire.Query{Topic: wire.Variable, Text: host, Name: name})
	if err != nil || len(answer.Vars) == 0 {
		return value.Entry{}, false, err
	}
	v := answer.Vars[0]
	e := value.Entry{Key: name, Pos: value.Pos{File: v.Source, Line: answer.Line}}
	if v.OfHost+v.OfGroup != "" {
		if pos, ok := inv.lines().Written(v.OfHost+v.OfGroup, v.OfGroup != "", name); ok {
			e.Pos = pos
		}
	}
	if _, known := inv.parsed[v.Value]; !known {
		inv.parsed[v.Value], err = value.ParseJSON(v.Value, v.Source)
	}
	e.Value = inv.parsed[v.Value]
	return e, true, err
}

func (inv *clientVariables) Select(pattern string) ([]string, error) {
	answer, err := inv.ask(inv.call.ctx, wire.Select, pattern)
	return answer.Names, err
}

func (inv *clientVariables) decrypt(token value.Vaulted) (string, error) {
	answer, err := inv.ask(inv.call.ctx, wire.Decrypt, string(token))
	return answer.Text, err
}
