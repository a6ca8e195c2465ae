// Package engine runs playbooks. It may import wrap, report, proxy, playbook and the packages below those.
//
// A play runs in batches of hosts (batch.go). A batch walks the play's tree (walk.go) with all its hosts
// in step, or, under the free strategy, with each by itself. A step runs one task on many hosts
// (step.go), a task on one host is a job (job.go), perhaps a loop, of attempts (attempt.go), and an attempt reaches its
// host through the daemon (route.go), which decides where that is.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/proxy"
	"github.com/pinhop/pinhop/resolver"
)

// Options are ansible-playbook's command line. What is zero is left to ansible.cfg and the environment.
type Options struct {
	Playbooks                  []string
	Limit, StartAt             string
	ExtraVars, Tags, SkipTags  []string
	Check, Diff, ForceHandlers bool
	FlushCache                 bool
	ModulePath                 []string
	Forks, Verbosity           int
	// Variables holds the flags that a variable would override, such as ansible_user for -u.
	Variables                        map[string]string
	AskPassword, AskBecomePassword   bool
	PasswordFile, BecomePasswordFile string

	SyntaxCheck, ListHosts, ListTasks, ListTags bool
	JSON                                        bool

	Stdin          *os.File // may be nil
	Stdout, Stderr io.Writer
}

// The exit statuses are ansible-playbook's.
const (
	statusError       = 1
	statusFailed      = 2
	statusUnreachable = 4
	statusUnparsed    = 4
	statusInterrupted = 99
)

// run is one call of Run.
type run struct {
	Options
	settings
	*console
	// ctx ends with an interruption, or with an error that ends the whole run.
	ctx   context.Context
	abort context.CancelCauseFunc
	cfg   *config.Config
	id    string

	hosts *directory
	// extra has what renames add to writtenExtra.
	extra, writtenExtra *value.Map
	rules               *rules.Set
	judging             judging
	inspected           bool // it will never start
	// foresight is set while the playbooks are walked ahead of the run.
	foresight *foresight
	files     lookup.Controller
	bridge    *bridge.Bridge
	loader    *playbook.Loader
	client    *proxy.Client
	resolver  *resolver.Resolver
	local     shell.Local
	// slots has one entry for each task that is under way.
	slots        chan struct{}
	edits        sync.Map // to *sync.Mutex
	interrupting sync.Once

	// current is the play that is running.
	current atomic.Pointer[play]
	// startAt is the name of the task to start at, until it has been found.
	startAt string
	mu      sync.Mutex
	stats   *value.Map
	tally   tally
}

var errInterrupted = errors.New("interrupted")

// Run does what the options ask, tells of it and of any error, and returns the exit status. The end
// of ctx is an interruption.
func Run(ctx context.Context, cfg *config.Config, options Options) int {
	r, err := newRun(context.WithoutCancel(ctx), cfg, options)
	defer r.abort(nil)
	defer r.sumUp()
	defer context.AfterFunc(ctx, r.interrupt)()

	status := statusError
	if err == nil {
		status, err = r.all()
	}
	if ctx.Err() != nil || errors.Is(context.Cause(r.ctx), errInterrupted) {
		r.interrupt()
		return statusInterrupted
	} else if err != nil {
		r.report(report.Event{Kind: report.Error, Text: err.Error()})
	}
	return status
}

// newRun returns a run that can at least report, even with an error.
func newRun(ctx context.Context, cfg *config.Config, options Options) (*run, error) {
	r := &run{Options: options, cfg: cfg, id: rand.Text(), resolver: resolver.New(), startAt: options.StartAt, stats: new(value.Map)}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	warnings, err := r.readSettings()
	r.console = newConsole(r)
	for _, warning := range warnings {
		r.Warn(warning)
	}
	return r, err
}

func (r *run) interrupt() {
	r.interrupting.Do(func() {
		running := r.underWay()
		r.abort(errInterrupted) // first, since a question may be holding the console
		r.report(report.Event{Kind: report.Interrupted, Running: running})
	})
}

