package resolver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
)

type files map[string]string

// example is a project, a request, and the route or the error that should come of them. Unless it
// has a pinhop.yaml, the inventory is the file hosts. The port is 22 by default, and the user "me".
type example struct {
	name      string
	hosts     string
	files     files
	sshConfig string
	env       []string
	dns       []string
	ask       Request

	route string            // as sketch gives it
	from  map[string]string // some of the target's sources
	fails []string
	warns string
}

func check(t *testing.T, examples []example) {
	t.Parallel()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			b := e.bed(t)
			route, err := resolve(New(), b, e.ask)
			if e.fails != nil {
				testbed.Fails(t, err, e.fails...)
				return
			}
			testbed.Must(t, err)
			if got := sketch(route); got != e.route {
				t.Errorf("the route is %q, not %q", got, e.route)
			}
			for field, want := range e.from {
				if got := route.Target.From[field]; got != b.Text(want) {
					t.Errorf("%s is from %q, not %q", field, got, want)
				}
			}
			if got := strings.Join(route.Warnings, "\n"); !strings.Contains(got, e.warns) || e.warns == "" && got != "" {
				t.Errorf("the warnings are %q, not %q", got, e.warns)
			}
		})
	}
}

func (e example) bed(t *testing.T) *testbed.Bed {
	b := testbed.New(t)
	b.DNS(slices.Clone(e.dns)...)
	b.SSHConfig(b.Text(e.sshConfig) + "\nHost *\n  Port 22\n  User me")
	b.Write("hosts", e.hosts)
	b.Env = append(b.Env, e.env...)
	for name, text := range e.files {
		b.Write(name, text)
	}
	settings := b.Read("pinhop.yaml") + "\ninventory: [hosts]\n"
	if !strings.Contains(settings, "dns:") {
		settings += "dns: {servers: ['<dns>']}"
	}
	b.Write("pinhop.yaml", settings)
	return b
}

func resolve(r *Resolver, b *testbed.Bed, req Request) (*Route, error) {
	cfg, err := config.Load(b.Caller())
	testbed.Must(b.T, err)
	if req.DelegatedBy == "" {
		req.Name = cmp.Or(req.Name, "db")
	}
	return r.Resolve(b.T.Context(), cfg, req)
}

// sketch returns "NAME: USER@ADDRESS:PORT via …".
func sketch(route *Route) string {
	if route.Target == nil {
		return route.Name + ": " + route.Connection
	}
	var parts []string
	for hop := route.Target; hop != nil; hop = hop.Via {
		parts = append(parts, strings.Join(append([]string{hop.String()}, hop.Addresses[1:]...), " or "))
		if hop.Command != nil {
			parts = append(parts, "`"+string(hop.Command.Line)+"`")
		}
	}
	if c := route.Container; c != nil {
		parts[0] = fmt.Sprintf("%s in %s on %s", c.User, c.Name, parts[0])
	}
	return route.Name + ": " + strings.Join(parts, " via ")
}
