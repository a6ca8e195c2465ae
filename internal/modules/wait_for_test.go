package modules

import (
	"io"
	"net"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// greeter returns the port of a server that says who it is, and leaves it to the client to hang up.
func greeter(b *fileBed) (net.Listener, int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(b, err)
	b.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, "hello\nready")
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return listener, int64(listener.Addr().(*net.TCPAddr).Port)
}

func TestPortsAreProbedFromWhereTheTaskRuns(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		way := &fakeWay{local: true}
		b.reachBy(way)
		listener, port := greeter(b)
		b.takes(0, false, "wait_for", "port", port, "search_regex", "^ready$")

		way.local = false
		b.standIn("bash", `echo "bash: /dev/tcp: No such file or directory" >&2; exit 1`)
		b.standIn("nc", "")
		b.leavesToAnsible("wait_for", "port", port)
		b.standIn("nc", `[ "$1" != -h ] || echo '	-z	scan'`)
		b.takes(1, false, "wait_for", "port", port)
		b.leavesToAnsible("wait_for", "port", port, "search_regex", "ready")

		b.standIn("bash", "exec "+testbed.Program(b, "bash")+` "$@"`)
		b.run("wait_for", "port", port, "search_regex", "^ready$")
		b.takes(1, false, "wait_for", "port", port)
		listener.Close()
		b.takes(1, false, "wait_for", "port", port, "state", "stopped")
	})
}

func TestOnlyConnectionsThatCountKeepAPortFromDraining(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		listener, port := greeter(b)
		conn, err := net.Dial("tcp", listener.Addr().String())
		testbed.Must(b, err)
		defer conn.Close()
		args := []any{"port", port, "state", "drained"}
		b.takes(1, false, "wait_for", append(args, "exclude_hosts", "127.0.0.1")...)
		b.takes(1, false, "wait_for", append(args, "host", "127.0.0.2")...)
		b.takes(1, false, "wait_for", append(args, "active_connection_states", "TIME_WAIT")...)
		b.fails("to drain", "wait_for", append(args, "host", "0.0.0.0", "timeout", int64(1))...)
		b.leavesToAnsible("wait_for", append(args, "host", "localhost")...)
	})
}
