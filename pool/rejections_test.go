package pool_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// picky starts a host that takes only the key "other", and logs each key that it turns down.
func (b *bed) picky(name string) {
	b.Start(host{Name: name, Key: "other", Config: cheap + "LogLevel VERBOSE"})
}

func (b *bed) wantRejections(name string, want int) {
	b.T.Helper()
	if got := strings.Count(b.Host(name).Read("log"), "Failed publickey"); got != want {
		b.T.Errorf("%s turned down %d logins, not %d", name, got, want)
	}
}

func TestRejectedBastionGetsTwoTriesForAWholeRun(t *testing.T) {
	b := newBed(t)
	b.picky("gate")
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args=-J<gate> ansible_ssh_retries=3")
	b.run = "first"
	db := b.to("db")
	for range 4 {
		var batch sync.WaitGroup
		for i := range 25 {
			target := *db.Route.Target
			target.User = fmt.Sprint("user", i) // and so an identity of its own
			batch.Go(func() {
				if _, err := b.Session(t.Context(), &target, db.Asker); err == nil || !strings.Contains(err.Error(), "permission denied") {
					t.Errorf("the session ended with %v", err)
				}
			})
		}
		batch.Wait()
	}
	b.wantRejections("gate", 2)

	b.Write("<hosts>/gate/authorized_keys", b.Public("default"))
	_, err := b.runOn(db, "true")
	testbed.Fails(t, err, "jump host", "tried key", "not tried again for", "in this run")
	b.run = "second"
	b.mustMark("db")
}

func TestRejectionEndsWithWhatMayHaveMendedIt(t *testing.T) {
	b := newBed(t)
	b.picky("db")
	b.Write("hosts", "db\nadmin ansible_private_key_file=<keys>/other\n[all:vars]\nansible_host=<db>")
	db := b.to("db")
	try := func(times, rejections int) {
		t.Helper()
		for range times {
			_, err := b.runOn(db, "true")
			testbed.Fails(t, err, "permission denied")
		}
		b.wantRejections("db", rejections)
	}
	try(1, 1)
	try(10, 2)
	for _, rejections := range []int{3, 4, 4} { // but not without end
		b.mustMark("admin")
		try(3, rejections)
	}
	b.Write("<hosts>/db/authorized_keys", b.Public("default"))
	b.Reset(db.Route.Target)
	b.mustMark("db")
}

func TestRejectionRunsOut(t *testing.T) {
	b := newBed(t)
	b.picky("db")
	b.Write("hosts", "db ansible_host=<db>")
	db := b.to("db")
	for range 3 {
		_, err := b.runOn(db, "true")
		testbed.Fails(t, err, "permission denied")
	}
	b.Write("<hosts>/db/authorized_keys", b.Public("default"))
	testbed.Fails(t, b.mark("db"), "not tried again")
	b.AgeRejections(10 * time.Second)
	b.mustMark("db")
	b.wantRejections("db", 2)
}
