package check

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/words"
)

// Style says how a report is printed.
type Style struct{ Graph, InFull bool }

type printer struct {
	*Report
	out *bufio.Writer
}

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.out, fault.Printable(fmt.Sprintf(format, args...)))
}

// Print writes the report for people.
func (r *Report) Print(out io.Writer, style Style) error {
	p := printer{r, bufio.NewWriter(out)}
	if r.names.inFull = style.InFull; len(r.Hosts) > 0 && style.Graph {
		p.line("this machine")
		p.graph(r.Hosts, 0, "")
		p.line("")
	} else if len(r.Hosts) > 0 {
		p.line("HOSTS")
		for _, line := range r.names.sumUp(r.Hosts, (*Way).String) {
			p.line("  %s", line)
		}
		p.line("")
	}
	for i, step := range r.Plan {
		if i == 0 || step.playAt != r.Plan[i-1].playAt {
			p.line("PLAY [%s]  %s", step.Play, step.playAt)
		}
		if p.step(step); i == len(r.Plan)-1 || step.playAt != r.Plan[i+1].playAt {
			p.line("")
		}
	}
	for _, f := range r.Findings {
		for line := range strings.SplitSeq(fmt.Sprintf("%s: %v\n", f.Severity, f.Fault(r.names.list)), "\n") {
			p.line("%s", line)
		}
	}
	p.line("%s", r.summary())
	return p.out.Flush()
}

func (r *Report) summary() string {
	delegated, unknown := 0, 0
	for _, step := range r.Plan {
		if slices.ContainsFunc(step.Reaches, func(reach *Reach) bool { return reach.Unknown != "" }) {
			unknown++
		} else {
			delegated++
		}
	}
	parts := []string{words.Count(len(alike(r.Hosts, hostOf)), "host")}
	if len(r.Hosts) == 0 { // findings may still name hosts, whose tasks need no connection
		parts[0] = "no connection planned"
	}
	if len(r.Plan) > 0 {
		parts = append(parts, words.Count(delegated, "delegated task"))
	}
	if unknown > 0 {
		parts = append(parts, fmt.Sprint(unknown, " unknown"))
	}
	if r.Logins != nil {
		parts = append(parts, words.Count(*r.Logins, "login")+" tried")
	}
	verdict := "no findings"
	if len(r.Findings) > 0 {
		verdict = words.Count(r.Errors, "error") + ", " + words.Count(r.Warnings, "warning")
	}
	return strings.Join(parts, ", ") + ": " + verdict
}

func (p printer) step(step *Step) {
	if step.Task != "" {
		p.line("  %s  %s", step.Task, step.Source)
	}
	many := len(step.Reaches) > few && !p.names.inFull
	var kinds []string
	sets := map[string][]*Reach{}
	for i, reach := range step.Reaches {
		kind := fmt.Sprint(i)
		if many {
			kind = fmt.Sprint(reach.Route == nil, reach.Refused == "", reach.Unknown, reach.DependsOn)
		}
		if sets[kind] = append(sets[kind], reach); len(sets[kind]) == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		p.reaches(sets[kind])
	}
}

// reaches prints some that end alike.
func (p printer) reaches(set []*Reach) {
	var hosts, delegates []string
	var routes []*Way
	had := map[[2]string]bool{{"to", ""}: true}
	once := func(names *[]string, side, name string) {
		if !had[[2]string{side, name}] {
			*names, had[[2]string{side, name}] = append(*names, name), true
		}
	}
	for _, reach := range set {
		for _, host := range reach.For {
			once(&hosts, "for", host)
		}
		once(&delegates, "to", reach.Delegate)
		routes = append(routes, reach.Route)
	}
	first := set[0]
	ends := []string{strings.TrimSpace(p.names.list(delegates) + "  unknown: only a run can tell " + first.Unknown)}
	if first.Route != nil {
		if ends = p.names.sumUp(routes, (*Way).String); len(set) == 1 && first.Delegate != first.Route.Host {
			ends[0] = first.Delegate + " = " + ends[0]
		}
	} else if first.Refused != "" {
		ends = []string{cmp.Or(p.names.list(delegates), `""`) + "  refused"}
	}
	for _, end := range ends {
		if len(hosts) > 0 {
			end = p.names.list(hosts) + " -> " + end
		}
		if first.DependsOn != "" && first.DependsOn != first.Unknown {
			end += "  [depends on " + first.DependsOn + "]"
		}
		p.line("    %s", end)
	}
}

// graph draws the ways that have their first few jumps in common.
func (p printer) graph(all []*Way, depth int, indent string) {
	here := slices.DeleteFunc(slices.Clone(all), func(w *Way) bool { return len(w.Jumps) > depth })
	lines := p.names.sumUp(here, (*Way).end)
	further := alike(all, func(w *Way) string {
		if len(w.Jumps) <= depth {
			return ""
		}
		return w.Jumps[depth].String()
	})
	for i := range len(lines) + len(further) {
		branch, below := "├─ ", "│  "
		if i == len(lines)+len(further)-1 {
			branch, below = "└─ ", "   "
		}
		if i < len(lines) {
			p.line("%s%s%s", indent, branch, lines[i])
			continue
		}
		set := further[i-len(lines)]
		jump, name := set[0].Jumps[depth], set[0].visit.Route.Target.Jumps()[depth].Name
		if name == jump.Address {
			name = "jump"
		}
		p.line("%s%s%s  %s (%s)", indent, branch, name, jump, jump.credentials())
		p.graph(set, depth+1, indent+below)
	}
}
