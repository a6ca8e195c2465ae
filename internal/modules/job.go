package modules

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// Job holds the keywords async and poll, and the setting async_dir.
//
// A job is a file of JSON in Dir, named by its ID, as Ansible's are. A command cannot write its own
// result there without Python, so it leaves the makings in a folder beside it, ID.d.
type Job struct {
	Limit, Poll time.Duration
	Dir         string

	// File is the job's. Detached is for a module to set once something is running that will write it.
	File     string
	Detached bool
	id       string
}

func (m *Module) runAsJob(c *Call) error {
	if !m.Async {
		return failf("This action (%s) does not support async.", m.Name)
	} else if c.Check {
		c.Job.Limit = 0
		return m.run(c)
	}
	if err := c.locateJob(fmt.Sprintf("j%012d.%d", rand.Int64N(1e12), os.Getpid())); err != nil {
		return err
	}
	unlimited := c.Ctx
	limited, cancel := context.WithTimeoutCause(unlimited, c.Job.Limit, c.Job.overdue())
	defer cancel()
	if !m.Foreign && m.Name != "command" && m.Name != "shell" { // which only start their job here
		c.Ctx = limited
	}
	err := m.run(c)
	c.Ctx = unlimited
	if !c.Job.Detached { // it is over already, and only its result has to be left
		if fault.IsUnreachable(err) || errors.As(err, new(Declined)) {
			return err
		} else if err != nil {
			c.set("failed", true, "msg", Message(err))
		}
		err = c.writeJob(c.Result, shell.Request{})
	}
	if err != nil {
		return err
	}
	if c.Job.Poll > 0 {
		return c.await()
	}
	c.Result, c.Facts = value.MapOf("changed", true), nil
	c.setJob(false)
	return nil
}

func (j Job) overdue() error {
	return failf("async task did not complete within the requested time - %.0fs", j.Limit.Seconds())
}

func (c *Call) locateJob(id string) error {
	dir, err := c.Host.Expand(c.Ctx, c.Job.Dir)
	c.Job.Dir, c.Job.id, c.Job.File = dir, id, dir+"/"+id
	return err
}

func (c *Call) setJob(finished bool) {
	c.set("ansible_job_id", c.Job.id, "results_file", c.Job.File, "started", true, "finished", finished)
}

func printJSON(v any) string { return "{ " + shell.Print(value.JSON{}.Append(nil, v)) + "}" }

// writeJob writes a job's file, and then goes on with a request, which finds the path in $_job.
func (c *Call) writeJob(content *value.Map, then shell.Request) error {
	then.Text = "_job=" + operand(c.Job.File) + "; case $_job in ./*) _job=$PWD/$_job; esac\n" +
		"(umask 077 && mkdir -p " + operand(c.Job.Dir) + " && " + printJSON(content) + ` >"$_job") || exit` + "\n" + then.Text
	wrote, err := c.Host.Command(c.Ctx, then)
	if err == nil && wrote.Status != 0 {
		return failf("cannot start the job: %s", wrote.Stderr)
	}
	return err
}

// Detach starts a request as the call's job: in a session of its own, which outlives the connection and is killed at
// the limit. About is what commandResult takes, or has "module" if the request prints a result.
func (c *Call) Detach(request shell.Request, about *value.Map) error {
	c.Job.Detached = true
	job := fmt.Sprintf(`{ trap '' HUP; _at=$1; date +%%s.%%N >"$_at/start"; sleep %d & _timer=$!
		{ ( say() { echo "$*" >>"$_at/said"; }
		%s
		) <"$_at/in" >>"$_at/out" 2>>"$_at/err"; echo $? >"$_at/rc"; date +%%s.%%N >"$_at/end"; kill $_timer; } & _work=$!
		wait $_timer && { : >"$_at/late"; kill -KILL -$$ || kill -KILL $_work; }; exit; }
		`, int(c.Job.Limit.Seconds()), request.Text)
	request.Text = `mkdir -m 700 "$_job.d" && cat >"$_job.d/in" && ` + printJSON(about) + ` >"$_job.d/about" || exit
		{ ` + shell.Print([]byte(job)) + `} | $(command -v setsid) ` +
		words.Join(c.Host.Executable) + ` -s "$_job.d" >/dev/null 2>&1 &`
	return c.writeJob(value.MapOf("started", true, "finished", false, "ansible_job_id", c.Job.id), request)
}

// await polls a job to its end. It looks more often than it reports, and bears with a host that is away.
func (c *Call) await() error {
	start, reports := time.Now(), 0
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second, c.Job.Poll) {
		if err := c.rest(pause); err != nil {
			return err
		}
		c.Result = value.MapOf("changed", false, "stdout", "", "stderr", "")
		state, err := c.readJob()
		overdue := time.Since(start) > c.Job.Limit+c.Job.Poll
		switch {
		case fault.IsUnreachable(err) && !overdue:
		case state == jobFinished:
			verdict := "FAILED"
			if err == nil && c.Result.Value("failed") != true {
				verdict = "OK"
			}
			c.Run.Say(fmt.Sprintf("ASYNC %s on %s: jid=%s", verdict, c.Name, c.Job.id))
			_ = c.eraseJob() // it is only litter
			return err
		case state == jobKilled || err == nil && overdue:
			c.Run.Say(fmt.Sprintf("ASYNC FAILED on %s: jid=%s", c.Name, c.Job.id))
			c.Result = value.MapOf("changed", false, "async_result", value.MapOf(
				"ansible_job_id", c.Job.id, "results_file", c.Job.File, "started", true, "finished", false))
			return c.Job.overdue()
		case err != nil:
			return err
		case time.Since(start) >= time.Duration(reports+1)*c.Job.Poll:
			reports++
			c.Run.Say(fmt.Sprintf("ASYNC POLL on %s: jid=%s started=True finished=False", c.Name, c.Job.id))
		}
	}
}
