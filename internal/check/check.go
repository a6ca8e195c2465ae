// Package check tells, before a run, where its work will go and what is wrong with its inventory.
// It may import engine and the packages below that, and reaches hosts only through the engine.
package check

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/rules"
)

// Options are those of a run, and what only a check has.
type Options struct {
	engine.Options
	Connect bool
	// Progress is told how many logins are over.
	Progress func(done, all int)
}

// Report is what a check has found. This is the form of `pinhop check --json`.
type Report struct {
	// Hosts holds each route that the run takes, or without playbooks, that of each host.
	Hosts    []*Way             `json:"hosts"`
	Plan     []*Step            `json:"plan"`
	Findings []*finding.Finding `json:"findings"`
	Errors   int                `json:"errors"`
	Warnings int                `json:"warnings"`
	// Logins counts the routes that were tried, with Options.Connect.
	Logins *int `json:"logins,omitempty"`

	names *namer
}

// checker is one call of Run.
type checker struct {
	Options
	ctx  context.Context
	cfg  *config.Config
	in   *engine.Inspection
	plan plan
	// taken holds the routes of the run, and others those of the remaining hosts, which are only compared with.
	taken, others ways
	findings      finding.List
}

// Run makes a check. What keeps it from going on is a finding too. It changes nothing, and logs in only with Options.Connect.
func Run(ctx context.Context, cfg *config.Config, options Options) *Report {
	c := &checker{Options: options, ctx: ctx, cfg: cfg}
	options.Stdout, options.JSON = io.Discard, false
	report := &Report{names: new(namer)}
	var err error
	c.in, err = engine.Inspect(ctx, cfg, options.Options)
	defer c.in.Close()
	if err == nil {
		err = c.all(report)
		report.names = newNamer(c.in.Inventory())
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		told := fault.Of(err)
		c.findings.Add(finding.Finding{Severity: finding.Error, Kind: "input", Message: told.Summary, Hint: told.Hint}, told.Details)
	}
	report.Hosts, report.Plan = append([]*Way{}, c.taken.all...), append([]*Step{}, c.plan.steps...)
	warnings := slices.DeleteFunc(c.findings.Of(finding.Warning), func(f *finding.Finding) bool { return slices.Contains(cfg.CheckIgnores, f.Kind) })
	report.Findings = append(append([]*finding.Finding{}, warnings...), c.findings.Of(finding.Error)...)
	report.Warnings, report.Errors = len(warnings), len(report.Findings)-len(warnings)
	return report
}

func (c *checker) all(report *Report) error {
	if c.Connect {
		if err := c.in.AskPasswords(); err != nil {
			return err
		}
	}
	var listed []string
	c.in.Survey(func(v *engine.Visit) {
		if v.Host != "" {
			listed = append(listed, v.Host)
		}
		if len(c.Playbooks) == 0 {
			c.see(v)
		} else if v.Route != nil && v.Route.Target != nil && v.Route.Target.From["host"] != engine.ExtraVarsSource { // which is not meant for them
			c.others.add(v)
		}
	})
	shifting := false
	if len(c.Playbooks) > 0 {
		shifting = c.in.Foresee(c.see)
	}
	compared := c.taken.with(&c.others)
	c.compareRoutes(compared)
	c.compareDNS(compared)
	if err := c.in.EachFolder(func() { c.lint(listed, shifting) }); err != nil {
		return err
	}
	if !c.Connect {
		return c.in.Judge(nil, &c.findings)
	}
	reached := c.logIn(report)
	return c.in.Judge(func(host, command string) (string, error) {
		if reached[host] == nil { // which has been told of
			return "", rules.ErrLater
		}
		answer, err := reached[host].Run(command)
		return answer.Output, err
	}, &c.findings)
}

// see takes in one place that work will go to.
func (c *checker) see(v *engine.Visit) {
	var way *Way
	if v.Route != nil || v.CanRun() {
		way = c.taken.add(v)
	}
	if v.Delegated || v.Name == "" {
		c.plan.add(v, way)
	} else if v.Unknown != "" && way == nil {
		c.taken.add(v)
	}
	source, hosts := "", slices.DeleteFunc([]string{v.Host}, func(name string) bool { return name == "" })
	if v.Delegated || v.Failure != nil {
		source = v.At.String()
	}
	add := func(severity finding.Severity, kind, message string, why error) {
		told := fault.Of(why)
		c.findings.Add(finding.Finding{Severity: severity, Kind: kind, Message: message, Source: source, Hint: told.Hint}, evidenceOf(told), hosts...)
	}
	switch {
	case v.Undefined:
		add(finding.Warning, "undefined", "the task fails unless the run is given a variable", v.Failure)
	case v.Failure != nil:
		add(finding.Error, "playbook", "the run would fail here", v.Failure)
	case v.Refusal != nil:
		if end := ledger.Refusal(v.Refusal, config.Guards()); end.Guard != "" {
			add(finding.Error, end.Guard, "a guard would refuse this", v.Refusal)
		} else if end.Outcome == ledger.Unreachable { // CI may be outside the network that knows it
			severity := finding.Warning
			if c.Connect {
				severity = finding.Error
			}
			add(severity, "unresolved", "a name has no address", v.Refusal)
		} else {
			add(finding.Error, "route", "the settings give no route", v.Refusal)
		}
	case v.Route != nil:
		for _, warning := range v.Route.Warnings {
			if strings.HasSuffix(warning, "(allowed)") {
				add(finding.Warning, "allowed", "a guard would warn", fault.New("%s", warning))
			}
		}
		if v.Delegated && !v.Route.Listed && !inventory.IsLocalhost(v.Name) {
			add(finding.Warning, "outside-delegate", "a delegate is not in the inventory",
				fault.New("%s is %s", v.Name, way).WithHint("list it, so that its address and login are its own"))
		}
	}
}

// evidenceOf returns an error's summary, and below that its details.
func evidenceOf(told *fault.Error) []string {
	evidence := []string{told.Summary}
	for _, line := range told.Details {
		evidence = append(evidence, "  "+line)
	}
	return evidence
}
