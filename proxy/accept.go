package proxy

import (
	"errors"
	"log"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wire"
)

// accept serves each client of a listener on a goroutine of its own, until the listener is closed. One for
// whom there is no descriptor goes to refuse, so that it does not wait unanswered.
func accept[Socket any](d *daemon, listener net.Listener, serve, refuse func(Socket)) {
	for {
		socket, err := listener.Accept()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			if socket = d.spare.acceptOne(listener, func(socket net.Conn) { refuse(socket.(Socket)) }); socket == nil {
				continue
			}
			err = nil
		}
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		case !d.admit():
			socket.Close() // before the hello, so the client starts another daemon
		default:
			d.running.Go(func() {
				defer d.clients.Add(-1)
				serve(socket.(Socket))
			})
		}
	}
}

// spare is a descriptor that is kept back, to answer with when there is no other.
type spare struct {
	mu   sync.Mutex
	file *os.File // nil if another goroutine took its place
}

func (s *spare) refill() { s.file, _ = os.Open(os.DevNull) }

func (s *spare) close() { s.file.Close() }

// acceptOne gives a waiting client the spare descriptor, and returns it only if the shortage has passed meanwhile.
// It returns after a moment if no client is waiting, for the system reports the shortage either way.
func (s *spare) acceptOne(listener net.Listener, refuse func(net.Conn)) net.Conn {
	timed := listener.(interface{ SetDeadline(time.Time) error })
	s.mu.Lock()
	s.close()
	_ = timed.SetDeadline(time.Now().Add(time.Millisecond)) // fails only once it is closed, as does the next
	socket, err := listener.Accept()
	_ = timed.SetDeadline(time.Time{})
	if s.refill(); err == nil && s.file == nil {
		refuse(socket)
		socket.Close()
		socket = nil
		s.refill()
	}
	if s.mu.Unlock(); err != nil {
		time.Sleep(20 * time.Millisecond)
	}
	return socket
}

func turnAway(socket *net.UnixConn) {
	err := fault.Unreachable("the daemon has too many open files").
		WithHint("run fewer sessions at once, or raise `ulimit -Hn` and run `pinhop stop`")
	_ = (&wire.Conn{Socket: socket}).Send(wire.Message{Failure: &wire.Failure{Text: err.Error(), Unreachable: true}}) // it may have left
}
