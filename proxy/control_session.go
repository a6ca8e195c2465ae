package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/internal/stdio"
	"github.com/pinhop/pinhop/pool"
)

// borrow returns the n descriptors that follow a request, or nil if the client is to have no session.
func (c *control) borrow(request mux.Request, n int) (files []*stdio.File, giveBack func()) {
	fds, err := c.socket.Descriptors(n)
	for _, fd := range fds {
		files = append(files, stdio.Borrow(fd))
	}
	giveBack = func() {
		for _, file := range files {
			file.Close()
		}
	}
	if err == nil && c.refusal == "" {
		c.watchClient()
		return files, giveBack
	}
	giveBack()
	c.dropForwards(true)
	if err != nil {
		c.refusal = "pinhop: " + err.Error()
	}
	_ = c.socket.Refuse(request.ID, c.refusal) // the client may have left
	return nil, nil
}

// session serves a command, a shell, a subsystem or -N on the client's own descriptors.
func (c *control) session(request mux.Request) {
	var options peer.Options
	if asked := request.Session; len(c.held) > 0 || asked.Command == "" && !asked.Terminal || c.line.Mentions("Nfw", "SessionType", "ForkAfterAuthentication", "Tunnel") {
		options = c.consider()
	}
	files, giveBack := c.borrow(request, 3)
	if files == nil {
		return
	}
	c.stderr.Store(files[2])
	for _, f := range c.held {
		if f.port != 0 && !options.Quiet { // at a ControlPath, ssh itself says this only with -v
			to := f.spec.To.String()
			if f.spec.Dynamic {
				to = "socks:0"
			}
			c.say(fmt.Sprintf("Allocated port %d for remote forward to %s", f.port, to))
		}
	}
	opened := false
	open := func() error {
		opened = true
		return c.socket.Opened(request.ID)
	}
	var status *int
	var err error
	if options.NoSession {
		err = c.idle(open)
	} else {
		status, err = c.command(request.Session, files, open)
	}
	if c.ctx.Err() != nil && err != nil {
		err = context.Cause(c.ctx)
	}
	if err != nil && !errors.Is(err, errClientLeft) && !errors.Is(err, errEscaped) {
		c.say("pinhop: " + err.Error())
	}
	giveBack()
	c.dropForwards(err != nil)
	if !opened {
		_ = open() // the client may have left, here and below
	}
	if status != nil { // without one, ssh exits with 255
		_ = c.socket.Exit(uint32(*status))
	}
}

// idle is -N: it holds the login until the client leaves.
func (c *control) idle(open func() error) error {
	_, release, err := c.logIn(c.ctx)
	defer release()
	if err == nil {
		err = open()
	}
	if err == nil {
		<-c.ctx.Done()
		err = c.ctx.Err()
	}
	return err
}

func (c *control) command(asked mux.Session, files []*stdio.File, open func() error) (status *int, err error) {
	stdin, stdout, stderr := files[0], files[1], files[2]
	rec := c.record(c.door, "session")
	if asked.X11 {
		c.warn(noX11(c.req.Name))
	}
	r, err := c.openRelay(c.ctx, rec, asked.Agent)
	if err != nil {
		rec.end(nil, err)
		return nil, err
	}
	var term *terminal
	if asked.Terminal {
		term = newTerminal(c, r, stdin) // before the client turns to raw mode
	}
	// Only from here on is it sure that the client will not run the command through the other door.
	openErr := open()
	exit, err := r.carry(c.ctx, rec, func() (*ssh.Request, error) {
		if openErr != nil {
			return nil, errClientLeft
		}
		var input io.Reader = politeInput{stdin, c}
		if term != nil {
			var err error
			if input, err = term.attach(asked, input); err != nil {
				return nil, err
			}
		}
		if err := r.start(asked); err != nil {
			return nil, err
		}
		go r.feed(input)
		r.drain(stdout, stderr)
		return r.outcome()
	})
	return statusOf(exit), err
}

// start makes the requests that ssh would have made for a session, but for those of its terminal.
func (r *relay) start(asked mux.Session) error {
	for _, variable := range asked.Env {
		name, text, _ := strings.Cut(variable, "=")
		r.send("env", ssh.Marshal(struct{ Name, Text string }{name, text}))
	}
	kind, what, payload := "exec", "the command", ssh.Marshal(struct{ Text string }{asked.Command})
	if asked.Subsystem {
		kind, what = "subsystem", "the subsystem "+asked.Command
	} else if asked.Command == "" {
		kind, what, payload = "shell", "a shell", nil
	}
	granted, err := r.request(kind, true, payload)
	if err == nil && !granted {
		err = fault.New("%q refuses to start %s", r.route.Name, what)
	}
	return err
}

// stdioForward is -W.
func (c *control) stdioForward(request mux.Request) {
	files, giveBack := c.borrow(request, 2)
	if files == nil {
		return
	}
	defer giveBack()
	stdin, stdout, to := files[0], files[1], request.Forward.To
	err := c.dial(c.ctx, to.Network(), to.String(), func(far pool.Stream) {
		if c.socket.Opened(request.ID) != nil {
			return
		}
		sent, received := make(chan pool.Stream, 1), make(chan struct{})
		go func() { // ends when either is closed, as does the next
			_ = pump.Copy(far, politeInput{stdin, c})
			_ = far.CloseWrite()
			sent <- far
		}()
		go func() {
			_ = pump.Copy(stdout, far)
			close(received)
		}()
		select {
		case <-received:
		case <-c.ctx.Done():
			return
		}
		// Whoever reads stdout sees its end only when ssh has exited too. The rest of stdin goes on without it.
		stdout.Close()
		c.socket.Socket.Close()
		if !stdin.IsTerminal() {
			awaitRest(c.master.ctx, far, sent)
		}
	})
	if err != nil {
		_ = c.socket.Refuse(request.ID, "pinhop: "+oneLine(err)) // ssh exits on this
	}
}
