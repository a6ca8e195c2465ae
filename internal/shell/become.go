package shell

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/words"
)

// Become says how to turn into another user.
type Become struct {
	Method   string // "sudo" or "su"
	User     string
	Password string
	// Program and Flags are shell text, as in Ansible.
	Program, Flags string
}

const sudoPrompt = "[sudo via pinhop] password:"

var errNeedsTerminal = errors.New("the become method wants a terminal")

// key is equal for those that may share a shell. The password is part of it, or a wrong one would pass.
func (b *Become) key() string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%q", *b)
}

// wrap returns the command line that prints the mark "begin" and then runs script, as b's user if
// b is not nil.
func (b *Become) wrap(executable string, r *reader, script string) string {
	line := words.Join(executable, "-c", r.mark("begin")+"; "+script)
	switch {
	case b == nil:
		return line
	case b.Method == "su":
		return fmt.Sprint(cmp.Or(b.Program, "su"), " ", b.Flags, " ", words.Join(b.User, "-c", line))
	}
	flags := b.Flags
	if b.Password != "" {
		flags = nonInteractive().ReplaceAllStringFunc(flags, func(flag string) string {
			if strings.Contains(flag, "--") || strings.TrimSpace(flag) == "-n" {
				return " "
			}
			return strings.Replace(flag, "n", "", 1)
		}) + " " + words.Join("-p", sudoPrompt)
	}
	return fmt.Sprint(cmp.Or(b.Program, "sudo"), " ", flags, " ", words.Join("-u", b.User), " ", line)
}

var nonInteractive = lazyregexp.New(`(^|\s)(--non-interactive|-[A-Za-z]*n[A-Za-z]*)\b`)

// asks reports whether output ends in a request for the password. Su words it by the host's language.
func (b *Become) asks(output []byte) bool {
	line := strings.TrimRight(string(output[bytes.LastIndexByte(output, '\n')+1:]), " \u00a0")
	if b == nil || b.Method == "sudo" {
		return b != nil && (strings.HasSuffix(line, sudoPrompt) || strings.HasPrefix(line, "[sudo") && strings.HasSuffix(line, ":"))
	}
	return strings.HasSuffix(line, ":") && line != "su:" || strings.HasSuffix(line, "：")
}

// begin reads until a new process is past the login scripts and become, whose output it drops from
// printed and said. The password goes out once, and only when it is asked for.
func (h *Host) begin(p Process, r *reader, terminal bool, printed, said *bytes.Buffer) error {
	r.onMark = func(mark string) {
		if mark == "begin" {
			printed.Reset()
			said.Reset()
		}
	}
	b, typed, wait := h.Become, false, h.Patience+2*time.Second
	late := time.AfterFunc(wait, func() { p.Close() })
	if b == nil {
		late.Stop()
	}
	var refusal error
	err := r.until(p, func() bool {
		switch {
		case r.has("begin"):
			return true
		case printed.Len()+said.Len() > 1<<20:
			refusal = fault.New("the login printed more than 1 MiB")
		case !b.asks(printed.Bytes()) && !b.asks(said.Bytes()):
		case typed || b.Password == "":
			refusal = b.refused(typed)
		default:
			printed.Reset()
			said.Reset()
			_, refusal = io.WriteString(p, b.Password+"\n")
			typed = true
		}
		return refusal != nil
	})
	output := strings.TrimSpace(printed.String() + said.String())
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(output, phrase) })
	}
	switch overdue := b != nil && !late.Stop(); {
	case overdue:
		return fault.New("Timeout (%.0fs) waiting for privilege escalation prompt: %s", wait.Seconds(), output)
	case !errors.Is(err, io.EOF):
		return cmp.Or(refusal, err)
	case b == nil:
		return quoting(fault.New("the shell %s did not start on the host: exit status %d", h.Executable, p.Status()), output).
			WithHint("on a host without a POSIX shell, only the module raw works")
	case !terminal && says("must have a tty", "from a terminal", "a terminal is required", "no tty present", "must be a tty"):
		return errNeedsTerminal
	case says("a password is required"):
		return b.refused(false)
	case typed && says("Authentication failure", "incorrect password", "Sorry, try again"):
		return b.refused(true)
	}
	return quoting(fault.New("cannot become %q by %s: exit status %d", b.User, b.Method, p.Status()), output)
}

func (b *Become) refused(typed bool) error {
	if typed {
		return fault.New("Incorrect %s password", b.Method)
	}
	return fault.New("Missing %s password", b.Method)
}

// quoting adds the last lines of a program's output to an error.
func quoting(err *fault.Error, output string) *fault.Error {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines[max(0, len(lines)-5):] {
		err = err.WithDetail("%.300s", line)
	}
	return err
}
