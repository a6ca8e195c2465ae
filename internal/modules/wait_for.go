package modules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "wait_for", Async: true, run: waitFor, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "host", Default: "127.0.0.1"}, {Name: "port", Type: argspec.Int}, {Name: "path", Type: argspec.Path},
		{Name: "search_regex"}, {Name: "msg"},
		{Name: "state", Default: "started", Choices: []any{"absent", "drained", "present", "started", "stopped"}},
		{Name: "timeout", Type: argspec.Int, Default: int64(300)}, {Name: "connect_timeout", Type: argspec.Int, Default: int64(5)},
		{Name: "delay", Type: argspec.Int}, {Name: "sleep", Type: argspec.Int, Default: int64(1)},
		{Name: "exclude_hosts", Type: argspec.List, Elements: argspec.Str},
		{Name: "active_connection_states", Type: argspec.List, Elements: argspec.Str, Default: "ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT"},
	}}})
}

const (
	// shortestPause keeps `sleep: 0` from being a busy loop.
	shortestPause = 50 * time.Millisecond
	// maxSearched is the most that is brought to the controller, on each try, to be searched.
	maxSearched = 8 << 20
)

// vigil is one run of wait_for. The controller keeps the time, and each look is a round trip.
type vigil struct {
	*Call
	pattern *pyregex.Pattern // or nil
	end     time.Time
	// found and match are from the latest look at a path.
	found *node
	match *pyregex.Match
}

func waitFor(c *Call) error {
	if c.Check {
		c.set("skipped", true, "msg", "remote module (wait_for) does not support check mode")
		return nil
	} else if c.Job.Limit > 0 {
		return Declined{"wait_for is run as a job"}
	}
	v := &vigil{Call: c}
	if c.Args.Text("search_regex") != "" {
		var err error
		if v.pattern, err = pyregex.Compile(c.Args.Text("search_regex"), regexp2.Multiline); err != nil {
			return failf("Invalid regular expression: %v", err)
		}
	}
	c.set("elapsed", int64(0))
	if err := v.checkOptions(); err != nil {
		return err
	}
	look, awaited, err := v.condition()
	if err != nil {
		return err
	}
	start := time.Now()
	err = v.watch(look, awaited)
	if c.set("elapsed", secondsSince(start)); err == nil {
		v.report()
	}
	return err
}

func (v *vigil) checkOptions() error {
	state, hasPath := v.Args.Text("state"), v.Args.Text("path") != ""
	switch {
	case hasPath && v.Args.Int("port") != 0:
		return failf("port and path parameter can not both be passed to wait_for")
	case hasPath && (state == "stopped" || state == "drained"):
		return failf("state=%s should only be used for checking a port in the wait_for module", state)
	case v.Args.Has("exclude_hosts") && state != "drained":
		return failf("exclude_hosts should only be with state=drained")
	}
	for _, name := range v.Args.Texts("active_connection_states") {
		if tcpStates[name] == "" {
			return failf("unknown active_connection_state (%s) defined", name)
		}
	}
	return nil
}

// condition returns what tells whether the wait is over, and how a failure names that. A plain sleep has none.
func (v *vigil) condition() (look func() (bool, error), awaited string, err error) {
	state, path, place := v.Args.Text("state"), v.Args.Text("path"), v.Args.Text("host")+":"+v.Args.Text("port")
	gone := state == "absent" || state == "stopped"
	if gone {
		v.pattern = nil
	}
	switch {
	case state == "drained":
		look, err = v.drained()
		return look, place + " to drain", err
	case path != "" && gone:
		return v.pathIsGone, path + " to be absent.", nil
	case path != "":
		look, awaited, place = v.pathIsThere, "file "+path, path
	case v.Args.Int("port") == 0:
		_, err = v.Host.Script(v.Ctx, shell.Request{Text: ":"}) // even so, a host that cannot be reached fails
		return nil, "", err
	default:
		answers, err := v.portProbe()
		if err != nil || gone {
			return func() (bool, error) { open, err := answers(); return !open, err }, place + " to stop.", err
		}
		look, awaited = answers, place
	}
	if v.pattern != nil {
		awaited = "search string " + v.Args.Text("search_regex") + " in " + place
	}
	return look, awaited, nil
}

func (v *vigil) watch(look func() (bool, error), awaited string) error {
	v.end = time.Now().Add(v.seconds("timeout")) // the delay counts towards it
	if err := v.rest(v.seconds("delay")); err != nil {
		return err
	} else if look == nil {
		return v.rest(v.seconds("timeout"))
	}
	for time.Now().Before(v.end) {
		if over, err := look(); over || err != nil {
			return err
		} else if err := v.rest(max(v.seconds("sleep"), shortestPause)); err != nil {
			return err
		}
	}
	return failf("%s", cmp.Or(v.Args.Text("msg"), "Timeout when waiting for "+awaited))
}

func (v *vigil) pathIsGone() (bool, error) {
	ran, err := v.Host.Script(v.Ctx, shell.Request{Text: "[ -e " + operand(v.Args.Text("path")) + " ]"})
	return ran.Status != 0, err
}

func (v *vigil) pathIsThere() (bool, error) {
	path, s := v.Args.Text("path"), new(survey)
	s.look(path)
	s.note("trouble", "stat -L "+operand(path)+" 2>&1 >/dev/null")
	if v.pattern != nil {
		s.read(fmt.Sprintf("[ -f %s ] && head -c %d %[1]s", operand(path), maxSearched+1))
	}
	seen, err := v.survey(s)
	if err != nil {
		return false, err
	}
	v.found = seen.at(path)
	switch reason, kind := reasonOf(seen.notes["trouble"]), v.found.followed().kind; {
	case reason != "" && reason != "No such file or directory":
		return false, failf("Failed to stat %s, %s", path, reason)
	case kind == 0 || v.pattern == nil:
		return kind != 0, nil
	case len(seen.content) > maxSearched || kind != kindRegular && kind != kindFolder:
		return false, Declined{"the file to search is too large, or is not a plain one"}
	case seen.status != 0: // it may yet become readable
		return false, nil
	}
	v.match, err = v.pattern.Search(seen.content)
	return v.match != nil, err
}

func (v *vigil) report() {
	groups, named := new(value.List), new(value.Map)
	if v.match != nil {
		groups.Items = v.match.Groups()
		numbers := v.pattern.Names
		for _, name := range slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return numbers[a] - numbers[b] }) {
			if name != "" {
				named.Put(name, groups.Items[numbers[name]-1])
			}
		}
	}
	for _, option := range []string{"state", "port", "search_regex", "path"} {
		v.set(option, v.Args.Value(option))
	}
	if v.set("match_groups", groups, "match_groupdict", named); v.found != nil {
		v.describe(v.found)
	}
}
