package proxy

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// A relay is the host's side of an ssh client's session. The order of teardown:
//
//  1. Both of the host's outputs end, and only then the client's do.
//  2. The host's requests end, and only then the client learns how the command did.
//
// Input is never waited for. Nor is the host, once the client has left: it may have gone silent.
type relay struct {
	far   *pool.Session
	route *resolver.Route
	// exit gets the host's exit-status or exit-signal, or nil, once its requests have ended.
	exit chan *ssh.Request
}

const agentRequest = "auth-agent-req@openssh.com"

func (v *visit) openRelay(ctx context.Context, rec *record, agent bool) (*relay, error) {
	use := withoutAgent
	if agent {
		use = withAgent
	}
	route, err := v.resolve(rec, use)
	if err != nil {
		return nil, err
	}
	far, err := v.pool.Session(ctx, route.Target, rec.asker())
	if err != nil {
		return nil, err
	}
	r := &relay{far: far, route: route, exit: make(chan *ssh.Request, 1)}
	go r.watch()
	switch {
	case far.ForwardsAgent:
		r.send(agentRequest, nil)
	case agent && route.Container != nil:
		v.warn(fmt.Sprintf("the agent is not forwarded into the container %q", route.Name))
	case route.Target.ForwardAgent != "":
		v.warn(fmt.Sprintf("the agent is not forwarded to %q, since known_hosts has another key for it", route.Name))
	}
	return r, nil
}

// watch never waits for the client, since a full queue of requests would stall all who share the connection.
func (r *relay) watch() {
	var exit *ssh.Request
	for request := range r.far.Requests {
		if request.Type == "exit-status" && len(request.Payload) == 4 || request.Type == "exit-signal" {
			exit = request
		}
		_ = request.Reply(false, nil) // only keepalives want one, and any reply serves
	}
	r.exit <- exit
}

// send makes a request that needs no reply. A lost host shows as its outputs end.
func (r *relay) send(kind string, payload []byte) { _, _ = r.far.SendRequest(kind, false, payload) }

// request passes on one of the client's. For a container, what starts a command enters it first.
func (r *relay) request(kind string, wantReply bool, payload []byte) (granted bool, err error) {
	if r.route.Container != nil && starts(kind) {
		var argument struct{ Text string }
		if kind != "shell" {
			if err := ssh.Unmarshal(payload, &argument); err != nil {
				return false, err
			}
		}
		if kind == "subsystem" {
			if argument.Text != "sftp" {
				return false, fault.New("the container %q has no subsystem %q", r.route.Name, argument.Text)
			}
			argument.Text = remote.SFTPServer
		}
		argument.Text = remote.Enter(r.route, argument.Text)
		kind, payload = "exec", ssh.Marshal(argument)
	}
	granted, err = r.far.SendRequest(kind, wantReply, payload)
	if err != nil {
		return false, r.far.Lost()
	}
	return granted || !wantReply, nil
}

func starts(kind string) bool { return kind == "exec" || kind == "shell" || kind == "subsystem" }

// feed passes on the client's input. It must follow the command, since sshd loses an EOF that overtakes it.
func (r *relay) feed(input io.Reader) {
	_ = pump.Copy(r.far, input) // either side may have closed
	_ = r.far.CloseWrite()
}

// drain returns when both of the host's outputs have ended.
func (r *relay) drain(stdout, stderr io.Writer) {
	var outputs sync.WaitGroup
	outputs.Go(func() {
		_ = pump.Copy(stderr, r.far.Stderr())
		_, _ = io.Copy(io.Discard, r.far.Stderr()) // the two share one window
	})
	if err := pump.Copy(stdout, r.far); err != nil {
		r.send("eow@openssh.com", nil) // so that the command meets a broken pipe too
		_, _ = io.Copy(io.Discard, r.far)
	}
	outputs.Wait()
}

// outcome follows drain. It returns how the command ended, or an error if the host did not say.
func (r *relay) outcome() (*ssh.Request, error) {
	if exit := <-r.exit; exit != nil {
		return exit, nil
	}
	return nil, r.far.Lost()
}

// carry returns what work does, or at once when ctx ends. It closes the session, which ends work.
func (r *relay) carry(ctx context.Context, rec *record, work func() (*ssh.Request, error)) (exit *ssh.Request, err error) {
	type result struct {
		exit *ssh.Request
		err  error
	}
	done := make(chan result, 1)
	go func() {
		exit, err := work()
		done <- result{exit, err}
	}()
	select {
	case ended := <-done:
		exit, err = ended.exit, ended.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if exit != nil {
		r.far.Close()
	} else {
		go r.far.Close() // ends with the connection at the latest
	}
	rec.end(statusOf(exit), err)
	return exit, err
}

// statusOf returns nil for a command that a signal ended.
func statusOf(exit *ssh.Request) *int {
	if exit == nil || exit.Type != "exit-status" {
		return nil
	}
	return new(int(binary.BigEndian.Uint32(exit.Payload)))
}

func noX11(name string) string { return fmt.Sprintf("X11 forwarding to %q is not supported", name) }
