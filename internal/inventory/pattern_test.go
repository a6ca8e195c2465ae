package inventory_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestLimitKeepsThePatternsOrderAndItsSubscripts(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("hosts", "lone\n[web]\nw[1:4]\n[db]\nd1\nw2\n[site:children]\ndb\nweb\n[empty]")
	view, err := load(b, "hosts")
	testbed.Must(t, err)
	patterns := strings.Fields("all site web[1:] site[0] w3,db !db web:&db ~w[13] w* lone empty typo localhost 127.0.0.1 all,localhost")
	for _, pattern := range patterns {
		for _, limit := range patterns {
			want, unmatched, err := view.Select(pattern)
			testbed.Must(t, err)
			within, more, err := view.Select(limit)
			testbed.Must(t, err)
			want = slices.DeleteFunc(want, func(name string) bool { return !slices.Contains(within, name) })
			got, gotUnmatched, err := view.SelectWithin(pattern, limit)
			if err != nil || !slices.Equal(got, want) || !slices.Equal(gotUnmatched, append(unmatched, more...)) {
				t.Errorf("%s within %s is %v, %v, %v, and not %v", pattern, limit, got, gotUnmatched, err, want)
			}
		}
	}
}

func TestLimitAllocatesNothingForTheHostsThatItLeavesOut(t *testing.T) {
	b := testbed.New(t)
	var allocations []float64
	for _, hosts := range []string{"h[1:10]", "h[1:10000]"} {
		b.Write("hosts", "[web]\n"+hosts)
		view, err := load(b, "hosts")
		testbed.Must(t, err)
		allocations = append(allocations, testing.AllocsPerRun(10, func() {
			if got, _, err := view.SelectWithin("all", "h7"); len(got) != 1 || err != nil {
				t.Errorf("got %v, %v", got, err)
			}
		}))
	}
	if allocations[1] > allocations[0]+10 {
		t.Errorf("it took %v allocations", allocations)
	}
}
