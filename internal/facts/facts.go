// Package facts gathers what Ansible's setup tells of a host, in one round trip. The host prints files
// and runs a handful of programs; all parsing is done here, and trusts nothing.
// It may import shell, ini, pyregex, value, words and fault.
package facts

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// Request holds the options of setup.
type Request struct {
	// Whole makes it an error, and not a warning, if the host is of a kind that has only some facts gathered.
	Whole           bool
	Subsets, Filter []string
	Path            string // of the local facts; none if it is empty
	Timeout         int    // in seconds, for each mount that is not the host's own disk
	Warn            func(message string)
}

// Lacking is the error for facts that were asked for, and that only Ansible's module has. Its text names them.
type Lacking string

func (l Lacking) Error() string { return "setup does not gather " + string(l) }

// maxAnswer is the most that a host may print for its facts.
const maxAnswer = 32 << 20

// Gather returns a host's facts under the names that setup's result has, with all text marked Unsafe.
func Gather(ctx context.Context, host *shell.Host, req Request) (*value.Map, error) {
	chosen, err := choose(req.Subsets)
	if err != nil {
		return nil, err
	}
	exports, err := host.Exports()
	if err != nil {
		return nil, err
	}
	r := &report{Request: req, env: new(value.Map)}
	environ, err := host.Environ(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range environ {
		if name, text, ok := strings.Cut(strings.ToValidUTF8(entry, "?"), "="); ok {
			r.env.Put(name, text)
		}
	}
	mark := rand.Text()
	ran, err := host.Script(ctx, shell.Request{Text: r.script(chosen, exports, mark), MaxOutput: maxAnswer})
	if err != nil {
		return nil, err
	}
	r.read(ran.Stdout, mark)
	if !r.has("end") {
		return nil, fault.New("cannot gather facts: the script ended early, with status %d", ran.Status).
			WithHint("the host needs a POSIX shell, with grep and uname on its PATH")
	}
	if req.Whole && r.uname().system != "Linux" {
		return nil, Lacking("all facts outside Linux")
	}
	return req.named(r.parse(chosen))
}

func (r *report) parse(chosen []*family) *value.Map {
	r.facts = new(value.Map)
	var lacking []string
	for _, f := range chosen {
		if f.linuxOnly && r.uname().system != "Linux" {
			lacking = append(lacking, f.name)
		} else {
			f.parse(r)
		}
	}
	if lacking != nil {
		r.Warn("pinhop gathers these subsets of facts only on Linux: " + strings.Join(lacking, ", "))
	}
	return r.facts
}

// named gives facts their full names, and keeps those that pass the filter. A pattern must not come back
// empty only because its facts are never gathered.
func (req Request) named(facts *value.Map) (*value.Map, error) {
	all := value.MapOf("gather_subset", value.ListOf(req.Subsets), "module_setup", true)
	if len(req.Subsets) == 0 {
		all.Put("gather_subset", value.ListOf([]string{"all"}))
	}
	for _, e := range facts.Entries() {
		all.Put("ansible_"+strings.ReplaceAll(e.Name(), "-", "_"), e.Value)
	}
	kept := new(value.Map)
	for _, e := range all.Sorted() {
		if len(req.Filter) == 0 || slices.ContainsFunc(req.Filter, func(pattern string) bool { return passes(e.Name(), pattern) }) {
			kept.Put(e.Key, value.MarkUnsafe(e.Value))
		}
	}
	for _, pattern := range req.Filter {
		missed := Ungathered(pattern) || slices.ContainsFunc(ungathered, func(name string) bool { return passes("ansible_"+name, pattern) })
		if missed && !slices.ContainsFunc(kept.Entries(), func(e value.Entry) bool { return passes(e.Name(), pattern) }) {
			return nil, Lacking("the facts that the filter " + pattern + " asks for")
		}
	}
	return kept, nil
}

func passes(name, pattern string) bool {
	return pattern == "" || pyregex.Wildcard(pattern)(name) || pyregex.Wildcard("ansible_"+pattern)(name)
}

var ungathered = strings.Fields(`python python_version system_capabilities system_capabilities_enforced systemd
	devices device_links lvm fibre_channel_wwn locally_reachable_ips form_factor system_vendor
	bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version
	chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial product_uuid product_version facter`)

// Ungathered reports whether Ansible has a fact on Linux, named here without "ansible_", that Gather never returns.
func Ungathered(name string) bool {
	return slices.Contains(ungathered, name) || strings.HasPrefix(name, "facter_") || strings.HasPrefix(name, "ohai_")
}
