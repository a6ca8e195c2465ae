package modules

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/shell"
)

// A change is what a module has decided to do after a survey: steps that run in one round trip, up to
// the first that fails. In check mode none runs.
type change struct {
	*Call
	// view is the survey, and later what the change has left.
	view *view
	// any says that there has been a step.
	any bool
	// ran is how the latest commit ended.
	ran shell.Result
	// scratch is a folder on the host that the next commit removes, however that ends.
	scratch string

	text     strings.Builder
	pending  []*sharedStep
	failures []func(shell.Result) error
	// Temporary files are named by prefix, and are removed from their folders unless all goes well.
	prefix  string
	folders []string
	input   io.Reader
	size    int64
	foreign bool // it runs a user's program
}

// sharedStep is one program's run for many paths.
type sharedStep struct {
	phase            int
	command, failure string
	operands         []string
}

// The order of shared steps. A new owner clears some of the mode, and an immutable file takes nothing more.
const (
	phaseMake = iota
	phaseKeep
	phaseOwner
	phaseGroup
	phaseMode
	phaseTimes
	phaseFlags
)

// plan runs a survey, and returns the change that may follow it.
func (c *Call) plan(s *survey) (*change, error) {
	v, err := c.survey(s)
	if err != nil {
		return nil, err
	}
	return &change{Call: c, view: v, scratch: v.notes["scratch"], prefix: ".pinhop-" + rand.Text()[:12]}, nil
}

// extend adds the answer of another survey to the view.
func (ch *change) extend(s *survey) error {
	v, err := ch.survey(s)
	if err != nil {
		return err
	}
	maps.Copy(ch.view.nodes, v.nodes)
	maps.Copy(ch.view.walked, v.walked)
	ch.view.partial = append(ch.view.partial, v.partial...)
	return nil
}

// step adds shell text. If that fails, so does the module, with the system's reason added to a
// message that is not a whole sentence.
func (ch *change) step(failure, text string) {
	ch.stepOr(text, func(ran shell.Result) error {
		if reason := reasonOf(ran.Stderr); reason != "" && !strings.HasSuffix(failure, ".") {
			return failf("%s: %s", failure, reason)
		}
		return failf("%s", failure)
	})
}

func (ch *change) stepOr(text string, failed func(shell.Result) error) {
	ch.flush()
	fmt.Fprintf(&ch.text, "%s || _fail %d\n", text, len(ch.failures))
	ch.any, ch.failures = true, append(ch.failures, failed)
}

// raw adds shell text that is no step.
func (ch *change) raw(text string) {
	ch.flush()
	ch.text.WriteString(text + "\n")
}

// attempt adds shell text that may fail unheard, ahead of the shared steps that are still to run.
func (ch *change) attempt(text string) { ch.text.WriteString("{ " + text + "; } 2>/dev/null\n") }

// share adds an operand to a command, which runs for all that it has before the next ordinary step.
// Without a message for its failure, it is only an attempt.
func (ch *change) share(phase int, failure, command, operand string) {
	i := slices.IndexFunc(ch.pending, func(s *sharedStep) bool { return s.command == command })
	if i < 0 {
		i, ch.pending = len(ch.pending), append(ch.pending, &sharedStep{phase: phase, command: command, failure: failure})
	}
	ch.any, ch.pending[i].operands = true, append(ch.pending[i].operands, operand)
}

func (ch *change) flush() {
	pending := ch.pending
	ch.pending = nil
	slices.SortStableFunc(pending, func(a, b *sharedStep) int { return cmp.Compare(a.phase, b.phase) })
	for _, s := range pending {
		for chunk := range slices.Chunk(s.operands, 200) {
			if text := s.command + " " + strings.Join(chunk, " "); s.failure == "" {
				ch.attempt(text)
			} else {
				ch.step(s.failure, text)
			}
		}
	}
}

// temporary returns a new name in the folder of a path. The name may be made longer.
func (ch *change) temporary(path string) string {
	folder := folderOf(path)
	if !slices.Contains(ch.folders, folder) {
		ch.folders = append(ch.folders, folder)
	}
	return within(folder, ch.prefix+"-"+strconv.Itoa(ch.text.Len()))
}

// commit runs the steps so far, and has the view show what they left at paths.
func (ch *change) commit(paths ...string) error {
	if ch.flush(); ch.text.Len() == 0 {
		return nil
	}
	text := "_fail() { say failed $1; exit 1; }\n" + ch.cleanup() + ch.text.String() + "trap - EXIT\n"
	if ch.scratch != "" {
		text += "rm -rf " + operand(ch.scratch) + "\n"
	}
	if len(paths) > 0 {
		after := new(survey)
		after.look(paths...)
		text += after.script()
	}
	request, failures, foreign := shell.Request{Text: text, Input: ch.input, Size: ch.size}, ch.failures, ch.foreign
	if *ch = (change{Call: ch.Call, view: ch.view, any: ch.any, prefix: ch.prefix}); ch.Check {
		return nil
	}

	ran, err := ch.send(request, foreign)
	if err != nil {
		return err
	}
	ch.ran = ran
	for _, said := range ran.Said {
		if i, err := strconv.Atoi(strings.TrimPrefix(said, "failed ")); err == nil && i >= 0 && i < len(failures) {
			return failures[i](ran)
		}
	}
	if ran.Status != 0 {
		return failf("the change broke off on the host with exit status %d: %s", ran.Status, strings.TrimSpace(ran.Stderr))
	}
	after, err := parseView(ran)
	if err != nil {
		return err
	}
	for _, path := range paths {
		ch.view.nodes[spelling(path)] = after.at(path)
	}
	return nil
}

// cleanup returns text that removes the temporary files however the script ends, short of SIGKILL.
func (ch *change) cleanup() string {
	if len(ch.folders) == 0 && ch.scratch == "" {
		return ""
	}
	patterns := ""
	for _, folder := range ch.folders {
		patterns += " " + operand(within(folder, ch.prefix)) + "*"
	}
	if ch.scratch != "" {
		patterns += "; rm -rf " + operand(ch.scratch)
	}
	return `_clean() { rm -f "${TMPDIR:-/tmp}"/` + ch.prefix + "*" + patterns + "; } 2>/dev/null\n" +
		"trap _clean EXIT; trap 'exit 1' HUP INT PIPE TERM\n"
}

// send keeps the task's environment from pinhop's own steps. A step that runs a user's program sets it.
func (ch *change) send(request shell.Request, foreign bool) (shell.Result, error) {
	if !foreign {
		return ch.Host.Script(ch.Ctx, request)
	}
	env := ch.Host.Env
	defer func() { ch.Host.Env = env }()
	ch.Host.Env = nil
	return ch.Host.Command(ch.Ctx, request)
}

// finish commits the change, and reports it along with what is at a path afterwards.
func (ch *change) finish(path string) error {
	if err := ch.commit(path); err != nil {
		return err
	}
	ch.set("changed", ch.any)
	ch.describe(ch.view.at(path))
	return nil
}

// report finishes with a node's path under a key. The node may be the end of a link that was surveyed.
func (ch *change) report(key string, n *node) error {
	if !ch.view.at(n.path).exists() {
		ch.view.nodes[spelling(n.path)] = n
	}
	if err := ch.finish(n.path); err != nil {
		return ch.refuse(n, "%w", err)
	}
	ch.set(key, n.path)
	return nil
}
