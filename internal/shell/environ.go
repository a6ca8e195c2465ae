package shell

import (
	"context"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/words"
)

var (
	assignment = lazyregexp.New(`^[A-Za-z_]\w*=`)
	reference  = lazyregexp.New(`\$(\w+|\{[^}]*\})`)
)

// parseEnviron reads what env prints, with or without -0.
func parseEnviron(printed string) (environ []string) {
	if strings.Contains(printed, "\x00") {
		return strings.Split(strings.TrimSuffix(printed, "\x00"), "\x00")
	}
	printed = strings.TrimSuffix(printed, "\n")
	start, end := 0, 0 // of the entry so far, which a line that is no assignment continues
	for line := range strings.Lines(printed) {
		if end > 0 && assignment().MatchString(line) {
			environ, start = append(environ, printed[start:end-1]), end
		}
		end += len(line)
	}
	return append(environ, printed[start:])
}

// Exports returns the shell text that sets the task's environment.
func (h *Host) Exports() (string, error) {
	for _, entry := range h.Env {
		if name, _, _ := strings.Cut(entry, "="); !assignment().MatchString(entry) {
			return "", fault.New("environment: %q cannot be the name of a variable", name).WithHint("use letters, digits and _")
		}
	}
	if len(h.Env) == 0 {
		return "", nil
	}
	return "export " + words.Join(h.Env...) + "\n", nil
}

// Environ returns the environment that a Command gets, as NAME=VALUE. Of two with one name, the later counts.
func (h *Host) Environ(ctx context.Context) ([]string, error) {
	err := h.take(ctx)
	return slices.Concat(h.birth.environ, h.Env), err
}

// Expand replaces $NAME, ${NAME} and then a leading ~ or ~USER, as Ansible does in a path or an argument.
// What the host does not know stays as it is. Only ~USER costs a round trip.
func (h *Host) Expand(ctx context.Context, text string) (string, error) {
	if !strings.HasPrefix(text, "~") && !strings.Contains(text, "$") {
		return text, nil
	}
	environ, err := h.Environ(ctx)
	if err != nil {
		return "", err
	}
	lookup := func(name, otherwise string) string {
		if text, set := Variable(environ, name); set {
			return text
		}
		return otherwise
	}
	text = reference().ReplaceAllStringFunc(text, func(found string) string { return lookup(strings.Trim(found[1:], "{}"), found) })

	first, _, _ := strings.Cut(text, "/")
	home := first
	switch user, isHome := strings.CutPrefix(first, "~"); {
	case !isHome:
		return text, nil
	case user == "":
		home = lookup("HOME", first)
	case words.Plain(user) && !strings.ContainsAny(user, ":=") && user != "+" && user != "-":
		found, err := h.Script(ctx, Request{Text: `printf %s ` + first})
		if err != nil {
			return "", err
		}
		home = found.Stdout
	}
	if text == first {
		return home, nil
	}
	return strings.TrimSuffix(home, "/") + text[len(first):], nil
}

// Variable returns the value of a name in a list of NAME=VALUE, such as Environ gives, and whether it is set.
func Variable(environ []string, name string) (string, bool) {
	for _, entry := range slices.Backward(environ) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text, true
		}
	}
	return "", false
}
