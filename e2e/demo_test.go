package e2e_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// demoIn runs the demo with nothing but a home and a temporary folder, checks that it leaves both as
// they were, and says whether it used the temporary one.
func demoIn(t *testing.T, temp string) (used bool) {
	b := testbed.WithPinhop(t)
	b.Write("pinhop.yaml", "not: [valid")
	temp, past := b.Path(temp), time.Unix(1e9, 0)
	testbed.Must(t, os.Mkdir(temp, 0o700))
	testbed.Must(t, os.Chtimes(temp, past, past))
	done := b.Run("-i", "HOME=<dir>", "TMPDIR="+temp, "<home>/bin/pinhop", "demo")
	done.Succeeds("changed: [web2 -> lb2]", "5 of 5 hosts hold just what was meant for them", "Logins to the bastion: 1.", "near-miss", "It ran nowhere")
	if entries, _ := os.ReadDir(b.Dir); len(entries) != 1 {
		t.Errorf("the user's folder now holds %v", entries)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
	info, err := os.Stat(temp)
	testbed.Must(t, err)
	return !info.ModTime().Equal(past)
}

func TestDemoNeedsNothingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	if !demoIn(t, "<home>/it's 100%h") {
		t.Error("the demo did not work in TMPDIR")
	}
}

func TestDemoPassesOverATempFolderTooLongForASocket(t *testing.T) {
	t.Parallel()
	if demoIn(t, "<home>/"+strings.Repeat("long", 25)) {
		t.Error("the demo worked in TMPDIR")
	}
}
