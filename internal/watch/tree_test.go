package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/proxy"
)

func TestSmallScreenKeepsWhatIsBusy(t *testing.T) {
	began := time.Now()
	daemon := proxy.Status{PID: 7}
	add := func(via int, name, state string, sessions int) {
		daemon.Connections = append(daemon.Connections, pool.Status{
			ID: len(daemon.Connections) + 1, Via: via, Names: []string{name}, User: "me", Address: "::1", Port: 22, Since: began, State: state, Sessions: sessions, Served: sessions,
		})
	}
	add(0, "gate", "in use", 0)
	for i := range 40 {
		add(1, fmt.Sprint("web", i), "idle", 0)
	}
	add(1, "db\x1b[2J", "in use", 1)
	state := State{Daemons: []proxy.Status{daemon}, sessions: []ledger.Entry{
		{Time: began, Daemon: 7, Hop: ledger.Hop{Connection: 42}, Kind: "task", Name: "db", DelegatedBy: "web1", Task: "migrate"},
		{Time: began, Daemon: 6, Hop: ledger.Hop{Connection: 42}, Kind: "task", Name: "of a daemon that was killed"},
	}}
	for _, c := range []struct {
		columns, rows int
		want          string
	}{
		{80, 24, `daemon 7: 42 connections, 1 session
└─ gate  me@[::1]:22  #1 in use  (3s)
   ├─ db\x1b[2J  me@[::1]:22  #42 in use, 1 session, 1 served  (3s)
   │  └─ task on db for web1 [migrate]  (3s)
   └─ 40 idle connections`},
		{19, 3, "daemon 7: 42 conne\n└─ gate  me@[::1]:\n… and 3 more lines"},
	} {
		if got := strings.Join(state.Screen(c.columns, c.rows, began.Add(3*time.Second)), "\n"); got != c.want {
			t.Errorf("%d by %d shows:\n%s", c.columns, c.rows, got)
		}
	}
}
