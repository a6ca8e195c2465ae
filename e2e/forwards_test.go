package e2e_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// shouter serves an address until the test ends. It reads to the end, and only then answers, in capitals.
func shouter(b *bed, network, address string) string {
	listener, err := net.Listen(network, b.Text(address))
	testbed.Must(b.T, err)
	b.T.Cleanup(func() { listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer socket.Close()
				heard, _ := io.ReadAll(socket)
				_, _ = socket.Write(bytes.ToUpper(heard))
			}()
		}
	}()
	return listener.Addr().String()
}

func dialed(b *bed, address string) (net.Conn, error) {
	address = b.Text(address)
	return net.Dial(map[bool]string{true: "unix", false: "tcp"}[strings.HasPrefix(address, "/")], address)
}

func listening(b *bed, address string) bool {
	socket, err := dialed(b, address)
	if err == nil {
		socket.Close()
	}
	return err == nil
}

// shouts checks that an address leads to a shouter, after an opening whose answer is so many bytes long.
func shouts(b *bed, address string, opening []byte, answer int) {
	b.T.Helper()
	socket, err := dialed(b, address)
	testbed.Must(b.T, err)
	defer socket.Close()
	_, err = socket.Write(opening)
	testbed.Must(b.T, err)
	_, err = io.ReadFull(socket, make([]byte, answer))
	testbed.Must(b.T, err)
	_, err = io.WriteString(socket, "hello")
	testbed.Must(b.T, err)
	testbed.Must(b.T, socket.(interface{ CloseWrite() error }).CloseWrite())
	if heard, err := io.ReadAll(socket); string(heard) != "HELLO" {
		b.T.Errorf("%s answers %q, %v", address, heard, err)
	}
}

func (w *way) forwards() {
	target := netip.MustParseAddrPort(shouter(w.bed, "tcp", "<nowhere>:0"))
	socket := shouter(w.bed, "unix", "<dir>/shouter")
	w.gives(fmt.Sprint("echo hello | ssh -W ", target, " db"), result{0, "HELLO\n", ""})

	argv := []string{"sh", "-c", `exec "$@" > said 2>&1`, "-", "ssh", "-N", "-oExitOnForwardFailure=yes", "db",
		"-L", fmt.Sprint("<nowhere>:2001:", target), "-D", "<nowhere>:2002", "-R", fmt.Sprint("0:", target), "-R", "0"}
	if !w.dropbear { // which forwards no sockets
		argv = append(argv, "-L", "./near:"+socket, "-R", "<dir>/far:"+socket)
	}
	cmd := w.Command(argv...)
	wait := w.Launch(cmd)
	var allocated [][]string
	testbed.Await(w.T, "the forwards", func() bool {
		allocated = regexp.MustCompile(`Allocated port (\d+) for remote forward to (\S+)`).FindAllStringSubmatch(w.Read("said"), -1)
		return len(allocated) == 2 && (w.dropbear || listening(w.bed, "<dir>/far"))
	})
	if !strings.HasPrefix(allocated[0][2], target.Addr().String()) {
		w.T.Fatalf("the ports are in another order: %q", allocated)
	}
	port, address := binary.BigEndian.AppendUint16(nil, target.Port()), target.Addr().AsSlice()
	socks4 := bytes.Join([][]byte{{4, 1}, port, address, {0}}, nil)
	socks5 := bytes.Join([][]byte{{5, 1, 0, 5, 1, 0, 1}, address, port}, nil)
	remote := "127.0.0.1:" + allocated[0][1]
	shouts(w.bed, "<nowhere>:2001", nil, 0)
	shouts(w.bed, "<nowhere>:2002", socks4, 8)
	shouts(w.bed, remote, nil, 0)
	shouts(w.bed, "127.0.0.1:"+allocated[1][1], socks4, 8)
	if w.door == "control" { // ssh wants the greeting and the request apart
		shouts(w.bed, "<nowhere>:2002", socks5, 12)
	}
	if !w.dropbear {
		shouts(w.bed, "<dir>/near", nil, 0)
		shouts(w.bed, "<dir>/far", nil, 0)
	}

	testbed.Must(w.T, cmd.Process.Signal(syscall.SIGKILL))
	wait()
	testbed.Await(w.T, "the forwards to end with ssh", func() bool {
		return !listening(w.bed, "<nowhere>:2001") && !listening(w.bed, remote)
	})
}

func TestWhatSSHSentBeforeItLeftStillArrives(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	target, err := net.Listen("unix", b.Path("target"))
	testbed.Must(t, err)
	defer target.Close()
	input, wait, _ := session(b, "open", pinnedDoor, "-L./near:<dir>/target", "db")
	sender, err := dialed(b, "<dir>/near")
	testbed.Must(t, err)
	receiver, err := target.Accept()
	testbed.Must(t, err)
	defer receiver.Close()
	testbed.Must(t, receiver.(*net.UnixConn).CloseWrite())

	const size = 3 << 20 // more than sshd takes while nobody reads, and less than it and the daemon do
	_, err = sender.Write(make([]byte, size))
	testbed.Must(t, errors.Join(err, sender.Close(), input.Close()))
	wait().Succeeds()
	if n, err := io.Copy(io.Discard, receiver); n != size {
		t.Errorf("%d of %d bytes arrived: %v", n, size, err)
	}
}
