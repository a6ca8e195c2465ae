package e2e_test

import (
	"bufio"
	"cmp"
	"crypto/ed25519"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
)

var (
	growthHashed = flag.Bool("growth.hashed", false, "hash the names in known_hosts, so that each lookup has to try every line")
	growthNew    = flag.Bool("growth.new", false, "start without known_hosts, so that each login adds to it")
	growthIdle   = flag.Duration("growth.idle", time.Minute, "the idle_timeout, past which a host's shell is not kept for its next task")
)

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

func TestPlayReachesMoreHostsThanItHasDescriptors(t *testing.T) {
	b := testbed.WithPlay(t)
	var names []string
	for i := range 70 {
		names = append(names, fmt.Sprint("h", i))
	}
	var inventory strings.Builder
	for i, port := range rack(b, names...) {
		fmt.Fprintf(&inventory, "%s ansible_host=<nowhere> ansible_port=%s\n", names[i], port)
	}
	b.Write("hosts", inventory.String())
	b.Playbook(`[{hosts: all, tasks: [shell: echo $HOST >> marks, shell: echo again >> marks]}]`)
	b.Run(append([]string{"sh", "-c", `ulimit -n 64; exec "$@"`, "sh"}, b.PlayLine()...)...).Succeeds()
	for _, name := range names {
		if got := b.Read("<hosts>/" + name + "/marks"); got != name+"\nagain\n" {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestForksComeFromTheFlagAndThenFromAnsibleCfg(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Write("hosts", "web")
	b.Write("ansible.cfg", "[defaults]\nforks = 3")
	b.Playbook(`[{hosts: web, tasks: [debug: {msg: "{{ ansible_forks }} at once"}]}]`)
	b.Play().Succeeds(`"3 at once"`)
	b.Play("-f", "300").Succeeds(`"300 at once"`)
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
    - assert: {that: "hostvars[next_ROUND].said_ROUND.stdout == next_ROUND", fail_msg: "{{ hostvars[next_ROUND].said_ROUND }}", quiet: true}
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
	b.Write("pinhop.yaml", fmt.Sprint("idle_timeout: ", *growthIdle))
	if *growthNew {
		b.Write("<home>/known_hosts", "")
		b.SSHConfig("StrictHostKeyChecking accept-new\nHashKnownHosts " + fmt.Sprint(*growthHashed))
	}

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

// BenchmarkGrowth gives the cost of each size's median run, and from the second on, that as a multiple of the one before.
func BenchmarkGrowth(bench *testing.B) {
	for _, series := range [][]struct{ hosts, tasks int }{{{100, 10}, {1000, 10}, {5000, 10}}, {{20, 100}, {20, 1000}}} {
		var before cost
		for _, size := range series {
			var c cost
			bench.Run(fmt.Sprintf("hosts=%d,tasks=%d", size.hosts, size.tasks), func(bench *testing.B) {
				var runs []cost
				for bench.Loop() {
					runs = append(runs, growth(bench, size.hosts, size.tasks/10))
				}
				slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
				c = runs[len(runs)/2]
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

// writeSite writes an inventory of "db" and so many hosts in all, in groups of 100 with group_vars. Every tenth
// has host_vars. Only db exists.
func writeSite(b *bed, format string, hosts int) {
	var text strings.Builder
	group, host := "[g%d]\n", "%s ansible_host=%s rack=%d\n"
	if format == "YAML" {
		group, host = "g%d:\n  hosts:\n", "    %s:\n      ansible_host: %s\n      rack: %d\n"
	}
	for i := range hosts {
		name, address := fmt.Sprint("host", i), fmt.Sprintf("127.0.%d.%d", 1+i/250, 1+i%250)
		if i == hosts/2 {
			name, address = "db", "<db>"
		}
		if i%100 == 0 {
			fmt.Fprintf(&text, group, i/100)
			b.Write(fmt.Sprintf("group_vars/g%d.yml", i/100), "ports: [80, 443]\nlimits: {files: 1024}")
		}
		if fmt.Fprintf(&text, host, name, address, i%40); i%10 == 0 || name == "db" {
			b.Write("host_vars/"+name+".yml", "owner: "+name)
		}
	}
	b.Write("hosts", text.String())
}

// BenchmarkStartUp gives the time for work on one host among 10, and among 10,000.
func BenchmarkStartUp(bench *testing.B) {
	const greeting = `pinhop connect "$0" </dev/null | grep -q ^SSH-`
	for _, format := range []string{"INI", "YAML"} {
		var beds []*bed
		for _, hosts := range []int{10, 10_000} {
			b := testbed.WithPinhop(bench)
			b.Hosts("db")
			writeSite(b, format, hosts)
			b.Playbook("- hosts: all\n  gather_facts: false\n  tasks:\n    - mark: {{ owner }}")
			b.Write("pinhop.yaml", "inventory: [hosts]")
			b.Write("block", b.Run("pinhop", "ssh-config").Succeeds().Stdout+b.Read("<home>/ssh_config"))
			beds = append(beds, b)
		}
		for _, c := range []struct {
			name string
			argv []string
		}{
			{"connect", []string{"sh", "-c", greeting, "db"}},
			{"connect by address", []string{"sh", "-c", greeting, "<db>"}},
			{"ssh", []string{"ssh", "db", "true"}},
			{"play", []string{"pinhop", "play", "site.yml", "--limit", "db"}},
		} {
			for _, daemon := range []string{"cold", "warm"} {
				bench.Run(format+"/"+c.name+"/"+daemon, func(bench *testing.B) { startUp(bench, beds, c.argv, daemon == "cold") })
			}
		}
	}
}

// startUp runs a command in two beds in turn, and reports the medians.
func startUp(bench *testing.B, beds []*bed, argv []string, cold bool) {
	run := func(b *bed) time.Duration {
		began := time.Now()
		if said, err := b.Command(argv...).CombinedOutput(); err != nil {
			bench.Fatalf("%v\n%s", err, said)
		}
		return time.Since(began)
	}
	for _, b := range beds {
		if b.SSHConfig(""); argv[0] == "ssh" {
			b.Write("<home>/ssh_config", b.Read("block"))
		}
		b.Write("<hosts>/db/marks", "")
	}
	time.Sleep(50 * time.Millisecond) // what is read from a file that has only just changed is not kept
	run(beds[0])
	run(beds[1])
	var took [2]timings
	for bench.Loop() {
		for i, b := range beds {
			if cold {
				b.Run("pinhop", "stop").Succeeds()
			}
			took[i] = append(took[i], run(b))
		}
	}
	for _, b := range beds {
		if got := strings.Count(b.Read("<hosts>/db/marks"), "db"); argv[1] == "play" && got != bench.N+1 {
			bench.Errorf("db has %d marks from %d runs", got, bench.N+1)
		}
	}
	few, many := took[0].median().Seconds()*1000, took[1].median().Seconds()*1000
	for unit, n := range map[string]float64{"ns/op": 0, "ms-10": few, "ms-10000": many, "x-time": many / few} {
		bench.ReportMetric(n, unit)
	}
}
