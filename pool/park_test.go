package pool_test

import (
	"io"
	"testing"

	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/testbed"
)

// park starts a process that waits for input on db, and parks it under "key".
func (b *bed) park() *remote.Process {
	h := b.to("db")
	p, err := h.Start(b.T.Context(), remote.Command{Line: "sh"})
	testbed.Must(b.T, err)
	h.Park(p, "key")
	return p
}

func TestParkedProcessServesOnlyItsKeyAndItsLogin(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Key("other")
	b.Write("hosts", "db\nalias\nother ansible_private_key_file=<keys>/other\n[all:vars]\nansible_host=<db>")
	p := b.park()
	if b.to("db").Resume("another key") != nil || b.to("other").Resume("key") != nil {
		t.Error("the process was lent to another key or another login")
	}
	if b.to("alias").Resume("key") != p || b.to("db").Resume("key") != nil {
		t.Error("the process should be lent once, to any name with its route")
	}
	b.to("db").Park(p, "key")
	b.to("db").Pool.Reset(b.to("db").Route.Target)
	<-p.Ended
	if b.to("db").Resume("key") != nil {
		t.Error("the process outlived a reset")
	}
}

func TestParkedProcessGivesUpItsSlot(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Config: "MaxSessions 1"})
	b.Write("hosts", "db ansible_host=<db>")
	p := b.park()
	b.Write(db.Dir+"/authorized_keys", "") // so that there can be no second connection
	b.mustMark("db")
	<-p.Ended
	b.wantLogins("db", 1)
}

func TestProcessThatPrintsWhileParkedIsEnded(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	p := b.park()
	_, err := io.WriteString(p, "echo stray\n")
	testbed.Must(t, err)
	<-p.Ended
	if b.to("db").Resume("key") != nil {
		t.Error("the process was lent again")
	}
}
