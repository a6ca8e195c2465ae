package e2e_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

const (
	pinnedDoor  = "-oControlPath=none"
	controlDoor = "-oControlMaster=no" // as the block says already
)

func TestFaultOfAHopIsNamedAndNothingRunsTwice(t *testing.T) {
	t.Parallel()
	stop := func(h *host) { h.Signal(syscall.SIGSTOP) }
	faults := map[string]struct {
		strike, mend func(*host)
		says         string // to a request that comes meanwhile
	}{
		"reboots and refuses":   {(*host).PowerOff, (*host).PowerOn, "refused"},
		"goes silent and hangs": {stop, func(h *host) { h.Signal(syscall.SIGCONT) }, "no SSH handshake within 1s"},
	}
	for name, fault := range faults {
		for _, hop := range []string{"db", "bastion"} {
			t.Run(hop+" "+name, func(t *testing.T) {
				t.Parallel()
				b := testbed.WithPinhop(t)
				b.Hosts("bastion", "db", "web")
				list := func(options string) {
					b.Write("hosts", "bastion ansible_host=<bastion>\nweb ansible_host=<web>\ndb ansible_host=<db> ansible_ssh_common_args='-J bastion'")
					b.SSHConfig(b.Read("block") + "Host " + hop + " <" + hop + ">\n" + options)
				}
				list("")
				b.Write("block", b.Run("pinhop", "ssh-config", "-i", "hosts").Succeeds().Stdout)
				list("ServerAliveInterval 1")

				var cut []func() testbed.Outcome
				for _, args := range [][]string{{"db"}, {controlDoor, "db"}, {"-R0:<web>:<port>", "-N", "db"}} {
					cmd := b.Command(append(append([]string{"ssh"}, args...), `echo started >> "$HOME/marks"; exec cat`)...)
					_, err := cmd.StdinPipe()
					testbed.Must(t, err)
					cut = append(cut, b.Launch(cmd))
					testbed.Await(t, "the session", func() bool { return len(logged(b)) == len(cut) })
				}
				testbed.Await(t, "the commands", func() bool { return strings.Count(b.Host("db").Read("marks"), "started") == 2 })
				fault.strike(b.Host(hop))
				ssh(b, "meanwhile", "web").Succeeds()
				for _, wait := range cut {
					if done := wait().Fails(`lost "db"`, `the connection to "`+hop+`" ended`); done.Status != 255 {
						t.Errorf("the status is %d", done.Status)
					}
				}

				list("ConnectTimeout 1")
				for _, door := range []string{pinnedDoor, controlDoor} {
					ssh(b, "too early", door, "db").Fails(`cannot reach "db"`, `"`+hop+`"`, "<"+hop+">:<port>", fault.says)
				}
				fault.mend(b.Host(hop))
				list("")
				ssh(b, "next", "db").Succeeds()
				b.Holds(marks{"db": "started, started, next", "web": "meanwhile"})
			})
		}
	}
}

func TestDeadHostAndDeadDNSHoldUpNobodyElse(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("bastion", "web")
	b.Start(host{Name: "dead"}).Signal(syscall.SIGSTOP)
	silent, err := net.ListenPacket("udp", b.Text("<nowhere>:0"))
	testbed.Must(t, err)
	defer silent.Close()
	b.Write("pinhop.yaml", fmt.Sprintf("dns: {servers: ['%s']}", silent.LocalAddr()))
	b.Write("hosts", `named.test
		[behind]
		dead ansible_host=<dead>
		web ansible_host=<web>
		[behind:vars]
		ansible_ssh_common_args=-J <bastion>`)
	b.Playbook(`
		- hosts: all
		  gather_facts: false
		  tasks:
		    - mark: ran
		`)
	wait := b.Launch(b.Command(b.PlayLine("--timeout", "600")...))
	testbed.Await(t, "the host that lives", func() bool { return b.Host("web").Read("marks") != "" })
	b.Host("dead").Signal(syscall.SIGCONT)
	wait().Fails("[named.test]: UNREACHABLE", silent.LocalAddr().String())
	b.Holds(marks{"web": "ran", "dead": "ran"})

	silent.Close()
	b.Play("--limit", "named.test").Fails("[named.test]: UNREACHABLE", silent.LocalAddr().String())
	b.Write("pinhop.yaml", fmt.Sprintf("dns: {servers: ['%s', '%s']}", silent.LocalAddr(), b.DNS("named.test. A <web>").Place))
	b.Trust("web", "named.test")
	b.Play("--limit", "named.test").Succeeds()
	b.Holds(marks{"web": "ran, ran", "dead": "ran"})
}

// brittleLink leads to a host, and returns its own port. While whole is false, it breaks each
// connection that has carried a megabyte either way.
func brittleLink(b *bed, name string, whole *atomic.Bool) int {
	listener, err := net.Listen("tcp", b.Text("<nowhere>:0"))
	testbed.Must(b.T, err)
	b.T.Cleanup(func() { listener.Close() })
	place := b.Text("<" + name + ">:<port>")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", place)
			if err != nil {
				near.Close()
				continue
			}
			for to, from := range map[net.Conn]net.Conn{near: far, far: near} {
				go func() {
					if _, _ = io.CopyN(to, from, 1<<20); whole.Load() {
						_, _ = io.Copy(to, from)
					}
					near.Close()
					far.Close()
				}()
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestTransferThatIsCutOffLeavesTheGoodFile(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("db")
		var whole atomic.Bool
		b.Write("hosts", fmt.Sprintf("[all]\nup\ndown\n[all:vars]\nansible_host=<nowhere>\nansible_port=%d\n", brittleLink(b, "db", &whole))+
			"ansible_ssh_common_args=-o StrictHostKeyChecking=accept-new -o HostKeyAlias={{ inventory_hostname }}")
		data := strings.Repeat("new\n", 600_000)
		for name, text := range map[string]string{"source": data, "<hosts>/db/source": data, "good": "good", "<hosts>/db/good": "good"} {
			b.Write(name, text)
		}
		b.Playbook(`
			- hosts: all
			  gather_facts: false
			  tasks:
			    - copy: {src: source, dest: <hosts>/db/good}
			      when: inventory_hostname == 'up'
			    - fetch: {src: <hosts>/db/source, dest: <dir>/good, flat: true}
			      when: inventory_hostname == 'down'
			`)
		b.Play().Fails("[up]: UNREACHABLE", "[down]: UNREACHABLE")
		if b.Read("good") != "good" || b.Host("db").Read("good") != "good" {
			t.Error("part of a file has replaced a good one")
		}
		whole.Store(true)
		b.Play().Succeeds()
		if b.Read("good") != data || b.Host("db").Read("good") != data {
			t.Error("the next run did not bring the files")
		}
	})
}
