// Package resolver turns a name and its variables into a Route, with the source of each field, and
// holds the guards that refuse a name whose machine cannot be told for sure. It asks DNS and
// `ssh -G`, and connects to no host. It may import config and inventory.
package resolver

import (
	"context"
	"slices"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/value"
)

// A Resolver holds caches, and nothing that belongs to one project. It is safe for concurrent use.
type Resolver struct {
	inventories *inventory.Reader
	hostsFiles  *stamp.Cache[hostsFile]
	sshConfigs  *stamp.Cache[sshValues]
	common      *commonSettings
	dns         *dnsClient
}

// New returns a Resolver with empty caches.
func New() *Resolver {
	return &Resolver{
		inventories: inventory.NewReader(),
		hostsFiles:  stamp.NewCache[hostsFile](64),
		sshConfigs:  stamp.NewCache[sshValues](8192),
		common:      &commonSettings{byLine: stamp.NewCache[*template](1024)},
		dns:         newDNSClient(),
	}
}

// Purpose says what a route is wanted for, which decides the settings that bear on it.
type Purpose int

const (
	// ForTask is for running commands as Ansible would.
	ForTask Purpose = iota
	// ForSSH is for relaying an ssh client's sessions. Passwords may be asked for.
	ForSSH
	// ForTunnel is for a byte pipe to the target, where someone else logs in.
	ForTunnel
)

// Request asks for the route of one name.
type Request struct {
	Name    string
	Purpose Purpose
	// User and Port, if set, beat every other source.
	User string
	Port int
	// SSHFlags are those of an ssh client. The ones that say how to reach a host and judge its key beat every other source.
	SSHFlags []string
	// DelegatedBy is the play's host, when Name is a task's delegate_to.
	DelegatedBy string
	// Inventory, if set, is used in place of the inventory that the configuration names.
	Inventory Inventory
	// Ask, if set, asks a person for a vault's password.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
}

// job is the state of one request.
type job struct {
	*Resolver
	ctx context.Context
	cfg *config.Config
	req Request
	inv Inventory

	route *Route
	// allowing holds the hosts whose pinhop_allow counts for this request.
	allowing []*subject
	jumping  []string // the jump hosts being resolved, to catch loops
}

// subject is a host together with its variables.
type subject struct {
	name   string
	listed bool
	vars   variables
	from   string // why this host is the one that is meant
}

func (r *Resolver) start(ctx context.Context, cfg *config.Config, req Request) (*job, error) {
	j := &job{Resolver: r, ctx: ctx, cfg: cfg, req: req, inv: req.Inventory, route: &Route{From: map[string]string{}}}
	if j.inv != nil {
		return j, nil
	}
	var err error
	j.inv, err = r.files(ctx, cfg, req)
	return j, err
}

// Resolve returns the route for a request, or an error that says why there is none.
func (r *Resolver) Resolve(ctx context.Context, cfg *config.Config, req Request) (*Route, error) {
	j, err := r.start(ctx, cfg, req)
	if err != nil {
		return nil, err
	}
	s, err := j.identify()
	if err != nil {
		return nil, err
	}
	return j.routeOf(s)
}

// Identify returns the host that a request means: the first step of Resolve, alone.
func (r *Resolver) Identify(ctx context.Context, cfg *config.Config, req Request) (string, error) {
	j, err := r.start(ctx, cfg, req)
	if err != nil {
		return "", err
	}
	s, err := j.identify()
	if err != nil {
		return "", err
	}
	return s.name, nil
}

func (j *job) subject(name, from string) (*subject, error) {
	listed, err := j.inv.Has(j.ctx, name)
	if err != nil {
		return nil, err
	}
	vars, err := j.inv.Vars(j.ctx, name)
	if err != nil {
		return nil, err
	}
	vars = slices.Clone(vars)
	for _, s := range j.cfg.Ansible.Settings() {
		vars = append(vars, Var{Name: s.Variable, Value: s.Value, Source: s.Source, Scope: Shared, Rank: rankConfig, Untrusted: !s.Trusted})
	}
	return &subject{name: name, listed: listed, vars: vars, from: from}, nil
}

// routeOf takes steps two to five for the host that step one found.
func (j *job) routeOf(s *subject) (*Route, error) {
	route := j.route
	route.Name, route.Listed, route.From["name"] = s.name, s.listed, s.from
	j.allowing = append(j.allowing, s)

	connection, err := s.vars.get("ansible_connection")
	if err != nil {
		return nil, err
	}
	route.Connection, route.From["connection"] = "ssh", connection.sourceOr("default")
	if !meansSSH(connection.Value) {
		switch {
		case j.req.Purpose == ForTask:
			route.Connection = value.ShortName(connection.Value)
			return route, j.guardLocalDelegate(s, connection)
		case inventory.IsLocalhost(s.name): // to ssh, this is the SSH server on this machine
			s = &subject{name: s.name}
		default:
			return nil, fault.At(connection.Source, "%q is reached by the connection type %q, not by SSH", s.name, connection.Value)
		}
	}

	if route.Container, s, err = j.physical(s); err != nil {
		return nil, err
	}
	if route.Target, err = j.target(s); err != nil {
		return nil, err
	}
	if j.req.DelegatedBy != "" && !s.listed && route.Target.From["address"] == fromDNS {
		j.warn("the delegate %q is not in the inventory or a hosts file; DNS says that it is %s",
			s.name, route.Target.Addresses[0])
	}
	return route, nil
}

func (j *job) warn(format string, args ...any) {
	j.route.Warnings = appendNew(j.route.Warnings, fault.New(format, args...).Error())
}

func (j *job) noEffect(setting, source string) {
	j.route.NoEffect = appendNew(j.route.NoEffect, setting+" ("+source+")")
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
