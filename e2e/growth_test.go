package e2e_test

import (
	"bufio"
	"crypto/ed25519"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
)

var growthHashed = flag.Bool("growth.hashed", false, "hash the names in known_hosts, so that each lookup has to try every line")

// rackVariable makes the test binary a rack: a process that serves some embedded hosts until its input ends. Thousands
// in one process would run out of descriptors, and each of their commands would take longer to start.
const (
	rackVariable = "PINHOP_TEST_RACK"
	rackSize     = 250
)

func init() {
	if os.Getenv(rackVariable) == "" {
		return
	}
	if err := serveRack(os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5:]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// serveRack prints the port and the key of each host.
func serveRack(address, dir, user, userKey string, names []string) error {
	public, _, _, _, err := gossh.ParseAuthorizedKey([]byte(userKey))
	if err != nil {
		return err
	}
	for _, name := range names {
		_, private, _ := ed25519.GenerateKey(nil) // neither can fail
		key, _ := gossh.NewSignerFromKey(private)
		spec := fleet.Spec{Name: name, Dir: dir + "/" + name, HostKey: key, Users: map[string]gossh.PublicKey{user: public}}
		if err := os.MkdirAll(spec.Dir, 0o755); err != nil {
			return err
		}
		h, err := fleet.Start(spec, address+":0")
		if err != nil {
			return err
		}
		defer h.Close()
		fmt.Printf("%d %s", h.Port, gossh.MarshalAuthorizedKey(key.PublicKey()))
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// rack starts hosts at <nowhere>, adds them to known_hosts, and returns their ports.
func rack(b *bed, names ...string) (ports []string) {
	self, err := os.Executable()
	testbed.Must(b.T, err)
	cmd := exec.Command(self, append([]string{b.Text("<nowhere>"), b.Path("<hosts>"), b.Text("<user>"), b.Public("default")}, names...)...)
	cmd.Env, cmd.Stderr = []string{rackVariable + "=1"}, os.Stderr
	in, err := cmd.StdinPipe()
	testbed.Must(b.T, err)
	out, err := cmd.StdoutPipe()
	testbed.Must(b.T, err)
	testbed.Must(b.T, cmd.Start())
	b.T.Cleanup(func() {
		in.Close()
		testbed.Must(b.T, cmd.Wait())
	})
	known, err := os.OpenFile(b.Path("<home>/known_hosts"), os.O_APPEND|os.O_WRONLY, 0)
	testbed.Must(b.T, err)
	defer known.Close()
	lines := bufio.NewReader(out)
	for range names {
		line, err := lines.ReadString('\n')
		testbed.Must(b.T, err)
		port, key, _ := strings.Cut(line, " ")
		name := b.Text("[<nowhere>]:" + port)
		if ports = append(ports, port); *growthHashed {
			name = knownhosts.HashHostname(name)
		}
		fmt.Fprint(known, name, " ", key)
	}
	return ports
}

// cost is what one run takes from cold. The hosts' own work is in the seconds alone.
type cost struct{ seconds, playCPU, daemonCPU, playMB, daemonMB float64 }

func (c cost) cpu() float64       { return c.playCPU + c.daemonCPU }
func (c cost) megabytes() float64 { return c.playMB + c.daemonMB }

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakOf returns the most megabytes that a process has held so far. Its rusage would count those of its parent.
func peakOf(cmd *exec.Cmd) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	if match := highWater.FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.Atoi(string(match[1]))
		return float64(kilobytes) * 1024 / 1e6
	}
	return 0 // it has ended
}

func cpuOf(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// measurePlay runs site.yml with a daemon of its own.
func measurePlay(b *bed) (c cost) {
	daemon, play := b.Command("pinhop", "daemon"), b.Command(b.PlayLine()...)
	daemon.Cancel, daemon.WaitDelay, play.Cancel, play.WaitDelay = nil, 0, nil, 0
	stopped := b.Launch(daemon)
	testbed.Await(b.T, "the daemon", func() bool { return len(daemons(b)) == 1 })
	began, wait := time.Now(), b.Launch(play)
	for peak := peakOf(play); peak > 0; peak = peakOf(play) {
		c.playMB = peak
		time.Sleep(5 * time.Millisecond)
	}
	outcome := wait()
	c.seconds, c.daemonMB = time.Since(began).Seconds(), peakOf(daemon)
	b.Run("pinhop", "stop").Succeeds()
	stopped()
	outcome.Succeeds("0 refusals")
	c.playCPU, c.daemonCPU = cpuOf(play), cpuOf(daemon)
	return c
}

// growthRound is ten tasks, of which two reach every host. ROUND stands for its number.
const growthRound = `
    - set_fact: {place_ROUND: "{{ groups.web.index(inventory_hostname) }}"}
      when: inventory_hostname in groups.web and inventory_hostname not in groups['db']
    - set_fact: {next_ROUND: "{{ groups.web[(place_ROUND | int + 1) % groups.web | length] }}"}
      when: inventory_hostname in ansible_play_hosts
    - assert: {that: ["hostvars[next_ROUND].rack is number", "hostvars[groups.db | first].role == 'db'"], quiet: true}
    - group_by: {key: "rack_{{ rack }}"}
    - debug: {msg: "{{ ansible_play_hosts | length }} with {{ ansible_play_batch[0] }} and {{ groups['rack_' ~ rack] | last }}"}
    - template: {src: peer.j2, dest: ~/peer}
    - shell: echo ROUND {{ next_ROUND }} >> ~/marks; echo $HOST
      register: said_ROUND
    - command: /bin/false
      when: inventory_hostname != ansible_play_hosts_all[0] and inventory_hostname == groups.web[0]
    - assert: {that: "hostvars[next_ROUND].said_ROUND.stdout == next_ROUND", quiet: true}
    - template: {src: all.j2, dest: ~/all}
      vars: {round: ROUND}
      run_once: true
      delegate_to: "{{ groups.db[0] }}"`

// growth runs some rounds on some hosts, each with its own port and key, behind one bastion. It checks what they hold afterwards.
func growth(bench *testing.B, hosts, rounds int) cost {
	b := testbed.WithPinhop(bench)
	b.Native = true
	ports := rack(b, "bastion", "db")
	var inventory, all, marks strings.Builder
	fmt.Fprintf(&inventory, "[all:vars]\nansible_host=<nowhere>\nansible_ssh_common_args=-J <nowhere>:%s\n[db]\ndatabase ansible_port=%s role=db\n[web]\n", ports[0], ports[1])
	for first := 0; first < hosts; first += rackSize {
		var names []string
		for i := first; i < min(hosts, first+rackSize); i++ {
			names = append(names, fmt.Sprint("web", i))
		}
		for i, port := range rack(b, names...) {
			fmt.Fprintf(&inventory, "%s ansible_port=%s rack=%d\n", names[i], port, (first+i)%10)
			fmt.Fprintf(&all, "%s %s %[1]s\n", names[i], port)
		}
	}
	b.Write("hosts", inventory.String())
	b.Write("peer.j2", "{{ inventory_hostname }} of {{ groups.web | length }} uses {{ hostvars[groups.db[0]].ansible_port }}")
	b.Write("all.j2", "{% for h in groups.web %}{{ h }} {{ hostvars[h].ansible_port }} {{ hostvars[h]['said_' ~ round].stdout }}\n{% endfor %}")
	play := "- hosts: web\n  gather_facts: false\n  tasks:"
	for round := range rounds {
		play += strings.ReplaceAll(growthRound, "ROUND", fmt.Sprint(round))
		fmt.Fprintln(&marks, round, "NEXT")
	}
	b.Write("site.yml", play)

	c := measurePlay(b)
	want := map[string]string{"db/all": all.String(), "db/marks": "", "bastion/marks": ""}
	for i := range hosts {
		want[fmt.Sprintf("web%d/peer", i)] = fmt.Sprintf("web%d of %d uses %s", i, hosts, ports[1])
		want[fmt.Sprintf("web%d/marks", i)] = strings.ReplaceAll(marks.String(), "NEXT", fmt.Sprint("web", (i+1)%hosts))
	}
	for name, text := range want {
		if got := b.Read("<hosts>/" + name); got != text {
			bench.Fatalf("%s holds %q, not %q", name, got, text)
		}
	}
	return c
}

// BenchmarkGrowth gives each size's cost, and from the second on, that as a multiple of the one before.
func BenchmarkGrowth(bench *testing.B) {
	for _, series := range [][]struct{ hosts, tasks int }{{{100, 10}, {1000, 10}, {5000, 10}}, {{20, 100}, {20, 1000}}} {
		var before cost
		for _, size := range series {
			var c cost
			bench.Run(fmt.Sprintf("hosts=%d,tasks=%d", size.hosts, size.tasks), func(bench *testing.B) {
				for bench.Loop() {
					c = growth(bench, size.hosts, size.tasks/10)
				}
				metrics := map[string]float64{"ns/op": 0, "s": c.seconds, "cpu-s-play": c.playCPU, "cpu-s-daemon": c.daemonCPU, "MB-play": c.playMB, "MB-daemon": c.daemonMB}
				if before != (cost{}) {
					metrics["x-time"], metrics["x-cpu"], metrics["x-memory"] = c.seconds/before.seconds, c.cpu()/before.cpu(), c.megabytes()/before.megabytes()
				}
				for unit, n := range metrics {
					bench.ReportMetric(n, unit)
				}
			})
			before = c
		}
	}
}
