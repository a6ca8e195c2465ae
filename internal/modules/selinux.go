package modules

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// contextOptions name the parts of a context, in order. The third letter of each is its flag for chcon.
var contextOptions = []string{"seuser", "serole", "setype", "selevel"}

func (v *view) hasSELinux() bool { return v.notes["selinux"] != "" }

func contextParts(context string) []string {
	return append(strings.SplitN(context, ":", len(contextOptions)), "", "", "")[:len(contextOptions)]
}

// policyContext returns text that prints the context that the policy has for a path.
func policyContext(path string) string {
	if !strings.HasPrefix(path, "/") {
		return `matchpathcon -n "$PWD"/` + words.Join(path)
	}
	return "matchpathcon -n " + words.Join(path)
}

// label sets the parts of a context that the task names, on a host that has SELinux.
func (ch *change) label(n *node, operand string, d *delta) error {
	if !ch.view.hasSELinux() {
		return nil
	}
	had, want := contextParts(n.context), contextParts(n.context)
	var policy []string
	for i, option := range contextOptions {
		part := ch.Args.Text(option)
		if part == "_default" {
			if policy == nil {
				asked, err := ch.Host.Script(ch.Ctx, shell.Request{Text: policyContext(n.path)})
				if err != nil {
					return err
				} else if asked.Status != 0 {
					return fault.New("%s: _default needs matchpathcon, which failed on the host: %s", option, reasonOf(asked.Stderr))
				}
				policy = contextParts(strings.TrimSuffix(strings.TrimSpace(asked.Stdout), "<<none>>"))
			}
			part = policy[i]
		}
		if part != "" && part != had[i] {
			want[i] = part
			ch.share(phaseMode, "invalid selinux context", words.Join("chcon", "-h", "-"+option[2:3], part), operand)
		}
	}
	if !slices.Equal(had, want) {
		d.note("secontext", value.ListOf(had), value.ListOf(want))
	}
	return nil
}

// inheritContext gives a file that is to become a node the context that this has, or else the policy's.
// A file system that has one context for all refuses both, and needs neither.
func (ch *change) inheritContext(n *node, operand string) {
	if n.context != "" {
		ch.share(phaseKeep, "", words.Join("chcon", n.context), operand)
	} else if ch.view.hasSELinux() {
		ch.share(phaseKeep, "", `chcon "$(`+policyContext(n.path)+` 2>/dev/null)"`, operand)
	}
}
