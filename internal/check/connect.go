package check

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
)

// identity prints what, along with the host key, tells machines apart: clones have the key in common, and containers the kernel.
const identity = `/bin/sh -c 'uname -n; cat /proc/sys/kernel/random/boot_id || sysctl -n kern.boottime; readlink /proc/self/ns/mnt' 2>/dev/null`

// logIn tries each way, many at once, and returns for each host a visit that has worked.
func (c *checker) logIn(report *Report) map[string]*engine.Visit {
	tried := slices.DeleteFunc(slices.Clone(c.taken.all), func(w *Way) bool { return !w.visit.CanRun() })
	answers, failures := make([]engine.Answer, len(tried)), make([]error, len(tried))
	var mu sync.Mutex
	var trying errgroup.Group
	trying.SetLimit(c.in.Forks())
	report.Logins = new(int)
	for i, w := range tried {
		trying.Go(func() error {
			answers[i], failures[i] = w.visit.Run(identity)
			mu.Lock()
			defer mu.Unlock()
			*report.Logins++
			c.Progress(*report.Logins, len(tried))
			return nil
		})
	}
	_ = trying.Wait() // each way has its own error

	reached, machines := map[string]*engine.Visit{}, map[*Way]string{}
	for i, w := range tried {
		if failures[i] != nil {
			told := fault.Of(failures[i])
			told.Summary = strings.TrimPrefix(told.Summary, `cannot reach "`+w.Host+`": `) // so that hosts behind one dead jump go together
			evidence := evidenceOf(told)
			if told.Hint != "" {
				evidence = append(evidence, "  hint: "+told.Hint)
			}
			c.findings.Add(finding.Finding{Severity: finding.Error, Kind: "connect", Message: "a login fails"}, evidence, w.Host)
			continue
		}
		if reached[w.Host] == nil {
			reached[w.Host] = w.visit
		}
		if w.overSSH() && strings.TrimSpace(answers[i].Output) != "" {
			machines[w] = answers[i].HostKey + "\n" + answers[i].Output
		}
	}
	for _, set := range alike(tried, func(w *Way) string { return machines[w] }) {
		if len(alike(set, (*Way).machine)) > 1 && len(alike(set, hostOf)) > 1 {
			c.warnOf(set, "same-machine", "hosts with different routes are one machine", "correct an address, or keep one name for the machine")
		}
	}
	return reached
}
