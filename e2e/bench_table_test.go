package e2e_test

import (
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/testbed"
)

var ansibleFlag = flag.String("bench.ansible", "", "the ansible-playbook to compare with, in place of the installed one")

func benchAnsible(bench *testing.B) string {
	if *ansibleFlag != "" {
		return *ansibleFlag
	}
	return testbed.Program(bench, "ansible-playbook")
}

const (
	wanRoundTrip = 50 * time.Millisecond
	// channelWindow is what sshd lets a channel have under way.
	channelWindow = 2 << 20
)

// timings are those of one thing, measured several times.
type timings []time.Duration

func (all timings) median() time.Duration {
	sorted := slices.Sorted(slices.Values(all))
	return (sorted[(len(all)-1)/2] + sorted[len(all)/2]) / 2
}

func (all timings) spread() string {
	return brief(slices.Min(all)) + " to " + brief(slices.Max(all))
}

// brief gives three digits.
func brief(d time.Duration) string {
	if d < 999500*time.Microsecond {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// printTable prints rows whose cells tabs divide.
func printTable(title string, rows []string, notes ...string) {
	fmt.Printf("\n%s\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, row := range slices.Concat(rows, notes) {
		fmt.Fprintln(table, "  "+row)
	}
	table.Flush()
}

// A distance is what the way to a server costs any client.
type distance struct{ login, roundTrip time.Duration }

// distanceTo takes the best of several with the bare SSH library: a login by key, and a request that sshd answers itself.
func distanceTo(b *bed, name, address string) distance {
	config := &gossh.ClientConfig{
		User: b.Text("<user>"), Auth: []gossh.AuthMethod{gossh.PublicKeys(b.Key("default"))},
		HostKeyCallback: gossh.FixedHostKey(b.Key("host-" + name).PublicKey()),
	}
	var logins, roundTrips timings
	for range 5 {
		began := time.Now()
		socket, err := net.Dial("tcp", net.JoinHostPort(address, strconv.Itoa(b.Port)))
		testbed.Must(b.T, err)
		client, _, requests, err := gossh.NewClientConn(acknowledging{socket.(*net.TCPConn)}, address, config)
		testbed.Must(b.T, err)
		go gossh.DiscardRequests(requests)
		logins = append(logins, time.Since(began))
		for range 5 {
			began = time.Now()
			_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
			testbed.Must(b.T, err)
			roundTrips = append(roundTrips, time.Since(began))
		}
		client.Close()
	}
	return distance{slices.Min(logins), slices.Min(roundTrips)}
}

// acknowledging confirms at once what it reads, so that sshd holds no packet back for 40 ms.
type acknowledging struct{ *net.TCPConn }

func (c acknowledging) Read(data []byte) (int, error) {
	const quickAck = 12 // TCP_QUICKACK, which only Linux has
	n, err := c.TCPConn.Read(data)
	if raw, _ := c.SyscallConn(); runtime.GOOS == "linux" {
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, quickAck, 1) })
	}
	return n, err
}

// floor describes the time of logins and round trips that can only come one after another.
func (d distance) floor(logins, roundTrips int) string {
	var parts []string
	if logins > 0 {
		parts = append(parts, fmt.Sprintf("%d × %s for logins", logins, brief(d.login)))
	}
	parts = append(parts, fmt.Sprintf("%d × %s for round trips", roundTrips, brief(d.roundTrip)))
	return brief(time.Duration(logins)*d.login+time.Duration(roundTrips)*d.roundTrip) + " = " + strings.Join(parts, " + ")
}

// startBastion returns the address by which to reach it. Its MaxStartups is raised for Ansible, which logs
// in there once for each host.
func startBastion(b *bed, roundTrip time.Duration) (address string) {
	bastion := b.Start(host{Name: "bastion", Config: "MaxStartups 200\n"})
	if roundTrip > 0 {
		return bastion.Distant(roundTrip)
	}
	return bastion.Address
}

// stopMasters ends the OpenSSH masters whose sockets are in a folder.
func stopMasters(b *bed, folder string) {
	entries, _ := os.ReadDir(b.Path(folder)) // there may never have been one
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket {
			_ = b.Command("ssh", "-O", "exit", "-S", folder+"/"+entry.Name(), "<nowhere>").Run() // it may have ended by itself
		}
	}
}
