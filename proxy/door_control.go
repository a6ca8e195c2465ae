package proxy

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/stdio"
	"github.com/pinhop/pinhop/pool"
)

// control is one client at a ControlPath, the second door of the ssh-config block.
//
// A client that is refused a forward or a session goes to the pinned door by itself. So a refusal is for
// what ssh can do better there, and any other failure is written to the client's stderr: trying twice would
// double each wait, and each rejected login.
type control struct {
	*visit
	socket mux.Conn
	cut    context.CancelCauseFunc
	stderr atomic.Pointer[stdio.File] // once the client has passed it

	refusal string     // once set, the client is going to the pinned door
	held    []*forward // they end with this client
}

func (m *master) serve(socket *net.UnixConn) {
	defer socket.Close()
	if checkPeer(socket) != nil {
		return
	}
	m.join()
	defer m.leave()
	if m.ctx.Err() != nil { // ssh then takes the pinned door
		return
	}
	ctx, cut := context.WithCancelCause(context.Background())
	defer cut(nil)
	defer context.AfterFunc(m.ctx, func() { cut(m.ended()) })()
	context.AfterFunc(ctx, func() { _ = socket.SetReadDeadline(time.Now()) })
	defer func() { // a fault in one request must not cut everyone's sessions
		if cause := recover(); cause != nil {
			_ = panicked(cause)
		}
	}()

	c := m.welcome(ctx, socket)
	c.cut = cut
	defer func() { c.dropForwards(ctx.Err() != nil) }()
	slow := time.AfterFunc(requestPatience, func() { socket.Close() })
	defer slow.Stop()
	for err := c.socket.Greet(); err == nil; slow.Reset(requestPatience) {
		var request mux.Request
		if request, err = c.socket.Read(); err != nil {
			return
		}
		slow.Stop()
		switch request.Kind {
		case mux.NewSession:
			c.session(request)
			return
		case mux.StdioForward:
			c.stdioForward(request)
			return
		}
		err = c.answer(request)
	}
}

// welcome takes the configuration from the block, and the environment from the client's process.
func (m *master) welcome(ctx context.Context, socket *net.UnixConn) *control {
	c := &control{socket: mux.Conn{Socket: socket}}
	client, err := peer.Of(socket)
	if err != nil {
		client, c.refusal = new(peer.Process), fmt.Sprint("pinhop cannot read the environment of this ssh: ", err)
	}
	req := m.req
	req.Caller.Env = slices.Concat(client.Caller.Env, req.Control.Env)
	c.visit = (&call{daemon: m.daemon, ctx: ctx, req: &req, person: pool.Asker{Ask: c.ask, Warn: c.warnClient}}).visit("control", client)
	c.user, c.master = m.user, m

	switch name := c.line.Host; {
	case name != "" && !strings.EqualFold(name, req.Name):
		c.refusal = fmt.Sprintf("this ControlPath is pinhop's for %q", req.Name)
	case c.line.Mentions("J", "ProxyJump", "ProxyCommand"):
		c.refusal = "pinhop's ControlPath does not serve an ssh with a jump or a ProxyCommand of its own"
	case name != "": // the path is the same in any letter case, and an inventory's names are not
		req.Name = name
	}
	return c
}

// answer meets a request that leaves the socket open.
func (c *control) answer(request mux.Request) error {
	var port int
	var err error
	switch request.Kind {
	case mux.AliveCheck:
		return c.socket.Alive(request.ID, os.Getpid())
	case mux.Terminate:
		c.master.exit()
	case mux.StopListening:
		c.master.stop()
	case mux.OpenForward:
		port, err = c.openForward(request.Forward)
	case mux.CloseForward:
		err = c.cancelForward(request.Forward)
	default:
		err = fmt.Errorf("pinhop's ControlPath does not serve requests of the kind %#x", uint32(request.Kind))
	}
	switch {
	case err != nil:
		return c.socket.Refuse(request.ID, oneLine(err))
	case port != 0:
		return c.socket.RemotePort(request.ID, port)
	}
	return c.socket.OK(request.ID)
}

// oneLine is an error as the reason for a refusal, which ssh prints on one line.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// consider returns the client's options, and refuses it if they ask for what only ssh itself can do.
func (c *control) consider() peer.Options {
	options, err := c.options()
	switch {
	case c.refusal != "":
	case err != nil:
		c.refusal = "pinhop: " + err.Error()
	case c.line.Control != "":
	case options.Background:
		c.refusal = "pinhop leaves -f to ssh, which now connects by itself"
	case options.Tunnel:
		c.refusal = "pinhop does not relay -w"
	}
	return options
}

// watchClient ends the visit when the client leaves. It sends nothing after its session.
func (c *control) watchClient() {
	go func() { // ends when the socket is closed
		_, _ = c.socket.Socket.Read(make([]byte, 1))
		c.cut(errClientLeft)
	}()
}

func (c *control) ask(ctx context.Context, question string, secret bool) (string, error) {
	if c.ctx.Err() != nil { // a forward may outlive its client
		return "", pool.ErrCannotAsk
	}
	person := prompt.Person{Caller: c.client.Caller, Elsewhere: true}
	if !c.client.InBackground() {
		if person.Terminal = c.client.Terminal(); person.Terminal != nil {
			defer person.Terminal.Close()
		}
	}
	return person.Ask(ctx, question, secret)
}

func (c *control) warnClient(message string) { c.say("pinhop: warning: " + message) }

// say writes a line to the client's stderr. It does not wait long for a client that has stopped reading.
func (c *control) say(text string) {
	stderr := c.stderr.Load()
	if stderr == nil {
		return
	}
	if text += "\n"; stderr.IsTerminal() { // which may be in raw mode
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	said := make(chan struct{})
	go func() { // ends when stderr is closed
		_, _ = stderr.Write([]byte(text))
		close(said)
	}()
	select {
	case <-said:
	case <-time.After(time.Second):
	}
}
