// Package finding gathers what is wrong with many hosts, so that each thing is told once. It may import only fault and words.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/words"
)

// Severity says whether a finding stops a run, and fails a check.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing that is wrong. This is its form in `pinhop check --json`.
type Finding struct {
	Severity Severity `json:"severity"`
	Kind     string   `json:"kind"`
	Message  string   `json:"message"`
	Source   string   `json:"source,omitempty"` // the place of the rule or the task
	Hint     string   `json:"hint,omitempty"`
	Hosts    []string `json:"hosts"`
	Cases    []*Case  `json:"cases"`

	has        map[string]bool
	byEvidence map[string]*Case
}

// Case is the hosts of a finding that have the same evidence.
type Case struct {
	Hosts    []string `json:"hosts"`
	Evidence []string `json:"evidence"`
}

// List is findings in the order in which they were first met. Its zero value is empty.
type List struct {
	All   []*Finding
	known map[[4]string]*Finding
}

// Add notes that a finding holds for some hosts, which may be none.
func (l *List) Add(like Finding, evidence []string, hosts ...string) {
	key := [4]string{string(like.Severity), like.Kind, like.Message, like.Source}
	f := l.known[key]
	if f == nil {
		if f = &like; l.known == nil {
			l.known = map[[4]string]*Finding{}
		}
		f.Hosts, f.Cases, f.has, f.byEvidence = []string{}, []*Case{}, map[string]bool{}, map[string]*Case{}
		l.All, l.known[key] = append(l.All, f), f
	}
	joined := strings.Join(evidence, "\n")
	c := f.byEvidence[joined]
	if c == nil {
		c = &Case{Hosts: []string{}, Evidence: append([]string{}, evidence...)}
		f.Cases, f.byEvidence[joined] = append(f.Cases, c), c
	}
	for _, host := range hosts {
		if !f.has[host] {
			f.Hosts = append(f.Hosts, host)
		}
		if !f.has[host+"\n"+joined+"\n"] {
			c.Hosts = append(c.Hosts, host)
		}
		f.has[host], f.has[host+"\n"+joined+"\n"] = true, true
	}
}

// Of returns the findings of one severity.
func (l *List) Of(severity Severity) []*Finding {
	return slices.DeleteFunc(slices.Clone(l.All), func(f *Finding) bool { return f.Severity != severity })
}

// Err returns all the errors as one, or nil.
func (l *List) Err() error {
	var all *fault.Error
	for _, f := range l.Of(Error) {
		if one := f.Fault(Some); all == nil {
			all = one
		} else {
			if all.Hint != "" {
				all.Details = append(all.Details, "hint: "+all.Hint)
			}
			all.Details, all.Hint = slices.Concat(all.Details, []string{"and " + one.Summary}, one.Details), one.Hint
		}
	}
	if all == nil {
		return nil
	}
	return all
}

// Fault returns a finding for people, with its first few cases. Name says how hosts are listed.
func (f *Finding) Fault(name func(hosts []string) string) *fault.Error {
	const shown = 5
	told := fault.New("%s: %s", f.Kind, f.Message).WithHint("%s", f.Hint)
	if f.Source != "" {
		told.Summary += " (" + f.Source + ")"
	}
	for _, c := range f.Cases[:min(len(f.Cases), shown)] {
		indent := ""
		if len(c.Hosts) > 0 {
			told, indent = told.WithDetail("for %s", name(c.Hosts)), "  "
		}
		for _, line := range c.Evidence {
			told = told.WithDetail("%s%s", indent, line)
		}
	}
	if rest := f.Cases[min(len(f.Cases), shown):]; len(rest) > 0 && len(f.Hosts) > 0 {
		told = told.WithDetail("and %d more like these, for %s in all", len(rest), words.Count(len(f.Hosts), "host"))
	} else if len(rest) > 0 {
		told = told.WithDetail("and %d more like these", len(rest))
	}
	return told
}

// Some lists the first few of some hosts.
func Some(hosts []string) string {
	const shown = 4
	if len(hosts) <= shown+1 {
		return strings.Join(hosts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(hosts[:shown], ", "), len(hosts)-shown)
}
