package fanout

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"
	"sync"
)

const (
	// keptOfEach is how much is kept of a stream: half from its start, and half from its end.
	keptOfEach = 1 << 20
	// Once the groups hold keptInAll, further ones get keptAtLeast of each stream.
	keptInAll   = 64 << 20
	keptAtLeast = 4 << 10
)

// capture takes a stream of any length. It keeps both ends, and a digest of the whole.
type capture struct {
	head, tail []byte
	size       int64
	digest     hash.Hash
}

func (c *capture) Write(data []byte) (int, error) {
	const half = keptOfEach / 2
	if c.digest == nil {
		c.digest = sha256.New()
	}
	c.digest.Write(data)
	c.size += int64(len(data))
	room := min(len(data), half-len(c.head))
	c.head = append(c.head, data[:room]...)
	if c.tail = append(c.tail, data[room:]...); len(c.tail) > 2*half {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-half:]...)
	}
	return len(data), nil
}

func (c *capture) sum() []byte {
	if c.size == 0 {
		return nil
	}
	return c.digest.Sum(nil)
}

// text returns up to most bytes of the stream, with a line in place of the rest, and how many that is.
func (c *capture) text(most int) (text string, omitted int64) {
	kept := slices.Concat(c.head, c.tail)
	if omitted = c.size - int64(most); omitted <= 0 {
		return string(kept), 0
	}
	return fmt.Sprintf("%s\n[pinhop: %d bytes left out]\n%s", kept[:most/2], omitted, kept[len(kept)-most/2:]), omitted
}

// answer is what has come of the command on one host.
type answer struct {
	End
	stdout, stderr capture
}

// grouping holds one copy of each answer. It is safe for concurrent use.
type grouping struct {
	mu     sync.Mutex
	groups map[string]*Group
	room   int
}

func newGrouping(room int) *grouping { return &grouping{groups: map[string]*Group{}, room: room} }

func (g *grouping) add(host string, a *answer) {
	key := fmt.Sprintf("%x %x %s %q", a.stdout.sum(), a.stderr.sum(), a.End, a.Error)
	g.mu.Lock()
	defer g.mu.Unlock()
	group := g.groups[key]
	if group == nil {
		most := keptOfEach
		if g.room <= 0 {
			most = keptAtLeast
		}
		group = &Group{End: a.End}
		group.Stdout, group.StdoutOmitted = a.stdout.text(most)
		group.Stderr, group.StderrOmitted = a.stderr.text(most)
		g.groups[key], g.room = group, g.room-len(group.Stdout)-len(group.Stderr)
	}
	group.Hosts = append(group.Hosts, host)
}

// sorted puts what went wrong last, where it stays on the screen, and otherwise the larger group first. The rest is in the order of hosts.
func (g *grouping) sorted(hosts []string) []*Group {
	place := map[string]int{}
	for i, name := range hosts {
		place[name] = i
	}
	for _, group := range g.groups {
		slices.SortFunc(group.Hosts, func(a, b string) int { return place[a] - place[b] })
	}
	return slices.SortedFunc(maps.Values(g.groups), func(a, b *Group) int {
		return cmp.Or(slices.Index(outcomes, a.Outcome)-slices.Index(outcomes, b.Outcome), len(b.Hosts)-len(a.Hosts), place[a.Hosts[0]]-place[b.Hosts[0]])
	})
}
