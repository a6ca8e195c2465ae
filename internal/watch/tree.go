package watch

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/proxy"
)

type node struct {
	text     string
	since    time.Time
	idle     bool
	children []*node
}

// Tree returns the lines of the whole tree. It has no ages, so it changes only when something happens.
func (s State) Tree() string { return strings.Join(s.lines(style{}), "\n") + "\n" }

// Screen returns the tree with ages, cut to a terminal's size. Idle connections are the first to go.
func (s State) Screen(columns, rows int, now time.Time) []string {
	lines := s.lines(style{now: now})
	if len(lines) > rows {
		lines = s.lines(style{now: now, foldIdle: true})
	}
	if len(lines) > rows {
		lines = append(lines[:rows-1], "… and "+words.Count(len(lines)-rows+1, "more line"))
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) >= columns {
			lines[i] = string(runes[:columns-1])
		}
	}
	return lines
}

type style struct {
	now      time.Time // zero for no ages
	foldIdle bool
}

func (s State) lines(how style) (lines []string) {
	for _, daemon := range s.Daemons {
		lines = how.draw(lines, s.grow(daemon), "", "")
	}
	if s.Problem != nil {
		return append(lines, fault.Printable(fault.FirstLine(s.Problem)))
	} else if len(lines) == 0 {
		return []string{"no daemon is running"}
	}
	return lines
}

// grow puts each connection under the one that carries it, and each session under its connection.
func (s State) grow(daemon proxy.Status) *node {
	root, byID, open := new(node), map[int]*node{}, 0
	for _, c := range daemon.Connections {
		byID[c.ID], open = connection(c), open+c.Sessions
	}
	for _, e := range s.sessions {
		if on := byID[e.Connection]; on != nil && e.Daemon == daemon.PID && !on.idle {
			on.children = append(on.children, session(e))
		}
	}
	for _, c := range daemon.Connections {
		parent := cmp.Or(byID[c.Via], root)
		parent.children = append(parent.children, byID[c.ID])
	}
	root.text = fmt.Sprintf("daemon %d: %s, %s", daemon.PID, words.Count(len(daemon.Connections), "connection"), words.Count(open, "session"))
	return root
}

func connection(c pool.Status) *node {
	text := fmt.Sprintf("%s  %s@%s  #%d %s", strings.Join(c.Names, ","), c.User, net.JoinHostPort(c.Address, strconv.Itoa(c.Port)), c.ID, c.State)
	if c.Served > 0 {
		text += fmt.Sprintf(", %s, %d served", words.Count(c.Sessions, "session"), c.Served)
	}
	return &node{text: text, since: c.Since, idle: c.State == "idle"}
}

func session(e ledger.Entry) *node {
	text := e.Kind + " on " + e.Name
	if e.DelegatedBy != "" {
		text += " for " + e.DelegatedBy
	}
	if e.Task != "" {
		text += " [" + e.Task + "]"
	}
	if e.Run != "" {
		text += ", run " + e.Run
	}
	return &node{text: text, since: e.Time}
}

// draw adds a node after its own margin, and its children after the other.
func (how style) draw(lines []string, n *node, own, below string) []string {
	text, children := fault.Printable(n.text), n.children
	if !how.now.IsZero() && !n.since.IsZero() {
		text += fmt.Sprintf("  (%v)", how.now.Sub(n.since).Truncate(time.Second))
	}
	lines = append(lines, own+text)
	if how.foldIdle {
		children = slices.DeleteFunc(slices.Clone(children), func(child *node) bool { return child.idle && child.children == nil })
		if folded := len(n.children) - len(children); folded > 0 {
			children = append(children, &node{text: words.Count(folded, "idle connection")})
		}
	}
	for i, child := range children {
		if i < len(children)-1 {
			lines = how.draw(lines, child, below+"├─ ", below+"│  ")
		} else {
			lines = how.draw(lines, child, below+"└─ ", below+"   ")
		}
	}
	return lines
}
