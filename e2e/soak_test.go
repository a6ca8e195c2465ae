package e2e_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/proxy"
)

// The defaults are the short version. scripts/soak has the long one.
var (
	soakHosts     = flag.Int("soak.hosts", 20, "hosts in all")
	soakReal      = flag.Int("soak.real", 2, "how many of them are real sshd")
	soakSessions  = flag.Int("soak.sessions", 400, "sessions while connections are cut")
	soakParallel  = flag.Int("soak.parallel", 20, "sessions at a time")
	soakMegabytes = flag.Int("soak.megabytes", 0, "the most memory that the daemon may take, or 0 for any")
	soakIdle      = flag.Duration("soak.idle", time.Second, "the idle_timeout")
	soakSeed      = flag.Uint64("soak.seed", 1, "chooses the hosts, doors and cuts")
)

type soak struct {
	*bed
	client *proxy.Client
	pid    int
	hosts  []interface{ Cut() }

	mu       sync.Mutex
	sessions []*soakSession
}

type soakSession struct {
	id, host int
	door     string
	abandon  bool // its client is killed once the command has started
	err      error
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	t.Logf("seed %d", *soakSeed)
	random := rand.New(rand.NewPCG(*soakSeed, 0))
	testbed.Must(t, s.run(s.add(0, "ssh"), nil, nil))
	idle := s.rest(nil)

	doors := strings.Fields(strings.Repeat("api ", 40) + strings.Repeat("ssh ", 8) + "pinned tunnel")
	began, cuts := time.Now(), 0
	var workers errgroup.Group
	workers.SetLimit(*soakParallel)
	for n := range *soakSessions {
		session := s.add(random.IntN(len(s.hosts)), doors[random.IntN(len(doors))])
		session.abandon = random.IntN(100) == 0
		workers.Go(func() error {
			session.err = s.run(session, nil, nil)
			return nil
		})
		// The host of a recent session is likely to be in the midst of it.
		if random.IntN(50) == 0 {
			s.hosts[s.sessions[max(0, session.id-random.IntN(*soakParallel))].host].Cut()
			cuts++
		}
		if every := min(*soakSessions/3, 5000); n%every == every-1 {
			s.Host(fmt.Sprint("bastion", random.IntN(2))).Cut()
			cuts++
		}
	}
	testbed.Must(t, workers.Wait())
	t.Logf("%d sessions and %d cuts took %v", *soakSessions, cuts, time.Since(began).Round(time.Second))

	s.everyHostWorks()
	peak := s.megabytes()
	t.Logf("the daemon took %d MB at most; idle, it has %+v before and %+v after", peak, idle, s.rest(&idle))
	if *soakMegabytes > 0 && peak >= *soakMegabytes {
		t.Errorf("the daemon took %d MB", peak)
	}
	s.audit()
}

func newSoak(t *testing.T) *soak {
	s := &soak{bed: testbed.WithPinhop(t)}
	s.Hosts("bastion0", "bastion1")
	var inventory, known strings.Builder
	for i := range *soakHosts {
		var address string
		name, port := fmt.Sprint("h", i), s.Port
		if i < *soakReal {
			h := s.Start(host{Name: name})
			address, s.hosts = h.Address, append(s.hosts, h)
		} else {
			spec := fleet.Spec{Name: name, Dir: s.Path("<hosts>/" + name), HostKey: s.Key("host-" + name),
				Users: map[string]gossh.PublicKey{s.Text("<user>"): s.Key("default").PublicKey()}}
			testbed.Must(t, os.MkdirAll(spec.Dir, 0o755))
			h, err := fleet.Start(spec, s.Text("<nowhere>:0"))
			testbed.Must(t, err)
			t.Cleanup(h.Close)
			address, port, s.hosts = h.Address, h.Port, append(s.hosts, h)
		}
		fmt.Fprintf(&inventory, "%s ansible_host=%s ansible_port=%d ansible_ssh_common_args='-J <bastion%d>'\n", name, address, port, i%2)
		fmt.Fprintf(&known, "[%s]:%d %s%s %[3]s", address, port, s.Public("host-"+name), name)
	}
	s.Write("hosts", inventory.String())
	s.Write("<home>/known_hosts", s.Read("<home>/known_hosts")+known.String())
	s.Write("tunnel.conf", `ProxyCommand pinhop connect %h %p
		IdentityFile <keys>/default
		UserKnownHostsFile <home>/known_hosts
		KexAlgorithms curve25519-sha256
		UpdateHostKeys no`)
	withBlock(s.bed)
	s.Write("pinhop.yaml", fmt.Sprint("inventory: [hosts]\nidle_timeout: ", *soakIdle))

	// A daemon in the foreground stays when it is idle. This program is another binary, and so is shown the way to it.
	daemon := s.Command("pinhop", "daemon")
	daemon.Cancel, daemon.WaitDelay = nil, 0
	wait := s.Launch(daemon)
	t.Cleanup(func() {
		s.Run("pinhop", "stop")
		if said := wait().Stderr; strings.Count(said, "\n") != 1 {
			t.Errorf("the daemon said:\n%s", said)
		}
	})
	testbed.Await(t, "the daemon", func() bool { return len(daemons(s.bed)) == 1 })
	s.pid, s.client = daemon.Process.Pid, &proxy.Client{Caller: s.Caller(), Program: "/bin/false"}
	s.client.Caller.Env = slices.Concat(s.Env, []string{"PINHOP_RUNTIME_DIR=" + s.Path("way")})
	socket, err := proxy.Socket(s.client.Caller)
	testbed.Must(t, errors.Join(err, os.Symlink(daemons(s.bed)[0].Socket, socket)))
	return s
}

