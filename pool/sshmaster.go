package pool

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/descriptors"
	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/resolver"
)

const (
	controlSocket = "control"
	agentSocket   = "agent"
)

// master is the system's ssh, holding one connection as a multiplexing master. In its proxy mode it
// passes the channels that we open through unchanged, so the rest of the pool need not know.
type master struct {
	ssh.Conn // nil until attach
	folder   sshFolder
	process  *process
	ready    chan struct{}       // closed once it has logged in
	silent   chan struct{}       // closed once it has ended
	opened   chan ssh.NewChannel // by the host
	end      func()

	mu       sync.Mutex
	said     []string // the last few lines
	sockets  int      // numbers the forwards
	forwards map[forwarding.Place]*masterForward
}

// supervise runs ssh on the socket that is descriptor 3. It ends ssh and its helpers, and removes their
// folder, when its own input ends, which that does even if the daemon is killed.
const supervise = `exec 4<&0 2>&1
{ read -r _ <&4; kill 0; } 3<&- >/dev/null 2>&1 &
trap : HUP PIPE TERM
"$@" <&3 >&3 3<&- 4<&-
exec >/dev/null 2>&1; rm -rf -- "$0"; kill 0; wait`

// startMaster takes over stream, even if it fails.
func startMaster(system *resolver.SystemSSH, folder sshFolder, arguments []string, stream Stream) (*master, error) {
	socket, release, err := asFile(stream)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	mark := rand.Text()
	// ssh runs a LocalCommand once it has logged in and is listening.
	cmd := exec.Command("/bin/sh", slices.Concat([]string{
		"-c", supervise, string(folder), system.Program, "-N", "-M", "-S", controlSocket,
		"-o", "PermitLocalCommand=yes", "-o", "LocalCommand=echo " + mark + " >&2",
	}, arguments)...)
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = string(folder), []*os.File{socket}, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(slices.Clone(system.Env), "SHELL=/bin/sh", "SSH_ASKPASS=./callback", "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS_PROMPT=")
	process, err := spawn("ssh", cmd)
	if err != nil {
		release()
		return nil, err
	}
	m := &master{
		folder: folder, process: process, ready: make(chan struct{}), silent: make(chan struct{}),
		opened: make(chan ssh.NewChannel), forwards: map[forwarding.Place]*masterForward{},
	}
	m.end = sync.OnceFunc(func() {
		process.Close()
		release()
		os.RemoveAll(string(folder))
	})
	go m.listen(mark) // ends with the process
	return m, nil
}

// asFile returns a socket for another process that leads where stream does, until release is called.
// It takes over stream.
func asFile(stream Stream) (socket *os.File, release func(), err error) {
	if direct, ok := stream.(*net.TCPConn); ok {
		defer direct.Close()
		socket, err = direct.File()
		return socket, func() {}, err
	}
	far := asConn(stream)
	near, socket, err := descriptors.SocketPair()
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	release = func() {
		near.Close()
		far.Close()
	}
	carry := func(to io.Writer, from io.Reader) { // ends when either side does
		_ = pump.Copy(to, from)
		release()
	}
	go carry(near, far)
	go carry(far, near)
	return socket, release, nil
}

func (m *master) listen(mark string) {
	const kept = 8
	defer close(m.silent)
	ready := sync.OnceFunc(func() { close(m.ready) })
	for {
		line, err := m.process.output.ReadSlice('\n')
		if line = bytes.TrimSpace(line); string(line) == mark {
			ready()
		} else if len(line) > 0 {
			m.mu.Lock()
			m.said = append(m.said[max(0, len(m.said)-kept+1):], string(line))
			m.mu.Unlock()
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// takeLines returns what ssh has said since the last call.
func (m *master) takeLines() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	said := m.said
	m.said = nil
	return said
}

// attach becomes the client of a master that is ready.
func (m *master) attach(hop *resolver.Hop) (*ssh.Client, *watchedConn, error) {
	if hop.ForwardAgent != "" {
		listener, err := m.listenAt(agentSocket)
		if err != nil {
			return nil, nil, err
		}
		go m.offer(listener, "auth-agent@openssh.com", nil)
	}
	dialled, err := net.Dial("unix", m.folder.path(controlSocket))
	if err != nil {
		return nil, nil, err
	}
	socket := &watchedConn{Conn: dialled}
	defer time.AfterFunc(hop.Timing.Connect, func() { socket.Close() }).Stop()
	connection, channels, requests, err := ssh.NewControlClientConn(socket)
	if err != nil {
		socket.Close()
		return nil, nil, err
	}
	m.Conn = connection
	return ssh.NewClient(m, m.merge(channels), requests), socket, nil
}

// SendRequest gets the effect of a global request in another way, since a master passes on no reply
// to one, and drops its client for most.
func (m *master) SendRequest(name string, _ bool, payload []byte) (granted bool, reply []byte, err error) {
	switch at, _, _ := forwarding.Read(name, payload); name { // the pool wrote it
	case "tcpip-forward", "streamlocal-forward@openssh.com":
		return m.forward(at)
	case "cancel-tcpip-forward", "cancel-streamlocal-forward@openssh.com":
		return m.cancelForward(at)
	case "keepalive@openssh.com": // a session that is opened and closed, or refused, is a sign of life too
		channel, requests, err := m.OpenChannel("session", nil)
		if err == nil {
			go ssh.DiscardRequests(requests) // ends with the channel
			return false, nil, channel.Close()
		} else if refusal := new(ssh.OpenChannelError); !errors.As(err, &refusal) {
			return false, nil, err
		}
	}
	return false, nil, nil
}

func (m *master) Close() error {
	if m.Conn != nil {
		m.Conn.Close()
	}
	m.end()
	return nil
}

func (m *master) whyClosed() error {
	select { // its socket closes a moment before its last words have been read
	case <-m.silent:
	case <-time.After(time.Second):
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.said) == 0 {
		return errors.New("its ssh ended")
	}
	last := m.said[len(m.said)-1]
	if strings.Contains(last, "not responding") {
		return errors.New("it did not answer keepalives")
	}
	return fmt.Errorf("its ssh said: %s", last)
}
