package ledger

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
)

// String returns an entry as one line for people, in which control characters are escaped.
func (e *Entry) String() string {
	parts := []string{e.Time.Local().Format(time.DateTime), cmp.Or(e.Run, e.Door), e.who()}
	if e.Address != "" {
		parts = append(parts, e.way())
	}
	parts = append(parts, e.Kind+" "+e.End.String())
	if e.Task != "" {
		parts = append(parts, strings.TrimSpace("["+e.Task+"] "+e.Source))
	}
	return fault.Printable(strings.Join(parts, "  "))
}

func (e *Entry) who() string {
	who := e.Name
	if who == "" || strings.ContainsRune(who, ' ') {
		who = strconv.Quote(who)
	}
	if e.DelegatedBy != "" {
		who = e.DelegatedBy + " -> " + who
	}
	if e.Host != "" && e.Host != e.Name {
		who += " = " + e.Host
	}
	return who
}

func (e *Entry) way() string {
	way := e.Hop.String()
	if e.Container != "" {
		way = "container " + e.Container + " on " + way
	}
	if e.HostKey != "" {
		way += " " + e.HostKey[:min(len(e.HostKey), len("SHA256:")+8)]
	}
	for i := len(e.Jumps) - 1; i >= 0; i-- {
		way += " via " + e.Jumps[i].String()
	}
	return way
}

func (h Hop) String() string {
	text := net.JoinHostPort(h.Address, strconv.Itoa(h.Port))
	if h.User != "" {
		text = h.User + "@" + text
	}
	if h.Reused != nil {
		use := "new"
		if *h.Reused {
			use = "reused"
		}
		text += fmt.Sprintf(" #%d %s", h.Connection, use)
	}
	return text
}

func (end End) String() string {
	switch {
	case end.Reason != "":
		return fmt.Sprintf("%s: %s", end.Outcome, end.Reason)
	case end.ExitStatus != nil:
		return fmt.Sprintf("%s, exit %d", end.Outcome, *end.ExitStatus)
	}
	return string(end.Outcome)
}
