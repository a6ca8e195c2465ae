package fanout

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func printed(parts ...string) *answer {
	a := &answer{End: End{Outcome: OK}}
	for _, part := range parts {
		fmt.Fprint(&a.stdout, part)
	}
	return a
}

func TestLongOutputKeepsItsEndsAndIsComparedWhole(t *testing.T) {
	filler := strings.Repeat("x", keptOfEach)
	g := newGrouping(keptInAll)
	g.add("a", printed("first", filler, "same", filler, "last"))
	g.add("b", printed("first"+filler+"sa", "me"+filler+"last"))
	g.add("c", printed("first", filler, "diff", filler, "last"))
	groups := g.sorted([]string{"c", "b", "a"})
	if len(groups) != 2 || fmt.Sprint(groups[0].Hosts, groups[1].Hosts) != "[b a] [c]" {
		t.Fatalf("there are %d groups, of which the first has %v", len(groups), groups[0].Hosts)
	}
	if text := groups[0].Stdout; !strings.HasPrefix(text, "firstx") || !strings.HasSuffix(text, "xlast") || groups[0].StdoutOmitted != keptOfEach+13 {
		t.Errorf("%d bytes are kept, and %d left out", len(text), groups[0].StdoutOmitted)
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	var endless capture
	for block, i := bytes.Repeat([]byte("y\n"), 16<<10), 0; i < 300; i++ {
		_, _ = endless.Write(block)
	}
	if held := cap(endless.head) + cap(endless.tail); held > 2*keptOfEach {
		t.Errorf("one stream holds %d bytes", held)
	}
	const room, hosts = 1 << 20, 30
	g, held := newGrouping(room), 0
	for i := range hosts {
		g.add(fmt.Sprint(i), printed(fmt.Sprint(i), strings.Repeat("x", room/4)))
	}
	for _, group := range g.groups {
		held += len(group.Stdout)
	}
	if len(g.groups) != hosts || held > room+hosts*2*keptAtLeast {
		t.Errorf("%d groups hold %d bytes", len(g.groups), held)
	}
}
