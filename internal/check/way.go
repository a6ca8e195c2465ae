package check

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/resolver"
)

// Way is one route to a host.
type Way struct {
	Host       string `json:"host"`
	Connection string `json:"connection,omitempty"`
	Container  string `json:"container,omitempty"`
	Hop
	Jumps []Hop `json:"jumps,omitempty"`
	// Unknown is what only a run can tell of it.
	Unknown string `json:"unknown,omitempty"`

	visit  *engine.Visit
	socket string // the ControlPath under plain Ansible
}

// Hop is one login on a way.
type Hop struct {
	Address string `json:"address,omitempty"`
	Port    int    `json:"port,omitempty"`
	User    string `json:"user,omitempty"`
	// Keys are the files that would be offered. Login names the other credentials.
	Keys  []string `json:"keys,omitempty"`
	Login []string `json:"login,omitempty"`
	// Program is that of a ProxyCommand that leads here. Its arguments may be secret.
	Program string `json:"program,omitempty"`

	line string
}

func hopOf(hop *resolver.Hop) Hop {
	h := Hop{Address: hop.Addresses[0], Port: hop.Port, User: hop.User, Keys: hop.Login.KeyFiles}
	if hop.Login.Key != "" {
		h.Login = append(h.Login, "inline key")
	}
	if hop.Login.Agent != "" && !hop.Login.OnlyKeyFiles {
		h.Login = append(h.Login, "agent")
	}
	if hop.Login.Password != "" {
		h.Login = append(h.Login, "password")
	}
	if hop.Command != nil {
		h.Program, h.line = hop.Command.Program, string(hop.Command.Line)
	}
	return h
}

func (h Hop) endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

func (h Hop) String() string {
	if h.Program != "" {
		return h.User + "@" + h.endpoint() + " by " + h.Program
	}
	return h.User + "@" + h.endpoint()
}

func (h Hop) credentials() string {
	all := slices.Clone(h.Login)
	if len(h.Keys) > 0 {
		all = slices.Insert(all, 0, "key "+strings.Join(h.Keys, ", "))
	}
	return cmp.Or(strings.Join(all, ", "), "no key")
}

func (w *Way) overSSH() bool { return w.Address != "" }

func (w *Way) via() (text string) {
	for _, jump := range slices.Backward(w.Jumps) {
		text += " via " + jump.String()
	}
	return text
}

// end returns the way without its jumps.
func (w *Way) end() string {
	switch {
	case w.Unknown != "":
		return "unknown: only a run can tell " + w.Unknown
	case w.Connection == "local":
		return "this machine"
	case !w.overSSH():
		return "by the connection type " + w.Connection
	case w.Container != "":
		return fmt.Sprintf("container %s on %s (%s)", w.Container, w.Hop, w.credentials())
	}
	return fmt.Sprintf("%s (%s)", w.Hop, w.credentials())
}

func (w *Way) String() string { return w.end() + w.via() }

// machine returns what is equal for ways that must end at one machine. Users have no say in that.
func (w *Way) machine() (key string) {
	for _, hop := range append(slices.Clip(w.Jumps), w.Hop) {
		key += hop.line + "\x00" + hop.endpoint() + "\x00"
	}
	return key + w.Container
}

// ways holds each way once.
type ways struct {
	all   []*Way
	known map[[3]string]*Way
}

func (ws *ways) add(v *engine.Visit) *Way {
	w := &Way{Host: v.Name, Unknown: v.Unknown, visit: v}
	if route := v.Route; route != nil {
		if w.Host, w.Connection = route.Name, route.Connection; route.Container != nil {
			w.Container = route.Container.Name
		}
		if route.Target != nil {
			w.Hop = hopOf(route.Target)
			for _, jump := range route.Target.Jumps() {
				w.Jumps = append(w.Jumps, hopOf(jump))
			}
		}
	}
	key := [3]string{w.Host, w.String(), w.machine()}
	if ws.known[key] == nil {
		if ws.known == nil {
			ws.known = map[[3]string]*Way{}
		}
		if ws.all, ws.known[key] = append(ws.all, w), w; w.overSSH() && w.Container == "" {
			w.socket = controlPath(v)
		}
	}
	return ws.known[key]
}

// with returns the ways by SSH, and those of others for the hosts that have none here.
func (ws *ways) with(others *ways) []*Way {
	has := map[string]bool{}
	for _, w := range ws.all {
		has[w.Host] = has[w.Host] || w.overSSH()
	}
	more := slices.DeleteFunc(slices.Clone(others.all), func(w *Way) bool { return has[w.Host] })
	return slices.DeleteFunc(slices.Concat(ws.all, more), func(w *Way) bool { return !w.overSSH() })
}
