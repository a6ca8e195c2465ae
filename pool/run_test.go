package pool_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
)

// behindACode starts an embedded bastion that takes the codes 1, 2, 3 and so on, each once. Behind it,
// db is a host that lets in user0 to user99.
func (b *bed) behindACode() (gate, db *fleet.Host) {
	start := func(spec fleet.Spec) *fleet.Host {
		spec.Dir, spec.HostKey = b.Dir, b.Key("host-"+spec.Name)
		h, err := fleet.Start(spec, "127.0.0.1:0")
		testbed.Must(b.T, err)
		b.T.Cleanup(h.Close)
		return h
	}
	var used atomic.Int32
	gate = start(fleet.Spec{Name: "gate", Challenge: func(ask ssh.KeyboardInteractiveChallenge) error {
		given, err := ask("", "", []string{"Code: "}, []bool{false})
		if err != nil || given[0] != fmt.Sprint(used.Load()+1) {
			return errors.New("wrong")
		}
		used.Add(1)
		return nil
	}})
	users := map[string]ssh.PublicKey{}
	for i := range 100 {
		users[fmt.Sprint("user", i)] = b.Key("default").PublicKey()
	}
	db = start(fleet.Spec{Name: "db", Users: users})
	b.SSHConfig(cheap + "StrictHostKeyChecking accept-new")
	b.Write("hosts", fmt.Sprintf("db ansible_host=127.0.0.1 ansible_port=%d ansible_user=user0 ansible_ssh_args=-J%s", db.Port, gate.Place()))
	return gate, db
}

func TestBastionAsksOnceForASerialRunOfAHundred(t *testing.T) {
	b := newBed(t)
	gate, db := b.behindACode()
	b.Write("pinhop.yaml", "inventory: hosts\nidle_timeout: 1ms")
	b.answers, b.run = []string{"mistyped", "1", "2"}, "rolling"
	first := b.to("db")
	for batch := range 4 {
		var all sync.WaitGroup
		for i := range 25 {
			target := *first.Route.Target
			target.User = fmt.Sprint("user", batch*25+i) // and so a connection of its own
			all.Go(func() {
				if release, err := b.Login(t.Context(), &target, first.Asker); err != nil {
					t.Error(err)
				} else {
					release()
				}
			})
		}
		all.Wait()
		testbed.Await(t, "all but the bastion to close", func() bool {
			open := b.Status()
			return len(open) == 0 || len(open) == 1 && open[0].State == "idle"
		})
	}
	if len(b.questions) != 2 || gate.Logins() != 1 || db.Logins() != 100 {
		t.Errorf("asked %q, for %d logins to the bastion and %d behind it", b.questions, gate.Logins(), db.Logins())
	}
	b.EndRun("rolling")
	b.awaitEmpty()
}

func TestWrongCodesEndARunButNotTheNext(t *testing.T) {
	b := newBed(t)
	b.behindACode()
	b.answers, b.run = []string{"7", "8", "9", "1"}, "first"
	testbed.Fails(t, b.mark("db"), "jump host", "permission denied", "what was typed")
	testbed.Fails(t, b.mark("db"), "not tried again")
	b.run = "second"
	b.mustMark("db")
}

func TestWhoMistypesByHandGetsAnotherGoAtOnce(t *testing.T) {
	b := newBed(t)
	b.behindACode()
	b.answers = []string{"7", "8", "9", "1"}
	testbed.Fails(t, b.mark("db"), "permission denied")
	b.mustMark("db")
}
