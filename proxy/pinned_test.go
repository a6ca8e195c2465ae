package proxy_test

import (
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/proxy"
)

// atPinnedDoor returns the client's end of a connection to the pinned door, and what Pinned returns.
func atPinnedDoor(t *testing.T, client *proxy.Client, name string) (net.Conn, <-chan error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	testbed.Must(t, err)
	var ends [2]net.Conn
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "")
		ends[i], err = net.FileConn(file)
		testbed.Must(t, err)
		file.Close()
	}
	t.Cleanup(func() { ends[0].Close() })
	done := make(chan error, 1)
	go func() {
		defer ends[1].Close()
		done <- client.Pinned(t.Context(), name, 0, ends[1], ends[1])
	}()
	return ends[0], done
}

var anyDoor = &ssh.ClientConfig{User: "pinhop-inventory", HostKeyCallback: ssh.InsecureIgnoreHostKey()}

func throughPinnedDoor(t *testing.T, client *proxy.Client, name string) *ssh.Client {
	socket, _ := atPinnedDoor(t, client, name)
	conn, channels, requests, err := ssh.NewClientConn(socket, "door", anyDoor)
	testbed.Must(t, err)
	door := ssh.NewClient(conn, channels, requests)
	t.Cleanup(func() { door.Close() })
	return door
}

func TestPinnedDoorRefusesWhatIsNotSSH(t *testing.T) {
	b, client, _ := serve(t)
	for sent, says := range map[string]string{
		strings.Repeat("x", 300):                                   "version",
		"SSH-2.0-odd\r\n\x7f\xff\xff\xff" + strings.Repeat("x", 8): "too large",
	} {
		socket, done := atPinnedDoor(t, client, "db")
		_, err := socket.Write([]byte(sent))
		testbed.Must(t, err)
		testbed.Fails(t, <-done, says)
	}
	b.Write("hosts", "here ansible_connection=local")
	socket, done := atPinnedDoor(t, client, "here")
	_, _, _, err := ssh.NewClientConn(socket, "door", anyDoor)
	testbed.Fails(t, err)
	testbed.Fails(t, <-done, `"here"`, "local")
}

func TestPinnedDoorRefusesMalformedRequestsAndGoesOn(t *testing.T) {
	b, client, _ := serve(t)
	door := throughPinnedDoor(t, client, "db")
	for _, data := range []string{"", "\xff\xff\xff\xff", "\x00\x00\x00\x00", "\x00\x00\x00\x01a\x7f\xff\xff\xff"} {
		for _, kind := range []string{"direct-tcpip", "tun@openssh.com", "forwarded-tcpip"} {
			if _, _, err := door.OpenChannel(kind, []byte(data)); err == nil {
				t.Errorf("a %s channel with %q was opened", kind, data)
			}
		}
		for _, kind := range []string{"tcpip-forward", "cancel-tcpip-forward", "hostkeys-prove-00@openssh.com"} {
			if granted, _, err := door.SendRequest(kind, true, []byte(data)); granted || err != nil {
				t.Errorf("%s with %q: got %v, %v", kind, data, granted, err)
			}
		}
	}
	session, err := door.NewSession()
	testbed.Must(t, err)
	testbed.Must(t, session.Run(`echo after >> "$HOME/marks"`))
	b.Holds(testbed.Marks{"db": "after"})
	if n := b.Host("db").Logins(); n != 1 {
		t.Errorf("the shared connection was lost: %d logins", n)
	}
}

func TestPinnedDoorGrantsACommandBeforeItEnds(t *testing.T) {
	_, client, _ := serve(t)
	door := throughPinnedDoor(t, client, "db")
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 10 {
				session, err := door.NewSession()
				if err == nil {
					err = session.Run("true")
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
}
