package ledger

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

func read(t *testing.T, l Ledger, f Filter) (names []string, warnings string) {
	t.Helper()
	r := &Reader{Ledger: l, Filter: f, Warn: func(err error) { warnings += err.Error() }}
	defer r.Close()
	entries, err := r.Read()
	testbed.Must(t, err)
	for _, e := range entries {
		names = append(names, e.Name+" "+string(e.Outcome))
	}
	return names, warnings
}

func TestVersionOneStaysReadable(t *testing.T) {
	r := &Reader{Ledger: In("testdata/v1"), Warn: func(err error) { t.Error(err) }}
	defer r.Close()
	entries, err := r.Read()
	testbed.Must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.String()[len(time.DateTime)+2:])
	}
	want := []string{
		"0a1b2c3d4e  web -> DB = db  ops@10.0.0.8:22 #2 new SHA256:abcdefgh via jump@10.0.0.1:22 #1 reused  command done, exit 3  [migrate] site.yml:4",
		`tunnel  db\x1b[2J  tunnel refused: no such host`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALineThatIsTornAnywhereLosesOnlyItself(t *testing.T) {
	l := In(t.TempDir())
	testbed.Must(t, l.Add(&Entry{Name: "first"}))
	before, _ := os.ReadFile(l.path(0))
	for cut := 1; cut < len(before)-1; cut++ {
		testbed.Must(t, os.WriteFile(l.path(0), slices.Concat(before, before[:cut]), 0o600))
		torn, _ := read(t, l, Filter{})
		testbed.Must(t, l.Add(&Entry{Name: "next", End: End{Outcome: Refused}}))
		if got, warnings := read(t, l, Filter{}); fmt.Sprint(torn, got, warnings) != "[first unfinished] [first unfinished next refused]" {
			t.Fatalf("cut at %d: %q, then %q %s", cut, torn, got, warnings)
		}
	}
}

func TestLinesThatCannotBeReadAreCounted(t *testing.T) {
	l := In(t.TempDir())
	testbed.Must(t, os.WriteFile(l.path(0), []byte("junk\n"+`{"version":2,"time":"2031-01-01T00:00:00Z"}`+"\n"+`{"version":3,"id":7}`+"\n"), 0o600))
	testbed.Must(t, l.Add(&Entry{Name: "kept"}))
	got, warnings := read(t, l, Filter{})
	if testbed.Says(t, warnings, "3 lines"); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestItIsBoundedAndKeepsTheNewest(t *testing.T) {
	l := Ledger{filepath.Join(t.TempDir(), "new"), 2000}
	for i := range 300 {
		e := &Entry{Name: fmt.Sprint(i), Task: strings.Repeat("x", i*i%2*100_000)}
		testbed.Must(t, l.Add(e))
		testbed.Must(t, l.Finish(e, End{Outcome: Done}))
	}
	kept, _ := os.ReadDir(l.dir)
	for _, entry := range kept {
		if info, _ := entry.Info(); len(kept) != files || info.Size() > l.size+1000 || info.Mode() != 0o600 {
			t.Errorf("%s, one of %d, has %d bytes and the mode %v", entry.Name(), len(kept), info.Size(), info.Mode())
		}
	}
	got, _ := read(t, l, Filter{})
	for i, name := range got {
		if len(got) < 10 || name != fmt.Sprint(300-len(got)+i, " done") {
			t.Fatalf("got %q", got)
		}
	}
}

func TestFollowingGoesOnAcrossFilesAndTellsOfEndsLater(t *testing.T) {
	l := Ledger{t.TempDir(), 1000}
	long := &Entry{Name: "long"}
	testbed.Must(t, l.Add(long))
	r := &Reader{Ledger: l}
	defer r.Close()
	_, err := r.Read()
	testbed.Must(t, err)
	var writers sync.WaitGroup
	want := []string{"long lost"}
	for i := range 20 {
		want = append(want, fmt.Sprint(i, " refused"))
		writers.Go(func() { _ = l.Add(&Entry{Name: fmt.Sprint(i), End: End{Outcome: Refused}}) })
	}
	writers.Wait()
	testbed.Must(t, l.Finish(long, End{Outcome: Lost}))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	testbed.Must(t, r.Follow(ctx, func(e *Entry) error {
		if got = append(got, e.Name+" "+string(e.Outcome)); e.Name == "long" {
			cancel()
		}
		return nil
	}))
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q", got)
	}
}

func TestFilters(t *testing.T) {
	l, noon := In(t.TempDir()), time.Date(2031, 5, 17, 12, 0, 0, 0, time.FixedZone("", 3600))
	for i, e := range []*Entry{
		{Name: "DB", Run: "aa11", Hop: Hop{Host: "db1", Address: "10.0.0.8"}},
		{Name: "web[1]", Run: "bb22", Jumps: []Hop{{Host: "bastion"}}},
		{Name: "lb"},
	} {
		e.Time = noon.Add(time.Duration(i-2) * 24 * time.Hour)
		testbed.Must(t, l.Add(e))
	}
	at := func(text string) time.Time {
		moment, err := Moment(text, noon)
		testbed.Must(t, err)
		return moment
	}
	for i, c := range []struct {
		Filter
		want string
	}{
		{Filter{Hosts: []string{"db?"}}, "DB"},
		{Filter{Hosts: []string{"10.0.0.8", "web[1]"}}, "DB web[1]"},
		{Filter{Hosts: []string{"bastion"}}, "web[1]"},
		{Filter{Run: "aa"}, "DB"},
		{Filter{Run: lastRun}, "web[1]"},
		{Filter{Run: lastRun, Hosts: []string{"db"}}, "DB"},
		{Filter{Since: at("1d")}, "web[1] lb"},
		{Filter{Since: at("90m")}, "lb"},
		{Filter{Until: at("11:59")}, "DB web[1]"},
		{Filter{Since: at("2031-05-16"), Until: at("2031-05-16 12:00")}, "web[1]"},
		{Filter{Until: at("2031-05-15T11:00:00Z")}, "DB"},
	} {
		if got, _ := read(t, l, c.Filter); strings.ReplaceAll(strings.Join(got, " "), " unfinished", "") != c.want {
			t.Errorf("filter %d gave %q, not %s", i, got, c.want)
		}
	}
	_, err := Moment("yesterday-ish", noon)
	testbed.Fails(t, err, "is not a time")
}
