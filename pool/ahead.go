package pool

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/resolver"
)

// aheadKey marks the context of a login that nobody needs yet.
type aheadKey struct{}

func isAhead(ctx context.Context) bool { return ctx.Value(aheadKey{}) != nil }

var errNotAhead = errors.New("this is left to the request that needs the login")

// LoginAhead logs in to hop for a request that is still to come, if that takes no person, password, program or
// new host key. Behind a jump host, it waits for another request to log in there. It pins nothing, and a failure
// leaves no trace: whoever has waited for it tries afresh. Who is asked nothing. Its Used is told of a
// login, even after ctx has ended the wait.
func (p *Pool) LoginAhead(ctx context.Context, hop *resolver.Hop, who Asker) {
	if hop.Via != nil && !p.awaitJump(ctx, hop.Via) {
		return
	}
	id, creds := p.identify(hop)
	if !p.unattended(hop, creds) || !p.foreknown(hop) {
		return
	}
	if done := p.startAhead(id, hop, creds, who); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// awaitJump reports whether there is a connection to a jump host, now or once the next dial has ended.
func (p *Pool) awaitJump(ctx context.Context, hop *resolver.Hop) bool {
	id, _ := p.identify(hop)
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.groupLocked(id)
	if len(g.usable(hop)) == 0 {
		changed := g.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-p.ctx.Done():
		}
		p.mu.Lock()
		p.dropIfEmptyLocked(g)
	}
	return ctx.Err() == nil && len(g.usable(hop)) > 0
}

// unattended reports whether hop's login would begin with a key that can sign by itself.
func (p *Pool) unattended(hop *resolver.Hop, creds *credentials) bool {
	login := hop.Login
	switch {
	case hop.Command != nil, login.Password != "", !slices.Contains(login.Methods, "publickey"), p.bySSH.Contains(creds.id):
		return false
	case login.System != nil && !login.System.KeysFirst && slices.Contains(login.System.Methods, methodGSSAPI):
		return false
	}
	for _, key := range creds.inAgent {
		if strings.HasPrefix(key.public.Type(), "sk-") { // which wants a touch
			return false
		}
	}
	return len(creds.inAgent) > 0 || slices.ContainsFunc(creds.files, func(file *keyFile) bool {
		return file.signer != nil || file.encrypted != nil && (login.Passphrase != "" || p.keys.isUnlocked(file))
	})
}

// foreknown reports whether a login may get by without adding to known_hosts. The host could yet be
// rebuilt, and its old key would then stand against it.
func (p *Pool) foreknown(hop *resolver.Hop) bool {
	files, err := p.knownHostsFiles(hop.HostKeys)
	return err == nil && (keepsNoKeys(hop.HostKeys) ||
		slices.ContainsFunc(lookupNames(hop.HostKeys), func(name string) bool { return len(matching(files, name)) > 0 }))
}

func keepsNoKeys(keys resolver.HostKeys) bool {
	return keys.Policy == "no" && (keys.Record == "" || keys.Record == os.DevNull)
}

// startAhead returns a channel that is closed when the login has ended, or nil if it starts none.
func (p *Pool) startAhead(id identity, hop *resolver.Hop, creds *credentials, who Asker) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := serverOf(hop)
	if p.ctx.Err() != nil || p.groups[id] != nil || p.rejections[at] != nil || p.reached[at] > 0 {
		return nil
	}
	quiet := *hop
	quiet.Login.Batch, quiet.Login.AskPassword, quiet.Login.System, quiet.Timing.Attempts = true, false, nil, 1
	g, done := p.groupLocked(id), make(chan struct{})
	d := &dial{group: g, hop: hop, ahead: true, joined: make(chan struct{})}
	g.dial, p.unclaimed[at] = d, d
	p.reachLocked(hop, 1)
	p.running.Go(func() {
		defer close(done)
		c, err := p.connect(context.WithValue(p.ctx, aheadKey{}, true), &quiet, creds, Asker{Warn: who.Warn, Run: who.Run})
		if p.endAhead(d, c, err); err == nil {
			p.tell(who, hop, c)
		}
	})
	return done
}

// reachLocked counts a connection to hop's server, or a dial, as it comes (1) or goes (-1).
func (p *Pool) reachLocked(hop *resolver.Hop, change int) {
	at := serverOf(hop)
	if p.reached[at] += change; p.reached[at] == 0 {
		delete(p.reached, at)
	}
}

func (p *Pool) endAhead(d *dial, c *conn, err error) {
	at := serverOf(d.hop)
	forgetLocked := func() {
		if p.unclaimed[at] == d {
			delete(p.unclaimed, at)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changedLocked(d.group)
	p.reachLocked(d.hop, -1)
	if d.conn, d.err, d.group.dial = c, err, nil; err != nil {
		forgetLocked()
		return
	}
	if p.adoptLocked(d.group, c); p.unclaimed[at] != d {
		p.retireLocked(c)
	}
	p.running.Go(func() {
		<-c.ctx.Done()
		p.mu.Lock()
		defer p.mu.Unlock()
		forgetLocked()
	})
}

// workedLocked takes note of a session on a server. It may change the groups or the keys of another user,
// whose login must then come after it.
func (p *Pool) workedLocked(hop *resolver.Hop, id identity) {
	p.rejections.worked(hop, id)
	at := serverOf(hop)
	if d := p.unclaimed[at]; d != nil {
		if delete(p.unclaimed, at); d.group.id != id && d.conn != nil {
			p.retireLocked(d.conn)
		}
	}
}
