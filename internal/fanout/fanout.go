// Package fanout runs one command on many hosts, and groups those that answer alike. It may import engine.
package fanout

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/pool"
)

// Options are those of a play that bear on reaching a host, and the command.
type Options struct {
	engine.Options
	Pattern string
	// Command is a line for the shell if it has one element, and else a program and its arguments.
	Command []string
	// Timeout, if set, limits each host from its turn on.
	Timeout time.Duration
	Person  pool.Asker
	// Columns is the width of Stderr, if progress is to be shown there.
	Columns int
}

// Run returns an error only if the command was sent nowhere. The end of ctx stops what is running, and starts no more.
func Run(ctx context.Context, cfg *config.Config, o Options) (*Report, error) {
	status := &progress{out: o.Stderr, columns: o.Columns}
	fleet, err := engine.Reach(ctx, cfg, o.Options, o.Pattern, status.around(o.Person))
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	defer status.show(len(fleet.Hosts))()

	groups := newGrouping(keptInAll)
	var running errgroup.Group
	running.SetLimit(fleet.Forks)
	for _, name := range fleet.Hosts {
		running.Go(func() error {
			status.begin(name)
			got := o.on(ctx, fleet, name)
			groups.add(name, got)
			status.end(name, got.Outcome)
			return nil
		})
	}
	_ = running.Wait() // each host has its own error
	return &Report{Run: fleet.Name, Groups: groups.sorted(fleet.Hosts)}, nil
}

var errOverdue = errors.New("overdue")

func (o *Options) on(ctx context.Context, fleet *engine.AdHoc, name string) *answer {
	got := new(answer)
	if ctx.Err() != nil {
		got.Outcome = NotStarted
		return got
	} else if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.Timeout, errOverdue)
		defer cancel()
	}
	var ran shell.Result
	host, err := fleet.Shell(name)
	if err == nil {
		defer host.Release()
		ran, err = host.Command(ctx, shell.Request{
			Text:   "exec " + words.Join(host.Executable, "-c", o.line()),
			Stdout: fault.LimitOutput(&got.stdout, host.MaxOutput), Stderr: fault.LimitOutput(&got.stderr, host.MaxOutput),
		})
	}
	switch {
	case err == nil && ran.Status < 0:
		got.Outcome, got.Signal = Failed, -ran.Status
	case err == nil && ran.Status > 0:
		got.Outcome, got.ExitStatus = Failed, &ran.Status
	case err == nil:
		got.Outcome, got.ExitStatus = OK, &ran.Status
	case errors.Is(context.Cause(ctx), errOverdue):
		got.Outcome = TimedOut
	case ctx.Err() != nil:
		got.Outcome = Interrupted
	case fault.IsUnreachable(err): // without its name, the hosts behind one dead jump go together
		got.Outcome, got.Error = Unreachable, strings.TrimPrefix(err.Error(), `cannot reach "`+name+`": `)
	default:
		got.Outcome, got.Error = Failed, err.Error()
	}
	return got
}

func (o *Options) line() string {
	if len(o.Command) == 1 {
		return o.Command[0]
	}
	return words.Join(o.Command...)
}
