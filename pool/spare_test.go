package pool_test

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// busyHost starts a server on which a process is parked, and returns how often it has logged some text.
func (b *bed) busyHost(config string) (logged func(text string) int) {
	db := b.Start(host{Name: "db", Config: "LogLevel DEBUG\n" + config})
	b.Write("hosts", "db ansible_host=<db>")
	b.park()
	return func(text string) int { return strings.Count(db.Read("log"), text) }
}

func (b *bed) markBusily() {
	h := b.to("db")
	h.Busy = true
	_, err := b.runOn(h, `echo busy >> "$HOME/marks"`)
	testbed.Must(b.T, err)
}

const opened, started = "ctype session", "Starting session"

func TestSessionThatIsExpectedIsOpenedAhead(t *testing.T) {
	b := newBed(t)
	b.KeepSpares()
	logged := b.busyHost("")
	b.markBusily()
	testbed.Await(t, "the spare", func() bool { return logged(opened) == 3 })
	if logged(started) != 2 {
		t.Error("something was started in the spare")
	}
	b.mustMark("db")
	if b.Holds(marks{"db": "busy, db"}); logged(opened) != 3 {
		t.Error("the spare was not taken")
	}
}

func TestSpareThatNobodyTakesIsClosed(t *testing.T) {
	b := newBed(t)
	logged := b.busyHost("")
	b.markBusily()
	testbed.Await(t, "both sessions to be closed", func() bool { return logged("free: server-session") == 2 })
}

func TestSpareCostsNoLoginOnAServerWithoutRoom(t *testing.T) {
	b := newBed(t)
	logged := b.busyHost("MaxSessions 2")
	h := b.to("db")
	session, err := b.Session(t.Context(), h.Route.Target, h.Asker)
	testbed.Must(t, err)
	session.ExpectAnother()
	testbed.Await(t, "the refusal", func() bool { return logged("no more sessions") == 1 })
	session.Close()
	b.markBusily()
	b.markBusily()
	if b.Holds(marks{"db": "busy, busy"}); logged("Accepted publickey") != 1 {
		t.Error("it took another login")
	}
}
