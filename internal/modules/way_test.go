package modules

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// fakeWay leads to a host that is not the controller, unless local is set.
type fakeWay struct {
	Run
	local    bool
	facts    map[string]string
	defaults *value.Map
	peer     *Peer
	resets   int
}

func (w *fakeWay) OnController(context.Context) (bool, error) { return w.local, nil }
func (w *fakeWay) Reset(context.Context) error                { w.resets++; return nil }
func (w *fakeWay) Fact(name string) string                    { return w.facts[name] }
func (w *fakeWay) Setting(string) (string, error)             { return "", nil }
func (w *fakeWay) Defaults(string) (*value.Map, error)        { return w.defaults.Clone(), nil }

func (w *fakeWay) Peer(context.Context, map[string]string) (*Peer, error) { return w.peer, nil }

func (b *fileBed) reachBy(way *fakeWay) { b.way, b.Run = way, way }

// standIn puts a script first on the host's PATH, which notes each call of it. Another process makes the
// file, since one that a parallel test forks meanwhile would hold it open for writing.
func (b *fileBed) standIn(name, script string) {
	b.Helper()
	draft := filepath.Join(b.project, name)
	testbed.Must(b, os.WriteFile(draft, []byte("#!/bin/sh\necho \""+name+" $*\" >>\""+b.bin+"/calls\"\n"+script+"\n"), 0o600))
	testbed.Must(b, exec.Command("install", draft, filepath.Join(b.bin, name)).Run())
}

// standInCalls returns, and forgets, the calls so far that hold a phrase.
func (b *fileBed) standInCalls(phrase string) (calls string) {
	path := filepath.Join(b.bin, "calls")
	noted, _ := os.ReadFile(path) // without it, there were none
	os.Remove(path)
	for line := range strings.Lines(string(noted)) {
		if strings.Contains(line, phrase) {
			calls += line
		}
	}
	return calls
}

// takes wants a task to report a change or none, in so many round trips.
func (b *fileBed) takes(trips int64, changed bool, module string, args ...any) {
	b.Helper()
	b.trips.Store(0)
	if result := b.run(module, args...); result.Value("changed") != changed || b.trips.Load() != trips {
		b.Errorf("%s %q: changed is %v, in %d round trips", module, args, result.Value("changed"), b.trips.Load())
	}
}

func (b *fileBed) leavesToAnsible(module string, args ...any) {
	b.Helper()
	if _, err := b.try(module, args...); !errors.As(err, new(Declined)) {
		b.Errorf("%s %q was not declined: %v", module, args, err)
	}
}
