package wire

import (
	"io/fs"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// Protocol changes whenever an older client could misread a newer daemon.
const Protocol = 1

// Message has exactly one field set.
type Message struct {
	Hello   *Hello   `json:"hello,omitempty"`
	Request *Request `json:"request,omitempty"`
	Query   *Query   `json:"query,omitempty"`
	Answer  *Answer  `json:"answer,omitempty"`
	Warning string   `json:"warning,omitempty"`
	Ready   bool     `json:"ready,omitempty"`
	Tally   *Tally   `json:"tally,omitempty"`
	Lent    *Lent    `json:"lent,omitempty"`
	Result  *Result  `json:"result,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Hello says that the daemon has taken the connection, and will not exit for idleness while it lasts.
type Hello struct {
	Protocol int `json:"protocol"`
	PID      int `json:"pid"`
}

// Op is what a request asks for.
type Op string

// The operations.
const (
	Tunnel   Op = "tunnel"   // a byte pipe to the host's SSH port
	Pinned   Op = "pinned"   // Input and Output carry an SSH connection that the daemon ends
	Identify Op = "identify" // which host is meant
	Resolve  Op = "resolve"  // apply the guards, and say as whom work would run
	Run      Op = "run"
	Put      Op = "put"
	Fetch    Op = "fetch"
	Reset    Op = "reset"
	Hold     Op = "hold"   // log in, and lend the route under a ticket until the client leaves
	Ahead    Op = "ahead"  // log in for a task that is still to come
	Lend     Op = "lend"   // a process that the run has parked under Key, or else Command, newly started
	Module   Op = "module" // Lend, for one command whose client sends its Result before it parks the process
	Leave    Op = "leave"  // end the processes that the run has parked, and keep no login for it
	Judge    Op = "rules"  // hold Hosts to the inventory rules
	Status   Op = "status"
	Stop     Op = "stop"
)

// Request carries all that decides its route.
type Request struct {
	Op     Op            `json:"op"`
	Caller config.Caller `json:"caller"`

	Name        string `json:"name,omitempty"`
	DelegatedBy string `json:"delegated_by,omitempty"`
	Port        int    `json:"port,omitempty"`
	Ticket      string `json:"ticket,omitempty"` // in place of a name
	// HasInventory says that the client answers queries about hosts.
	HasInventory bool `json:"has_inventory,omitempty"`
	// Listed spares the queries Has and Vars for some hosts that the client's inventory has.
	Listed map[string][]Var `json:"listed,omitempty"`
	// FallbackConfig is the pinhop.yaml to use if the caller names none and its folder has none.
	FallbackConfig string `json:"fallback_config,omitempty"`
	// RunID is equal for the requests of one run, which gets each warning once.
	RunID string `json:"run_id,omitempty"`
	// Part tells apart the Ansibles that one run has started. Each is lent processes of its own, and leaves by itself.
	Part string `json:"part,omitempty"`
	// Task and Source are the task's name and place as they are written, for the ledger. With Task, the client is sent a Tally.
	Task   string `json:"task,omitempty"`
	Source string `json:"source,omitempty"`

	// Control, with Pinned, has the daemon serve a ControlPath too.
	Control *Control `json:"control,omitempty"`

	// Hosts are those to judge. MayLogIn lets the daemon ask them for their addresses.
	Hosts    []string `json:"hosts,omitempty"`
	MayLogIn bool     `json:"may_log_in,omitempty"`

	Command []byte `json:"command,omitempty"`
	Path    []byte `json:"path,omitempty"`
	Key     string `json:"key,omitempty"`
	// TTY is "wanted" if the command may need a terminal, and "never" if one would garble its input.
	TTY string `json:"tty,omitempty"`
}

// Control is what the ssh-config block says about its ControlPaths.
type Control struct {
	Prefix  string   `json:"prefix"`
	Program string   `json:"program"` // the path by which the block starts pinhop
	Env     []string `json:"env"`     // what it adds to each client's environment
}

// Topic is what a query is about.
type Topic string

// The topics. The first three are the methods of resolver.Inventory, and the next two those of rules.Inventory.
const (
	Has      Topic = "has"
	Vars     Topic = "vars"
	Hosts    Topic = "hosts"
	Variable Topic = "variable" // answered with at most one of Vars, whose value is JSON, and its Line
	Select   Topic = "select"
	Decrypt  Topic = "decrypt" // what an answer has given in place of a vault
	Prompt   Topic = "prompt"
)

// Query asks the client for something that only it has.
type Query struct {
	ID     int    `json:"id"`
	Topic  Topic  `json:"topic"`
	Text   string `json:"text"`           // a host's name, or the question
	Name   string `json:"name,omitempty"` // of a variable
	Secret bool   `json:"secret"`
}

// Answer meets the query with its ID.
type Answer struct {
	ID      int                `json:"id"`
	Problem string             `json:"problem,omitempty"`
	Has     bool               `json:"has,omitempty"`
	Vars    []Var              `json:"vars,omitempty"`
	Hosts   []resolver.Listing `json:"hosts,omitempty"`
	Text    string             `json:"text,omitempty"`
	Names   []string           `json:"names,omitempty"`
	Line    int                `json:"line,omitempty"`
}

// Var is a definition. If the client knows only whose variable it is, the daemon finds its line.
type Var struct {
	resolver.Var
	OfHost  string `json:"of_host,omitempty"`
	OfGroup string `json:"of_group,omitempty"`
}

// Tally is what a request adds to the line that ends a run. Host is set if it was reached.
type Tally struct {
	Host    string `json:"host"`
	HostKey string `json:"host_key"`
	Logins  int    `json:"logins"`
	Refused bool   `json:"refused"`
}

// Lent says that the process is the client's to write to. One that was just started has no note.
type Lent struct {
	Note []byte `json:"note,omitempty"`
}

// Result ends a request that succeeded, as far as pinhop is concerned.
type Result struct {
	ExitStatus    int           `json:"exit_status"`
	Mode          fs.FileMode   `json:"mode"` // of a fetched file
	Name          string        `json:"name,omitempty"`
	Connection    string        `json:"connection,omitempty"`
	ContainerUser string        `json:"container_user,omitempty"`
	Ticket        string        `json:"ticket,omitempty"`
	Connections   []pool.Status `json:"connections,omitempty"`
	Goroutines    int           `json:"goroutines,omitempty"`
	Rules         *Rules        `json:"rules,omitempty"` // nil if there are none
}

// Rules says which variables are renamed, and which hosts have still to be asked for their addresses.
type Rules struct {
	Renames []rules.Rename `json:"renames"`
	Unasked []string       `json:"unasked"`
}

// Failure ends any other.
type Failure struct {
	Text        string `json:"text"`
	Unreachable bool   `json:"unreachable"`
}

func (f *Failure) Error() string { return f.Text }

// As lets a failure pass for the *fault.Error that it was in the daemon.
func (f *Failure) As(target any) bool {
	explained, ok := target.(**fault.Error)
	if !ok {
		return false
	}
	lines := strings.Split(f.Text, "\n")
	e := &fault.Error{Summary: lines[0], Unreachable: f.Unreachable}
	for _, line := range lines[1:] {
		if hint, isHint := strings.CutPrefix(line, "hint: "); isHint {
			e.Hint = hint
		} else {
			e.Details = append(e.Details, strings.TrimPrefix(line, "  "))
		}
	}
	*explained = e
	return true
}
