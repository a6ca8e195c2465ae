// Package watch follows the daemons' connections and sessions, and draws them as a tree. It may import proxy and ledger.
package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/proxy"
)

const (
	interval = 500 * time.Millisecond
	// rest is longer than a daemon without connections waits for a client, so that watching does not keep it alive.
	rest = 5 * time.Second
	// longestLogin is how much older than its connection a session's entry may be.
	longestLogin = 10 * time.Minute
)

// State is how things stand at one moment. A daemon counts its sessions, and the ledger says what they are.
type State struct {
	Daemons []proxy.Status
	// Problem is what keeps some of it from being known.
	Problem  error
	sessions []ledger.Entry
}

// Follow gives the state at once and then again and again, until ctx ends or give fails. It starts no daemon.
func Follow(ctx context.Context, client *proxy.Client, give func(State) error) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var open *sessions
	for {
		daemons, err := client.Status(ctx)
		if ctx.Err() != nil {
			return nil
		} else if daemons == nil {
			return err
		}
		since, connections := time.Now(), 0
		for _, daemon := range daemons {
			if connections += len(daemon.Connections); len(daemon.Connections) > 0 && daemon.Connections[0].Since.Before(since) {
				since = daemon.Connections[0].Since
			}
		}
		if open == nil {
			open = &sessions{entries: map[string]ledger.Entry{}, news: make(chan struct{}, 1)}
			reading.Go(func() { open.follow(ctx, ledger.In(client.Caller.StateDir()), since.Add(-longestLogin)) })
		}
		if err := give(State{daemons, err, open.list()}); err != nil {
			return err
		}
		pause, news := interval, (<-chan struct{})(nil)
		if len(daemons) > 0 && connections == 0 {
			pause, news = rest, open.news
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		case <-news:
		}
	}
}

// sessions is what the ledger has as unfinished.
type sessions struct {
	news    chan struct{}
	mu      sync.Mutex
	entries map[string]ledger.Entry
}

// follow says nothing of a ledger that cannot be read. The sessions are then only counted.
func (s *sessions) follow(ctx context.Context, from ledger.Ledger, since time.Time) {
	reader := &ledger.Reader{Ledger: from, Filter: ledger.Filter{Since: since}, Warn: func(error) {}}
	defer reader.Close()
	entries, err := reader.Read()
	for _, e := range entries {
		s.take(e)
	}
	if err == nil {
		_ = reader.Follow(ctx, func(e *ledger.Entry) error {
			s.take(e)
			return nil
		})
	}
}

func (s *sessions) take(e *ledger.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Outcome == ledger.Unfinished {
		s.entries[e.ID] = *e
	} else {
		delete(s.entries, e.ID)
	}
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *sessions) list() []ledger.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.entries), func(a, b ledger.Entry) int {
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.ID, b.ID))
	})
}
