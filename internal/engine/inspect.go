package engine

import (
	"context"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/resolver"
)

// Inspection is a run that is loaded and looked at, but never started.
type Inspection struct {
	run   *run
	books []*playbook.Playbook
	last  *foresight
}

// Inspect loads what the options name, of which playbooks are optional. Close must follow, even with an error.
func Inspect(ctx context.Context, cfg *config.Config, options Options) (*Inspection, error) {
	r, err := newRun(ctx, cfg, options)
	in := &Inspection{run: r}
	r.inspected = true
	if err == nil {
		in.books, _, err = r.load()
	}
	return in, err
}

// Close ends the helpers that loading has started.
func (in *Inspection) Close() {
	if in.run.bridge != nil {
		in.run.bridge.Close()
	}
	in.run.abort(nil)
}

// AskPasswords asks for those that the options say to, which only a login needs.
func (in *Inspection) AskPasswords() error { return in.run.askPasswords() }

// Inventory returns the hosts as they are now: Foresee adds to them.
func (in *Inspection) Inventory() *inventory.View { return in.run.hosts.view }

// Resolver returns the one that the routes come from.
func (in *Inspection) Resolver() *resolver.Resolver { return in.run.resolver }

// Forks returns how many hosts are worked on at once.
func (in *Inspection) Forks() int { return in.run.Forks }

// Survey shows the route of each host within the limit, as a play that sets nothing would have it.
func (in *Inspection) Survey(see func(*Visit)) {
	play := playbook.Bare(in.run.hosts.dir.Path, "all", "")
	r := in.run
	defer func(startAt string, skipped []string) { r.startAt, r.SkipTags = startAt, skipped }(r.startAt, r.SkipTags)
	r.startAt, r.SkipTags = "", nil
	in.walk([]*playbook.Playbook{{Plays: []*playbook.Play{play}}}, see)
}

// Foresee shows where the playbooks' tasks will go: every delegated one, and each route of a play's own hosts.
// It reports whether the run may add hosts or groups that cannot be told.
func (in *Inspection) Foresee(see func(*Visit)) (shifting bool) {
	in.walk(in.books, see)
	return in.last.shifting != ""
}

func (in *Inspection) walk(books []*playbook.Playbook, see func(*Visit)) {
	in.last = &foresight{run: in.run, thorough: true, see: see, resolves: func(string) bool { return true }}
	in.last.walk(books)
}

// EachFolder calls do with the inventory as the plays of each folder see it, for the last Survey or Foresee.
// If no play had a host, it is called once, with the inventory as it is.
func (in *Inspection) EachFolder(do func()) error {
	if len(in.last.places) == 0 {
		do()
	}
	for _, place := range in.last.places {
		if err := in.run.hosts.enter(place.dir); err != nil {
			return err
		}
		do()
	}
	return nil
}

// Judge holds the hosts of the last Survey or Foresee to the inventory rules. Ask is as in rules.Trial.
func (in *Inspection) Judge(ask asker, findings *finding.List) error {
	if in.run.rules == nil {
		return nil
	}
	return in.last.judge(ask, findings)
}
