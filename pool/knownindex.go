package pool

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// maxSearches bounds the names whose matches are remembered for one file.
const maxSearches = 1 << 16

// knownIndex finds a name's entries in a known_hosts file. It lasts for as long as the file is only added to,
// as it is at each login of a first run over a fleet, so that no line is parsed twice or tried twice for one name.
type knownIndex struct {
	mu    sync.Mutex
	data  []byte // that it has been made from
	lines int
	// byName holds the entries that list plain names. Others are hashed or have patterns, and must each be tried.
	byName   map[string][]*knownHost
	others   []*knownHost
	searches map[string]search
}

// search is what the first so many of an index's others hold for one name.
type search struct {
	tried int
	found []*knownHost
}

func newKnownIndex() *knownIndex {
	return &knownIndex{byName: map[string][]*knownHost{}, searches: map[string]search{}}
}

// extend returns the file that has this data, or nil if it differs from the index's by more than lines at the end.
func (x *knownIndex) extend(data []byte, path string) *knownHostsFile {
	x.mu.Lock()
	defer x.mu.Unlock()
	common := min(len(data), len(x.data))
	if !bytes.Equal(data[:common], x.data[:common]) || len(data) != len(x.data) && common > 0 && data[common-1] != '\n' {
		return nil
	} else if len(data) < len(x.data) { // another request has read it later
		return &knownHostsFile{index: x, lines: bytes.Count(data, []byte("\n"))}
	}
	x.data = append(x.data, data[common:]...)
	for line := range strings.Lines(string(data[common:])) {
		x.lines++
		if entry := parseKnownHost(line); entry != nil {
			entry.pos.File, entry.pos.Line = path, x.lines
			x.add(entry)
		}
	}
	return &knownHostsFile{index: x, lines: x.lines}
}

func (x *knownIndex) add(entry *knownHost) {
	if entry.names == nil || slices.ContainsFunc(entry.names, func(name string) bool { return strings.ContainsAny(name, "*?!") }) {
		x.others = append(x.others, entry)
		return
	}
	for _, name := range entry.names {
		if listed := x.byName[name]; len(listed) == 0 || listed[len(listed)-1] != entry {
			x.byName[name] = append(listed, entry)
		}
	}
}

// find returns the entries for a name among the first so many lines, in their order.
func (x *knownIndex) find(name string, lines int) []*knownHost {
	x.mu.Lock()
	named, others, s := x.byName[name], x.others, x.searches[name]
	x.mu.Unlock()
	if s.tried < len(others) {
		s.found = slices.Clip(s.found)
		for _, entry := range others[s.tried:] {
			if entry.matches(name) {
				s.found = append(s.found, entry)
			}
		}
		s.tried = len(others)
		x.mu.Lock()
		if len(x.searches) >= maxSearches {
			clear(x.searches)
		}
		x.searches[name] = s
		x.mu.Unlock()
	}
	found := slices.DeleteFunc(slices.Concat(named, s.found), func(e *knownHost) bool { return e.pos.Line > lines })
	slices.SortFunc(found, func(a, b *knownHost) int { return a.pos.Line - b.pos.Line })
	return found
}
