// Package ledger keeps the record of where work went: an entry for each session and each refusal. It may
// import only fault and textfile.
//
// The ledger is JSON lines, each with the format's version, in a few files of bounded size. An entry is
// written before anything is sent to its host, so that a crash cannot hide it, and a second, short line
// with the same ID says how it ended. Any number of processes may write at once.
package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
)

// Version is that of the stored format.
const Version = 1

// Entry is one session or one refusal. This is the stored format, and that of `pinhop log --json`. It
// must never hold a command, a path on a host, or a rendered variable.
type Entry struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time,omitzero"`
	Door    string    `json:"door,omitempty"`
	Kind    string    `json:"kind,omitempty"`
	Run     string    `json:"run,omitempty"`
	Task    string    `json:"task,omitempty"` // its name as written
	Source  string    `json:"source,omitempty"`
	// Name is what was asked for, and Host, within Hop, what that meant.
	Name        string `json:"name,omitempty"`
	DelegatedBy string `json:"delegated_by,omitempty"`
	Container   string `json:"container,omitempty"`
	Hop
	Jumps []Hop `json:"jumps,omitempty"`
	// Daemon is the process ID within which connections are numbered.
	Daemon int `json:"daemon,omitempty"`
	End

	given bool // by a Reader
}

// Hop is one SSH server. Without a login of pinhop's there, it has no host key and no connection.
type Hop struct {
	Host       string `json:"host,omitempty"`
	Address    string `json:"address,omitempty"`
	Port       int    `json:"port,omitempty"`
	User       string `json:"user,omitempty"`
	HostKey    string `json:"host_key,omitempty"`
	Connection int    `json:"connection,omitempty"`
	Reused     *bool  `json:"reused,omitempty"`
}

// End is how an entry ended.
type End struct {
	Outcome    Outcome `json:"outcome"`
	ExitStatus *int    `json:"exit_status,omitempty"`
	Guard      string  `json:"guard,omitempty"`
	Reason     string  `json:"reason,omitempty"`
	Seconds    float64 `json:"seconds,omitempty"`
}

// Outcome is an End in one word.
type Outcome string

// The outcomes. With the first two, nothing was sent to the host.
const (
	Refused     Outcome = "refused"
	Unreachable Outcome = "unreachable"
	Done        Outcome = "done"
	Failed      Outcome = "failed"     // as a transfer does to a folder that is missing
	Lost        Outcome = "lost"       // the connection ended in mid-session
	Cancelled   Outcome = "cancelled"  // the client left, or the daemon was stopped
	Unfinished  Outcome = "unfinished" // it is still open, or its daemon was killed
)

// Refusal returns the End of a request that an error kept from its host. Guards are the names that one may have.
func Refusal(err error, guards []string) End {
	end := End{Outcome: Refused, Reason: fault.Of(err).Summary}
	if i := slices.IndexFunc(guards, func(guard string) bool { return strings.Contains(": "+end.Reason, ": "+guard+": ") }); i >= 0 {
		end.Guard = guards[i]
	} else if fault.IsUnreachable(err) {
		end.Outcome = Unreachable
	}
	return end
}

// RunName returns what the ledger calls a run, whose own ID is secret.
func RunName(id string) string {
	if id == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:5])
}

// Logins counts the connections on an entry's way that no earlier entry has.
func (e *Entry) Logins() (n int) {
	for _, hop := range append(slices.Clip(e.Jumps), e.Hop) {
		if hop.Reused != nil && !*hop.Reused {
			n++
		}
	}
	return n
}
