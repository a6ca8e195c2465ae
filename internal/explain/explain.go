// Package explain sets out a route for people and for scripts. It may import resolver and fault.
package explain

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

// Report is the JSON of `pinhop explain`. It holds no secret.
type Report struct {
	Asked      string `json:"asked"`
	Listed     bool   `json:"in_inventory"`
	Connection string `json:"connection"`
	Hop
	Jumps     []Hop      `json:"jumps"`
	Container *Container `json:"container,omitempty"`
	NoEffect  []string   `json:"no_effect"`
	Warnings  []string   `json:"warnings"`
}

// Hop is the target, or one jump host.
type Hop struct {
	Name            string            `json:"name"`
	Address         string            `json:"address"`
	Addresses       []string          `json:"addresses"`
	Port            int               `json:"port"`
	User            string            `json:"user"`
	Keys            []string          `json:"keys"`
	Agent           string            `json:"agent,omitempty"`
	Password        bool              `json:"has_password"`
	SystemSSH       map[string]string `json:"system_ssh,omitempty"` // options for a login that needs it
	HostKeyChecking string            `json:"host_key_checking"`
	KnownAs         string            `json:"known_as"`
	ProxyCommand    string            `json:"proxy_command,omitempty"` // its program alone
	From            map[string]string `json:"from"`
}

// Container says how the target is entered.
type Container struct {
	Name         string `json:"name"`
	User         string `json:"user"`
	PhysicalHost string `json:"physical_host"`
	Tech         string `json:"tech"`
}

// Of returns the report on the route of a name.
func Of(asked string, route *resolver.Route) Report {
	r := Report{
		Asked: asked, Listed: route.Listed, Connection: route.Connection, Jumps: []Hop{},
		Hop:      Hop{Addresses: []string{}, Keys: []string{}, From: map[string]string{}},
		NoEffect: append([]string{}, route.NoEffect...), Warnings: append([]string{}, route.Warnings...),
	}
	if target := route.Target; target != nil {
		r.Hop = hopOf(target)
		for _, jump := range target.Jumps() {
			r.Jumps = append(r.Jumps, hopOf(jump))
		}
		if c := route.Container; c != nil {
			r.Container = &Container{c.Name, c.User, target.Name, c.Tech}
		}
	}
	r.Name = route.Name
	maps.Copy(r.From, route.From)
	return r
}

func hopOf(hop *resolver.Hop) Hop {
	h := Hop{
		Name: hop.Name, Address: hop.Addresses[0], Addresses: hop.Addresses, Port: hop.Port, User: hop.User,
		Keys: append([]string{}, hop.Login.KeyFiles...), Agent: hop.Login.Agent, Password: hop.Login.Password != "",
		HostKeyChecking: hop.HostKeys.Policy, KnownAs: hop.HostKeys.Names[0], From: maps.Clone(hop.From),
	}
	if system := hop.Login.System; system != nil {
		h.SystemSSH = system.Options
	}
	if hop.Command != nil {
		h.ProxyCommand = hop.Command.Program
	}
	return h
}

// Print writes the report as a table of field, value and source.
func (r Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(field, value, source string) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", field, fault.Printable(value), fault.Printable(source))
	}
	row("name", r.Name, r.From["name"])
	if r.Connection != "ssh" {
		row("connection", r.Connection+", which pinhop leaves alone", r.From["connection"])
	} else {
		if c := r.Container; c != nil {
			row("container", fmt.Sprintf("%s as %s, on %s, by %s", c.Name, c.User, c.PhysicalHost, c.Tech), r.From["container"])
		}
		r.rows("", row)
	}
	for i, jump := range r.Jumps {
		next := r.Hop
		if i+1 < len(r.Jumps) {
			next = r.Jumps[i+1]
		}
		row(fmt.Sprint("jump ", i+1), jump.Name, next.From["jumps"])
		jump.rows("  ", row)
	}
	err := table.Flush()
	if len(r.NoEffect) > 0 {
		fmt.Fprintln(out, "no effect:", fault.Printable(strings.Join(r.NoEffect, ", ")))
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(out, "warning:", warning)
	}
	return err
}

func (h Hop) rows(indent string, row func(field, value, source string)) {
	row(indent+"address", strings.Join(h.Addresses, ", "), h.From["address"])
	row(indent+"port", fmt.Sprint(h.Port), h.From["port"])
	row(indent+"user", h.User, h.From["user"])
	for _, key := range h.Keys {
		row(indent+"key", key, h.From["key"])
	}
	if h.Agent != "" {
		row(indent+"agent", h.Agent, h.From["agent"])
	}
	if h.Password {
		row(indent+"password", "set", h.From["password"])
	}
	if source := h.From["pin"]; source != "" {
		row(indent+"PIN", "set", source)
	}
	for _, option := range slices.Sorted(maps.Keys(h.SystemSSH)) {
		row(indent+"by ssh", option+" "+h.SystemSSH[option]+", if need be", h.From[option])
	}
	row(indent+"host key", fmt.Sprintf("checking %s, as %s", h.HostKeyChecking, h.KnownAs), h.From["host_key_checking"])
	if h.ProxyCommand != "" {
		row(indent+"through", "the ProxyCommand "+h.ProxyCommand, h.From["jumps"])
	}
}
