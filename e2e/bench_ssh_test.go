package e2e_test

import (
	"fmt"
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
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_common_args='-J "+bastion+"'")
	b.Write("pinhop.yaml", "inventory: [hosts]\nidle_timeout: 1h")
	const jump, master, tunnel, pinned = 0, 1, 2, 3
	ways := []struct {
		title, config string
		against       int
	}{
		jump:   {"jump (ProxyJump)", "Host db\nHostName <db>\nProxyJump " + bastion, jump},
		master: {"master (ControlMaster)", "Host db\nHostName <db>\nControlMaster auto\nControlPersist 1h\nControlPath <dir>/master\nProxyJump " + bastion, master},
		tunnel: {"tunnel (pinhop connect)", "Host db\nProxyCommand pinhop connect %h %p", jump},
		pinned: {"pinned (pinhop ssh-config)", b.Run("pinhop", "ssh-config").Succeeds().Stdout, master},
	}
	client := testbed.Program(bench, "ssh") // without the bed's script, which would add to each call
	line := func(way int, rest ...string) []string {
		return append([]string{client, "-F", fmt.Sprint("config-", way)}, rest...)
	}
	for i, way := range ways {
		b.Write(fmt.Sprint("config-", i), way.config+"\n"+b.Read("<home>/ssh_config"))
		b.Run(line(i, "db", "true")...).Succeeds()
	}
	bench.Cleanup(func() { b.Run(line(master, "-O", "exit", "db")...) })

	bytes := strconv.Itoa(size)
	through := func(pipeline string) func(way int) []string {
		return func(way int) []string { return slices.Concat([]string{"sh", "-c", pipeline, "sh"}, line(way, "db")) }
	}
	measures := []struct {
		title   string
		repeats int
		argv    func(way int) []string
		prints  string
		took    [4]timings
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
			share := ""
			if against, _, _ := strings.Cut(ways[way.against].title, " "); way.against != i {
				share = fmt.Sprintf("%.2f of %s", m.took[i].median().Seconds()/m.took[way.against].median().Seconds(), against)
			}
			rows = append(rows, strings.Join([]string{m.title, way.title, brief(m.took[i].median()), m.took[i].spread(), share}, "\t"))
			m.title = ""
		}
	}
	const toRun = 2 // one opens the session, and one starts the command
	d := distanceTo(b, "bastion", bastion)
	printTable(title, rows,
		"Floor of a command: "+d.floor(0, toRun)+". Tunnel adds one login of "+brief(d.login)+", and jump two.",
		"Floor of a transfer, with a window of 2 MiB: "+d.floor(0, toRun+size/channelWindow)+".")
}
