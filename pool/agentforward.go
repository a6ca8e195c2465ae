package pool

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/pump"
)

// agentLoan lets a host use the agent of a connection's identity.
//
// A host does not say for which session it wants the agent, and once one session has asked, sshd
// gives the socket to every later one on the connection. So the agent is part of the identity, which
// keeps away sessions that did not ask, and it is lent only while one that did is open.
type agentLoan struct {
	serving sync.Once

	mu       sync.Mutex
	sessions int
	ctx      context.Context // nil while there is no session
	end      context.CancelFunc
}

// lendAgent holds for one session, until takeBack is called.
func (p *Pool) lendAgent(c *conn) (takeBack func()) {
	loan := &c.agent
	loan.serving.Do(func() {
		c.serveChannels("auth-agent@openssh.com", func(asked ssh.NewChannel) { loan.serve(asked, c.hop.ForwardAgent) })
	})
	loan.mu.Lock()
	defer loan.mu.Unlock()
	if loan.sessions++; loan.sessions == 1 {
		loan.ctx, loan.end = context.WithCancel(p.ctx)
	}
	return func() {
		loan.mu.Lock()
		defer loan.mu.Unlock()
		if loan.sessions--; loan.sessions == 0 {
			loan.end()
			loan.ctx = nil
		}
	}
}

func (loan *agentLoan) serve(asked ssh.NewChannel, socket string) {
	loan.mu.Lock()
	ctx := loan.ctx
	loan.mu.Unlock()
	if ctx == nil {
		_ = asked.Reject(ssh.Prohibited, "no open session forwards an agent")
		return
	}
	agent, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		defer agent.Close()
		defer context.AfterFunc(ctx, func() { agent.Close() })()
		err = markForwarded(agent)
	}
	if err != nil {
		_ = asked.Reject(ssh.ConnectionFailed, "the agent does not answer")
		return
	}
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests) // ends with the channel, as does the next
	go func() {
		_ = pump.Copy(agent, channel)
		_ = agent.(*net.UnixConn).CloseWrite()
	}()
	_ = pump.Copy(channel, agent)
}

// markForwarded tells OpenSSH's agent that what follows comes from another machine, so that it loads
// no library for it and applies the limits of `ssh-add -h`. Naming the host would take its signature
// from the key exchange, which the library does not give out. A key that no limit names stands in,
// so limited keys are withheld. Other agents decline the request, which does no harm.
func markForwarded(agent io.ReadWriter) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	standIn, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return err
	}
	session := private.Public().(ed25519.PublicKey) // any bytes that are not used twice
	signature, err := standIn.Sign(nil, session)
	if err != nil {
		return err
	}
	request := ssh.Marshal(struct {
		Extension                   string `sshtype:"27"`
		HostKey, Session, Signature []byte
		Forwarding                  bool
	}{"session-bind@openssh.com", standIn.PublicKey().Marshal(), session, ssh.Marshal(signature), true})
	_, writeErr := agent.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
	var size uint32
	if err := errors.Join(writeErr, binary.Read(agent, binary.BigEndian, &size)); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, agent, int64(size))
	return err
}
