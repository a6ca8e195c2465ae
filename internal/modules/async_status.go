package modules

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "async_status", run: asyncStatus, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "jid", Required: true}, {Name: "mode", Default: "status", Choices: []any{"cleanup", "status"}},
	}}})
}

type jobState int

const (
	jobUnknown jobState = iota
	jobRunning
	jobFinished
	jobKilled
)

func asyncStatus(c *Call) error {
	id := c.Args.Text("jid")
	if strings.Contains(id, "/") || strings.Trim(id, ".") == "" {
		return failf("could not find job")
	} else if err := c.locateJob(id); err != nil {
		return err
	}
	c.set("stdout", "", "stderr", "")
	state, err := c.readJob()
	if state == jobUnknown || c.Args.Text("mode") == "status" {
		return err
	}
	c.Result = value.MapOf("changed", false, "ansible_job_id", id, "erased", c.Job.File, "started", false, "finished", false, "stdout", "", "stderr", "")
	return c.eraseJob()
}

func (c *Call) eraseJob() error {
	erased, err := c.Host.Script(c.Ctx, shell.Request{Text: "rm -rf " + operand(c.Job.File) + " " + operand(c.Job.File+".d")})
	if err == nil && erased.Status != 0 {
		return failf("cannot erase the job: %s", erased.Stderr)
	}
	return err
}

// readJob makes the job's result the call's.
func (c *Call) readJob() (jobState, error) {
	between := rand.Text()
	read, err := c.Host.Script(c.Ctx, shell.Request{Text: "_job=" + operand(c.Job.File) + `
		if [ -s "$_job.d/end" ]; then
			cd "$_job.d" && for _part in about rc start end said out err; do cat $_part; printf ` + between + `; done
		elif [ -e "$_job.d/late" ]; then say killed
		else cat "$_job" || say missing; fi`})
	if err != nil {
		return jobUnknown, err
	}
	defer func() { c.setJob(c.Result.Value("finished") != false) }()
	parts := strings.Split(read.Stdout, between)
	parsed, _ := value.ParseReply(parts[0]) // one that is being written counts as running
	written, _ := parsed.(*value.Map)
	switch {
	case slices.Contains(read.Said, "missing"):
		return jobUnknown, failf("could not find job")
	case slices.Contains(read.Said, "killed") || written.Value("pinhop_late") != nil:
		return jobKilled, failf("Timeout exceeded")
	case len(parts) == 8:
		status, _ := strconv.Atoi(strings.TrimSpace(parts[1]))
		ran := shell.Result{Status: status, Said: strings.Fields(parts[4]), Stdout: parts[5], Stderr: parts[6]}
		if written.Value("module") != nil {
			c.Adopt(ResultOf(ran))
			return jobFinished, nil
		}
		return jobFinished, c.commandResult(argspec.Values{Map: written}, ran, stamp(parts[2]), stamp(parts[3]))
	case written == nil || written.Value("started") != nil:
		c.set("finished", false)
		return jobRunning, nil
	}
	if ran, ok := written.Value("pinhop_output").(*value.Map); ok {
		written = ResultOf(Ran(ran))
	}
	c.Adopt(written)
	return jobFinished, nil
}

// stamp reads what `date +%s.%N` prints. BusyBox may not know %N.
func stamp(text string) time.Time {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(seconds, nanoseconds)
}
