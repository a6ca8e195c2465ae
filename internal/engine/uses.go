package engine

import (
	"cmp"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// checkUses refuses playbooks that need what is missing. For --syntax-check -v, it first lists all that they use.
func (r *run) checkUses(books []*playbook.Playbook) error {
	listing := r.SyntaxCheck && r.Verbosity > 0
	var uses []playbook.Use
	for _, book := range books {
		if uses = append(uses, book.Uses...); listing || !r.bridge.Installed() {
			further := r.loader.Survey(book)
			for i := range further { // with Ansible, what lies there is refused if it is reached, as Ansible would
				further[i].Needed = further[i].Needed && !r.bridge.Installed()
			}
			uses = append(uses, further...)
		}
	}
	if listing {
		r.listUses(uses)
	} else if r.ListHosts || r.ListTasks || r.ListTags {
		return nil
	}
	refusal := playbook.Refusal(uses)
	for _, use := range uses {
		if refusal == nil && !listing && use.Way == playbook.Missing && use.Kind != "lookup" {
			r.Warn(fault.Of(use.Problem).At(use.At).Error())
		}
	}
	return refusal
}

// listUses prints each module and plugin once, with its first place.
func (r *run) listUses(uses []playbook.Use) {
	ways := []playbook.Way{playbook.Native, playbook.Standalone, playbook.Bridged, playbook.Missing}
	order := func(a, b playbook.Use) int {
		return cmp.Or(slices.Index(ways, a.Way)-slices.Index(ways, b.Way), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	}
	uses = slices.Clone(uses)
	slices.SortStableFunc(uses, order)
	table := tabwriter.NewWriter(r.Stdout, 0, 0, 3, ' ', 0)
	for _, use := range slices.CompactFunc(uses, func(a, b playbook.Use) bool { return order(a, b) == 0 }) {
		if r.JSON {
			r.printJSON(value.MapOf("event", "use", "way", string(use.Way), "kind", use.Kind, "name", use.Name, "source", use.At.String()))
		} else {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", use.Way, use.Kind, fault.Printable(use.Name), use.At)
		}
	}
	_ = table.Flush() // the run goes on without a reader
}