func (s *soak) add(host int, door string) *soakSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions = append(s.sessions, &soakSession{id: len(s.sessions), host: host, door: door})
	return s.sessions[len(s.sessions)-1]
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

// run returns nil only for a session that was reported as done. Started is called once its command has.
func (s *soak) run(session *soakSession, stdin io.Reader, started func()) (err error) {
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	name := fmt.Sprint("h", session.host)
	line := fmt.Sprintf(`echo %d >> "$HOME/ran"; echo %[1]d "${HOME##*/}"; read line; exit 7`, session.id)
	var stdout, stderr strings.Builder
	output := writerFunc(func(data []byte) {
		if stdout.Write(data); session.abandon {
			cancel()
		} else if started != nil && data[len(data)-1] == '\n' {
			started()
		}
	})
	var status int
	if session.door == "api" {
		status, err = s.client.Run(ctx, proxy.Command{Name: name, Line: line, Stdin: stdin, Stdout: output})
	} else {
		flags := map[string][]string{"pinned": {"-Snone"}, "tunnel": {"-F<dir>/tunnel.conf"}}[session.door]
		cmd := s.Command(append(append([]string{"ssh"}, flags...), name, line)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, output, &stderr, time.Minute
		if err := cmd.Start(); err != nil {
			s.T.Error(err)
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
		_ = cmd.Wait()
		if status = cmd.ProcessState.ExitCode(); status != 7 {
			err = fmt.Errorf("%v: %s", cmd.ProcessState, &stderr)
		}
	}
	switch want := fmt.Sprintln(session.id, name); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) || status < 0 && !session.abandon:
		s.T.Errorf("%+v hangs", *session)
	case err == nil && status != 7: // its shell was killed, and the server lived to tell
		return fmt.Errorf("%q ended with %d", name, status)
	case err == nil && stdout.String() != want:
		s.T.Errorf("%+v is done, but printed %q", *session, &stdout)
	}
	return err
}

// everyHostWorks logs in to each, and then holds as many sessions open at once as are allowed.
func (s *soak) everyHostWorks() {
	var workers errgroup.Group
	workers.SetLimit(*soakParallel)
	for host := range s.hosts {
		workers.Go(func() error { return s.run(s.add(host, "api"), nil, nil) })
	}
	testbed.Must(s.T, workers.Wait())
	var open sync.WaitGroup
	gate, release, err := os.Pipe()
	testbed.Must(s.T, err)
	defer gate.Close()
	for n := range *soakParallel {
		open.Add(1)
		workers.Go(func() error {
			started := sync.OnceFunc(open.Done)
			defer started()
			return s.run(s.add(n%len(s.hosts), []string{"api", "ssh"}[n/2%2]), gate, started)
		})
	}
	open.Wait()
	release.Close()
	testbed.Must(s.T, workers.Wait())
}

type usage struct{ Goroutines, Descriptors int }

// rest returns what the daemon is left with once its connections have closed. That must be no more than want.
func (s *soak) rest(want *usage) (now usage) {
	defer func() {
		if s.T.Failed() {
			s.T.Logf("the daemon has %+v", now)
		}
	}()
	calm := 0
	testbed.Await(s.T, "the daemon to be idle", func() bool {
		time.Sleep(100 * time.Millisecond)
		daemons, err := s.client.Status(context.Background())
		testbed.Must(s.T, err)
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid))
		testbed.Must(s.T, err)
		before := now
		if now = (usage{daemons[0].Goroutines, len(open)}); now != before || len(daemons[0].Connections) > 0 {
			calm = 0
		}
		calm++
		return calm > 5 && (want == nil || now.Goroutines <= want.Goroutines && now.Descriptors <= want.Descriptors)
	})
	return now
}

func (s *soak) megabytes() int {
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(s.Read(fmt.Sprintf("/proc/%d/status", s.pid)))
	kilobytes, err := strconv.Atoi(peak[1])
	testbed.Must(s.T, err)
	return kilobytes * 1024 / 1e6
}

// audit holds what each session was reported as against what the hosts recorded.
func (s *soak) audit() {
	runs := make([]int, len(s.sessions))
	for _, name := range []string{"<home>/ran", "<hosts>/bastion0/ran", "<hosts>/bastion1/ran"} {
		if ran := s.Read(name); ran != "" {
			s.T.Errorf("%s holds %q", name, ran)
		}
	}
	for host := range s.hosts {
		for word := range strings.FieldsSeq(s.Read(fmt.Sprintf("<hosts>/h%d/ran", host))) {
			id, err := strconv.Atoi(word)
			testbed.Must(s.T, err)
			if runs[id]++; s.sessions[id].host != host || runs[id] > 1 {
				s.T.Errorf("%+v ran on h%d, and %d times so far", *s.sessions[id], host, runs[id])
			}
		}
	}
	tally, failed := map[string]int{}, 0
	for id, session := range s.sessions {
		outcome := "done"
		switch {
		case session.err == nil && runs[id] == 0:
			s.T.Errorf("%+v was reported as done, and never ran", *session)
		case session.err != nil && session.abandon:
			outcome = "abandoned"
		case session.err != nil:
			outcome = []string{"failed unstarted", "failed midway"}[min(runs[id], 1)]
			failed++
			// Through a tunnel the error is ssh's, and a killed shell is no error of the connection's.
			if text := session.err.Error(); session.door != "tunnel" && !strings.Contains(text, fmt.Sprintf(`"h%d"`, session.host)) && text != "exit status 255: " {
				s.T.Errorf("the error of %+v does not name its host: %v", *session, text)
			}
		}
		tally[session.door+" "+outcome]++
	}
	s.T.Log(tally)
	if failed > len(s.sessions)/4 {
		s.T.Errorf("%d of %d sessions failed", failed, len(s.sessions))
	}
}
