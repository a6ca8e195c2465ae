package engine

import (
	"context"
	"io"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/pool"
)

// AdHoc is a run without a playbook. It lends the shell that a task would get on each host of a pattern.
type AdHoc struct {
	Hosts []string
	Forks int
	Name  string // of the run, in the ledger

	play *play
}

// adHocTitle is what the ledger calls the work of an AdHoc.
const adHocTitle = "pinhop run"

// Reach finds the hosts, asks for the passwords that the options say to, and holds the inventory rules. Person gets
// the daemon's questions, and all warnings. Unless there is an error, Close must follow.
func Reach(ctx context.Context, cfg *config.Config, options Options, pattern string, person pool.Asker) (*AdHoc, error) {
	stderr := options.Stderr
	options.Stdout, options.Stderr = io.Discard, io.Discard // what is said of the settings is about a play's output
	r, err := newRun(ctx, cfg, options)
	r.Stderr, r.reporter = stderr, warningsTo(person.Warn)
	a := &AdHoc{Forks: r.Forks, Name: ledger.RunName(r.id), play: &play{run: r}}
	if err == nil {
		_, _, err = r.load()
	}
	if err == nil {
		r.client.Asker.Ask = person.Ask
		err = a.choose(pattern)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *AdHoc) choose(pattern string) error {
	r := a.play.run
	loaded := playbook.Bare(r.hosts.dir.Path, pattern, adHocTitle)
	p := r.unstarted(loaded)
	a.play, r.SkipTags = p, nil
	if _, err := p.open(); err != nil {
		return err
	} else if p.batch = p.all; len(p.all) == 0 {
		return fault.New("no host is left of the pattern %q", pattern).WithHint("`pinhop inventory --graph` lists the hosts and groups")
	}
	for _, h := range p.all {
		a.Hosts = append(a.Hosts, h.name)
	}
	if err := r.askPasswords(); err != nil {
		return err
	}
	r.tally.begun = true
	return r.holdRulesAhead([]*playbook.Playbook{{Plays: []*playbook.Play{loaded}}})
}

// Shell returns one of Hosts, which must be Released. It is safe for concurrent use.
func (a *AdHoc) Shell(name string) (*shell.Host, error) {
	attempt := a.play.aside(a.play.Gather, a.play.hosts.host(name))
	h, _, err := attempt.target.shell()
	if err == nil {
		err = attempt.k.problem
	}
	return h, err
}

// Close ends the run's shells and helpers.
func (a *AdHoc) Close() {
	r := a.play.run
	if r.tally.begun {
		r.leave()
	}
	(&Inspection{run: r}).Close()
}

// warningsTo is a report.Reporter that passes on warnings alone.
type warningsTo func(string)

func (warn warningsTo) Report(e report.Event) {
	if e.Kind == report.Warning {
		warn(e.Text)
	}
}