// load reads all that the run is given. The bridge must be closed afterwards, even with an error.
func (r *run) load() (books []*playbook.Playbook, status int, err error) {
	say := func(text string) { r.report(report.Event{Kind: report.Note, Text: text}) }
	r.bridge = bridge.New(r.ctx, r.cfg, r.collectionsPath, r.library, bridge.Ears{Warn: r.Warn, Say: say})
	if err := r.prepare(); err != nil {
		return nil, statusError, err
	}
	for _, name := range r.Playbooks {
		book, err := r.loader.Load(name)
		if books = append(books, book); errors.As(err, new(playbook.NotFound)) {
			return nil, statusError, err
		} else if err != nil {
			return nil, statusUnparsed, err
		}
	}
	if err := r.checkUses(books); err != nil {
		return nil, statusUnparsed, err
	}
	return books, 0, nil
}

func (r *run) all() (status int, err error) {
	books, status, err := r.load()
	defer r.bridge.Close()
	if err != nil {
		return status, err
	}
	if r.SyntaxCheck || r.ListHosts || r.ListTasks || r.ListTags {
		if err := r.list(books); err != nil {
			return statusError, err
		}
		return 0, nil
	}
	if err := r.askPasswords(); err != nil {
		return statusError, err
	}

	r.tally.begun = true
	defer r.leave()
	defer r.watch()()
	if err := r.holdRulesAhead(books); err != nil {
		return statusError, err
	}
	for i := 0; i < len(books) && status == 0 && err == nil; i++ {
		status, err = r.playbook(books[i])
	}
	if r.startAt != "" && err == nil {
		return status, fault.New("No matching task %q found.", r.StartAt).WithHint("--start-at-task cannot see into dynamic includes")
	}
	return status, err
}

func (r *run) prepare() (err error) {
	r.slots, r.local.Env = make(chan struct{}, r.Forks), r.cfg.Caller.Env
	r.client = &proxy.Client{Caller: r.cfg.Caller, Asker: pool.Asker{Ask: r.askForDaemon, Warn: r.Warn}}
	if r.rules, err = rules.Load(r.cfg); err != nil {
		return err
	} else if r.hosts, err = openDirectory(r); err != nil {
		return err
	}
	r.files = lookup.Controller{
		Ctx: r.ctx, Config: r.cfg, Path: []string{r.cfg.Caller.Dir}, Decrypt: r.hosts.decrypt, Select: r.hosts.match,
		Warn: func(err error) { r.Warn(err.Error()) }, Parsed: stamp.NewCache[any](4096), Foreseeing: func() bool { return r.foresight != nil },
	}
	r.files.Python = bridge.Plugins{Bridge: r.bridge, Controller: &r.files}
	r.loader = &playbook.Loader{
		Files: r.files, Bridge: r.bridge, RolesPath: r.rolesPath, CollectionsPath: r.collectionsPath, PrivateRoleVars: r.privateRoleVars,
		Render: func(e value.Entry, within *playbook.Task) (any, error) {
			return r.unstarted(within.Play).scope(nil, within).render(e)
		},
	}
	r.writtenExtra, err = r.extraVars()
	r.extra = r.writtenExtra.Clone()
	r.extra.Update(r.rules.Lend(func(name string) (value.Entry, bool) { return r.writtenExtra.Get(name) }))
	return err
}

// leave ends the shells that the run has kept.
func (r *run) leave() {
	r.local.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 3*time.Second)
	defer cancel()
	_ = r.client.Leave(ctx, r.id) // the daemon ends them by itself when they have been idle
}

func (r *run) playbook(book *playbook.Playbook) (status int, err error) {
	r.report(report.Event{Kind: report.PlaybookStart, Text: book.Name})
	for _, play := range book.Plays {
		goOn, err := r.play(play)
		if cause := context.Cause(r.ctx); errors.Is(cause, errInterrupted) {
			r.interrupt() // returns once that has been told
			break
		} else if err = errors.Join(err, cause); err != nil {
			return statusError, err
		} else if !goOn {
			break
		}
	}
	recap := report.Event{Kind: report.Recap, Stats: r.stats}
	var again []string
	for _, h := range r.hosts.touched() {
		if h.counts.Host = h.name; h.counts != (report.Counts{Host: h.name}) {
			recap.Counts = append(recap.Counts, h.counts)
		}
		if h.unreachable {
			status, again = statusUnreachable, append(again, h.name)
		} else if h.failed {
			status, again = max(status, statusFailed), append(again, h.name)
		}
	}
	r.writeRetryFile(book.Name, again)
	r.report(recap)
	return status, nil
}
