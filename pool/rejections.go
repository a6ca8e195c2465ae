package pool

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pinhop/pinhop/resolver"
)

const (
	firstPause = 10 * time.Second // after the second rejection; within a run it then doubles
	lastPause  = 5 * time.Minute
	// maxLifted is the number of rejections after which work on the server no longer earns another try.
	maxLifted = 4
)

// rejections keeps a login that was turned down from being tried again and again, which would get the
// address banned. Other credentials are another identity, and a new run may follow a repair, so those
// are tried at once.
//
// It is guarded by Pool.mu.
type rejections map[server]map[rejectedLogin]*rejection

type server struct {
	address string
	port    int
}

func serverOf(hop *resolver.Hop) server { return server{hop.Addresses[0], hop.Port} }

type rejectedLogin struct {
	id     identity
	run    string
	mayAsk bool
}

type rejection struct {
	failure *failure
	times   int
	until   time.Time
}

// note takes in how a login for some runs has ended.
func (all rejections) note(hop *resolver.Hop, id identity, runs []string, err error) {
	var f *failure
	now, at := time.Now(), serverOf(hop)
	if err == nil {
		all.drop(at, func(login rejectedLogin, _ *rejection) bool { return login.id == id })
	}
	if !errors.As(err, &f) || !f.rejected || f.jump != "" {
		return
	}
	for at := range all {
		all.drop(at, func(_ rejectedLogin, r *rejection) bool { return now.Sub(r.until) > lastPause })
	}
	if all[at] == nil {
		all[at] = map[rejectedLogin]*rejection{}
	}
	for _, run := range runs {
		login, r := rejectedLogin{id, run, hop.Login.AskPassword}, &rejection{f, 1, now}
		if before := all[at][login]; before != nil {
			r.times += before.times
		} else if f.typed && run != "" { // the person has had their tries, and would be asked for each batch of hosts
			r.times++
		}
		if r.times > 1 && run == "" {
			r.until = now.Add(firstPause)
		} else if r.times > 1 {
			r.until = now.Add(min(firstPause<<min(r.times-2, 8), lastPause))
		}
		all[at][login] = r
	}
}

// standing returns the rejection that answers a request in place of the server, or nil.
func (all rejections) standing(hop *resolver.Hop, id identity, run string) error {
	r := all[serverOf(hop)][rejectedLogin{id, run, hop.Login.AskPassword}]
	if r == nil || !time.Now().Before(r.until) {
		return nil
	}
	f, when := *r.failure, fmt.Sprint("for ", time.Until(r.until).Truncate(time.Second)+time.Second)
	if run != "" {
		when += " in this run"
	}
	return f.withDetails("that was an earlier login; it is not tried again " + when + ", lest the server ban this address")
}

// worked takes note of a session on a server, which may install the key of a rejected login.
func (all rejections) worked(hop *resolver.Hop, id identity) {
	for login, r := range all[serverOf(hop)] {
		if login.id != id && r.times < maxLifted {
			r.until = time.Now()
		}
	}
}

func (all rejections) drop(at server, which func(rejectedLogin, *rejection) bool) {
	if maps.DeleteFunc(all[at], which); len(all[at]) == 0 {
		delete(all, at)
	}
}
