package e2e_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// BenchmarkSSH prints tables of plain ssh through a bastion, for scripts/bench.
func BenchmarkSSH(bench *testing.B) {
	bench.Run("ssh", func(bench *testing.B) { compareSSH(bench, "ssh: a host behind a bastion", 0, 20, 2*largeFile) })
	bench.Run("ssh-wan", func(bench *testing.B) {
		compareSSH(bench, "ssh-wan: a host behind a bastion 50 ms away", wanRoundTrip, 3, largeFile)
	})
}

// compareSSH runs some commands each way in each round, and moves size bytes up and down. The master's
// and the daemon's connections are open by then.
func compareSSH(bench *testing.B, title string, roundTrip time.Duration, commands, size int) {
	b := testbed.WithPinhop(bench)
	bastion := startBastion(b, roundTrip)
	b.Hosts("db")
	b.Setenv("SHELL", cmp.Or(os.Getenv("SHELL"), "/bin/sh")) // which ssh starts for the block
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_common_args='-J "+bastion+"'")
	b.Write("pinhop.yaml", "inventory: [hosts]\nidle_timeout: 1h")
	const jump, master, unstalled, tunnel, pinned = 0, 1, 2, 3, 4
	const kept = "ControlMaster auto\nControlPersist 1h\nControlPath <dir>/"
	jumping := "Host db\nHostName <db>\nProxyJump " + bastion + "\n"
	ways := [...]struct {
		title, config string
		against       []int
	}{
		jump:      {"jump (ProxyJump)", jumping, nil},
		master:    {"master (ControlMaster)", jumping + kept + "master", nil},
		unstalled: {"unstalled (a master for each hop)", jumping + "Host *\n" + kept + "%h", nil},
		tunnel:    {"tunnel (pinhop connect)", "Host db\nProxyCommand pinhop connect %h %p", []int{jump}},
		pinned:    {"pinned (pinhop ssh-config)", b.Run("pinhop", "ssh-config").Succeeds().Stdout, []int{master, unstalled}},
	}
	client := testbed.Program(bench, "ssh") // without the bed's script, which would add to each call
	line := func(way int, rest ...string) []string {
		return append([]string{client, "-F", fmt.Sprint("config-", way)}, rest...)
	}
	for i, way := range ways {
		b.Write(fmt.Sprint("config-", i), way.config+"\n"+b.Read("<home>/ssh_config"))
	}
	// Before 10.1, sshd can hold a packet back for 40 ms on a connection that has never had a session.
	b.Run(line(unstalled, bastion, "true")...).Succeeds()
	for way := range ways {
		b.Run(line(way, "db", "true")...).Succeeds()
	}
	bench.Cleanup(func() { stopMasters(b, "<dir>") })

	bytes := strconv.Itoa(size)
	through := func(pipeline string) func(way int) []string {
		return func(way int) []string { return slices.Concat([]string{"sh", "-c", pipeline, "sh"}, line(way, "db")) }
	}
	measures := []struct {
		title   string
		repeats int
		argv    func(way int) []string
		prints  string
		took    [len(ways)]timings
	}{
		{title: "One command", repeats: commands, argv: func(way int) []string { return line(way, "db", "echo $HOME") }, prints: b.Host("db").Dir},
		{title: fmt.Sprint(size/1e6, " MB up"), repeats: 1, argv: through(`head -c ` + bytes + ` /dev/zero | "$@" wc -c`), prints: bytes},
		{title: fmt.Sprint(size/1e6, " MB down"), repeats: 1, argv: through(`"$@" head -c ` + bytes + ` /dev/zero | wc -c`), prints: bytes},
	}
	for bench.Loop() {
		for i := range measures {
			m := &measures[i]
			// In a row, since a call is slowed by the end of another way's login before it.
			for way := range ways {
				for range m.repeats {
					cmd, began := b.Command(m.argv(way)...), time.Now()
					outcome := b.Launch(cmd)()
					m.took[way] = append(m.took[way], time.Since(began))
					if said := strings.TrimSpace(outcome.Succeeds().Stdout); said != m.prints {
						bench.Fatalf("%q printed %q, not %q", cmd.Args[1:], said, m.prints)
					}
				}
			}
		}
	}

	rows := []string{"Measure\tWay\tMedian\tRange\tTime as a share"}
	for _, m := range measures {
		for i, way := range ways {
			var shares []string
			for _, other := range way.against {
				name, _, _ := strings.Cut(ways[other].title, " ")
				shares = append(shares, fmt.Sprintf("%.2f of %s", m.took[i].median().Seconds()/m.took[other].median().Seconds(), name))
			}
			rows = append(rows, strings.Join([]string{m.title, way.title, brief(m.took[i].median()), m.took[i].spread(), strings.Join(shares, ", ")}, "\t"))
			m.title = ""
		}
	}
	const toRun = 2 // one opens the session, and one starts the command
	d := distanceTo(b, "bastion", bastion)
	printTable(title, rows,
		"Floor of a command: "+d.floor(0, toRun)+". Tunnel adds one login of "+brief(d.login)+", and jump two.",
		"Floor of a transfer, with a window of 2 MiB: "+d.floor(0, toRun+size/channelWindow)+".")
}
