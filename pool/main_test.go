package pool_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

type (
	host  = testbed.Host
	marks = testbed.Marks
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bed is a testbed with a pool, and a person who gives each of answers in turn.
type bed struct {
	*testbed.Bed
	*pool.Pool

	run string // of the requests from now on

	mu                           sync.Mutex
	answers, questions, warnings []string
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	b := &bed{Bed: testbed.New(t), Pool: pool.New()}
	b.Write("pinhop.yaml", "inventory: hosts")
	t.Cleanup(b.Close)
	return b
}

func (b *bed) ask(_ context.Context, question string, _ bool) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.questions) == len(b.answers) {
		return "", pool.ErrCannotAsk
	}
	b.questions = append(b.questions, question)
	return b.answers[len(b.questions)-1], nil
}

func (b *bed) warn(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.warnings = append(b.warnings, message)
}

func (b *bed) config() *config.Config {
	cfg, err := config.Load(b.Caller())
	testbed.Must(b.T, err)
	return cfg
}

func (b *bed) remote(req resolver.Request) remote.Host {
	b.T.Helper()
	route, err := resolver.New().Resolve(b.T.Context(), b.config(), req)
	testbed.Must(b.T, err)
	return remote.Host{Pool: b.Pool, Route: route, Asker: pool.Asker{Ask: b.ask, Warn: b.warn, Run: b.run}}
}

func (b *bed) to(name string) remote.Host {
	b.T.Helper()
	return b.remote(resolver.Request{Name: name})
}

func (b *bed) runOn(h remote.Host, line string) (string, error) {
	var out strings.Builder
	_, err := h.Run(b.T.Context(), remote.Command{Line: line, Stdout: &out, Stderr: io.Discard})
	return out.String(), err
}

// mark leaves a host's name where its route leads.
func (b *bed) mark(name string) error {
	b.T.Helper()
	_, err := b.runOn(b.to(name), "echo "+name+` >> "$HOME/marks"`)
	return err
}

func (b *bed) mustMark(names ...string) {
	b.T.Helper()
	for _, name := range names {
		testbed.Must(b.T, b.mark(name))
	}
}

// together runs a line n times at once on each host.
func (b *bed) together(n int, line string, names ...string) {
	b.T.Helper()
	var all sync.WaitGroup
	for _, name := range names {
		h := b.to(name)
		for range n {
			all.Go(func() {
				if _, err := b.runOn(h, line); err != nil {
					b.T.Error(err)
				}
			})
		}
	}
	all.Wait()
}

func (b *bed) wantLogins(name string, want int) {
	b.T.Helper()
	if got := b.Host(name).Logins(); got != want {
		b.T.Errorf("%s had %d logins, not %d", name, got, want)
	}
}

func (b *bed) awaitEmpty() {
	b.T.Helper()
	testbed.Await(b.T, "the pool to be empty", b.Empty)
}

// agent starts an ssh-agent with some of the bed's keys, on the socket NAME.agent.
func (b *bed) agent(name string, keys ...string) {
	testbed.Program(b.T, "ssh-agent")
	cmd := b.Command("ssh-agent", "-D", "-a", "<dir>/"+name+".agent")
	wait := b.Launch(cmd)
	b.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		wait()
	})
	testbed.Await(b.T, "the agent", func() bool { return b.Run("SSH_AUTH_SOCK="+name+".agent", "ssh-add", "-l").Status == 1 })
	for _, key := range keys {
		b.Key(key)
		b.Run("SSH_AUTH_SOCK="+name+".agent", "ssh-add", "<keys>/"+key).Succeeds()
	}
}

// relay writes the script "relay", a ProxyCommand that joins its streams to ADDRESS PORT.
func (b *bed) relay(address string) {
	b.Script("relay", `exec bash -c 'exec 3<>"/dev/tcp/$0/$1"; cat <&3 & cat >&3; kill $!' `+address+` <port> 2>/dev/null`)
}
