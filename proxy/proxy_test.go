package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/proxy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve runs a daemon inside the test, for a bed with the host db.
func serve(t *testing.T) (*testbed.Bed, *proxy.Client, string) {
	t.Parallel()
	b := testbed.New(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	b.Write("pinhop.yaml", "inventory: hosts")
	socket, err := proxy.Socket(b.Caller())
	testbed.Must(t, err)
	served := make(chan error)
	go func() { served <- proxy.Serve(t.Context(), socket, false) }()
	t.Cleanup(func() { testbed.Must(t, <-served) })
	testbed.Await(t, "the socket", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	return b, &proxy.Client{Caller: b.Caller(), Program: "/bin/false"}, socket
}

func TestRunCarriesBothWaysAtOnce(t *testing.T) {
	_, client, _ := serve(t)
	input := bytes.Repeat([]byte("0123456789\x00\xff"), 1<<20)
	var out, errs bytes.Buffer
	status, err := client.Run(t.Context(), proxy.Command{
		Name: "db", Line: "tee /dev/stderr; exit 255", Stdin: bytes.NewReader(input), Stdout: &out, Stderr: &errs,
	})
	if status != 255 || err != nil || !bytes.Equal(out.Bytes(), input) || !bytes.Equal(errs.Bytes(), input) {
		t.Errorf("got %d and %v, with %d and %d bytes", status, err, out.Len(), errs.Len())
	}
}

func TestCommandNeedNotReadItsInput(t *testing.T) {
	_, client, _ := serve(t)
	status, err := client.Run(t.Context(), proxy.Command{Name: "db", Line: "exit 3", Stdin: bytes.NewReader(make([]byte, 16<<20))})
	if status != 3 || err != nil {
		t.Errorf("got %d and %v", status, err)
	}
}

func TestInputThatBreaksOffIsAnError(t *testing.T) {
	_, client, _ := serve(t)
	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("the disk failed")))
	_, err := client.Run(t.Context(), proxy.Command{Name: "db", Line: "cat", Stdin: broken})
	testbed.Fails(t, err, "the disk failed")
}

func TestTwoProjectsShareADaemonAndNothingElse(t *testing.T) {
	b, client, _ := serve(t)
	b.Hosts("staging")
	b.Write("other/pinhop.yaml", "inventory: hosts")
	b.Write("other/hosts", "db ansible_host=<staging>")
	for _, dir := range []string{".", "other", "."} {
		client.Caller.Dir = b.Path(dir)
		_, err := client.Run(t.Context(), proxy.Command{Name: "db", Line: "echo " + dir + ` >> "$HOME/marks"`})
		testbed.Must(t, err)
	}
	b.Holds(testbed.Marks{"db": "., .", "staging": "other"})
}

func TestCancelledRunFreesItsSession(t *testing.T) {
	b, client, _ := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		testbed.Await(t, "the command", func() bool { return b.Host("db").Read("began") != "" })
		cancel()
	}()
	if _, err := client.Run(ctx, proxy.Command{Name: "db", Line: `echo > "$HOME/began"; sleep 600`}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	testbed.Await(t, "the connection to be idle", func() bool {
		daemons, err := client.Status(t.Context())
		return err == nil && daemons[0].Connections[0].State == "idle"
	})
}

func TestTunnelReachesTheServerWithoutLoggingIn(t *testing.T) {
	b, client, _ := serve(t)
	tunnel, err := client.Tunnel(t.Context(), "db", 0)
	testbed.Must(t, err)
	defer tunnel.Close()
	greeting, err := bufio.NewReader(tunnel).ReadString('\n')
	testbed.Must(t, err)
	testbed.Says(t, greeting, "SSH-2.0-OpenSSH")
	if b.Host("db").Logins() != 0 {
		t.Error("the daemon logged in")
	}
}

func TestNonsenseOnTheSocketHarmsNobodyElse(t *testing.T) {
	_, client, path := serve(t)
	for sent, says := range map[string]string{
		"M\xff\xff\xff\xff":                              "past the limit",
		"I\x00\x00\x00\x00":                              "expected a message",
		"M\x00\x00\x00\x02{}":                            "expected a request",
		"M\x00\x00\x00\x18" + `{"request":{"op":"run"}}`: "which folder",
	} {
		socket, err := net.Dial("unix", path)
		testbed.Must(t, err)
		_, err = io.WriteString(socket, sent)
		testbed.Must(t, err)
		reply, _ := io.ReadAll(socket)
		socket.Close()
		testbed.Says(t, string(reply), says)
	}
	_, err := client.Run(t.Context(), proxy.Command{Name: "db", Line: "true"})
	testbed.Must(t, err)
}

func TestDaemonThatCannotStartIsReported(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Script("broken", "echo out of luck >&2")
	client := &proxy.Client{Caller: b.Caller(), Program: b.Path("broken")}
	testbed.Fails(t, client.Start(t.Context()), "the daemon did not start", "out of luck")
}
