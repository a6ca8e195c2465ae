package pool

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

const (
	stepConnect = "connect"
	stepHostKey = "host key"
	stepLogin   = "login"
	stepSession = "session"
)

// failure says which step failed at which hop. One failure can reach many requests, under
// different names, so the name is added only by explain.
type failure struct {
	step    string
	summary string
	details []string
	hint    string
	jump    string // the jump host that failed, or "" for the target
	// personal marks what holds for the request that started the dial, but maybe not for others.
	personal bool
	// dropped marks a server that hung up before it said who it was, as sshd does past MaxStartups.
	dropped bool
	// rejected marks a login that the server turned down, and typed one for which a person answered it.
	rejected, typed bool
}

func failed(step string, hop *resolver.Hop, format string, args ...any) *failure {
	return &failure{step: step, summary: hop.String() + ": " + fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.step + ": " + f.summary }

func (f *failure) withHint(format string, args ...any) *failure {
	f.hint = fmt.Sprintf(format, args...)
	return f
}

func (f *failure) withDetails(details ...string) *failure {
	f.details = slices.Concat(f.details, details)
	return f
}

// atJump blames an error from acquiring hop on that hop, unless it is already blamed on an earlier one.
func atJump(err error, hop *resolver.Hop) error {
	var f *failure
	if !errors.As(err, &f) || f.jump != "" {
		return err
	}
	blamed := *f
	blamed.jump = hop.Name
	return &blamed
}

// explain turns a failure on the way to hop into the message that the user reads.
func explain(err error, hop *resolver.Hop) error {
	var f *failure
	if !errors.As(err, &f) {
		return err
	}
	where := ""
	if f.jump != "" {
		where = fmt.Sprintf("jump host %q: ", f.jump)
	}
	return &fault.Error{
		Summary: fmt.Sprintf("cannot reach %q: %s%v", hop.Name, where, f),
		Details: f.details, Hint: f.hint, Unreachable: true,
	}
}

// reason strips what the message says already from a network error.
func reason(err error) error {
	var call *os.SyscallError
	var network net.Error
	switch {
	case errors.As(err, &call):
		return call.Err
	case errors.As(err, &network) && network.Timeout():
		return errTimeout
	}
	return err
}
