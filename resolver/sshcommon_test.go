package resolver

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestOneAnswerOfSSHServesTheHostsThatItsConfigTreatsAlike(t *testing.T) {
	t.Parallel()
	hosts := []string{"web1", "Web2", "db", "10.0.0.7", "10.7", "fd00::7"}
	for name, c := range map[string]struct {
		config string
		calls  int
	}{
		"nothing special":        {"", 2}, // 10.7 is an address in disguise
		"the block":              {"BLOCK", 2},
		"tokens left to pinhop":  {"IdentityFile ~/.ssh/%h\nProxyCommand relay %h %p\nControlPath /run/%C", 2},
		"another host's":         {"Host other *.example\nHostName %h.test\nMatch final all\nUser last", 2},
		"a name":                 {"Host db\nUser dba", 3},
		"a pattern":              {"Host = 10.0.* WEB?\nUser some", 5},
		"an exception":           {"Host * !db\nProxyJump gate", 3},
		"its own jump":           {"ProxyJump me@db:<port>\nUser me", 3},
		"in an include":          {"Include <dir>/included", 3},
		"a token":                {"UserKnownHostsFile ~/known/%h", 6},
		"a HostName":             {"Host *\nHostName %h.test", 6},
		"a Match":                {"Match host db\nUser dba", 6},
		"a wrapper that decides": {"", 6},
		"a quoted name":          {`Host "db"` + "\nUser dba", 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t)
			b.Write("calls", "")
			b.Write("included", "host db\nuser dba")
			b.SSHConfig(strings.Replace(c.config, "BLOCK", sshblock.Text(hosts, []string{"pinhop"}, b.Caller()), 1))
			own := map[bool]string{true: `case "$*" in *db) set -- -l dba "$@"; esac`}[name == "a wrapper that decides"]
			b.Script("<home>/bin/ssh", own+"\necho >> <dir>/calls; exec "+testbed.Program(t, "ssh")+` -F <home>/ssh_config "$@"`)
			testbed.Await(t, "the files to be old enough to trust", func() bool {
				var read stamp.Set
				read.Add(b.Path("<home>/bin/ssh"))
				return read.Fresh()
			})
			cfg, err := config.Load(b.Caller())
			testbed.Must(t, err)
			ask := func(r *Resolver, host string) (sshValues, bool) {
				values, err := (&job{Resolver: r, ctx: t.Context(), cfg: cfg}).sshConfig(host, new(sshArgs))
				values = maps.Clone(values)
				delete(values, "host")
				delete(values, "controlpath")
				return values, err == nil
			}
			shared := New()
			for _, host := range hosts {
				got, ok := ask(shared, host)
				if want, wantOK := ask(New(), host); ok != wantOK || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %v, not %v", host, got, want)
				}
			}
			if calls := len(b.Read("calls")) - len(hosts); calls != c.calls {
				t.Errorf("ssh was asked %d times, not %d", calls, c.calls)
			}
		})
	}
}

func TestOneAnswerOfSSHServesEveryPortAndUserThatItOnlyRepeats(t *testing.T) {
	t.Parallel()
	lines := []string{"-p 22 -l me", "-p 2202 -l Some.One", `-o Port=2203 -o 'User="third"'`, "-p 22 -l me"}
	for name, c := range map[string]struct {
		config, own string
		calls       int
	}{
		"nothing special":       {"User other\nIdentityFile ~/.ssh/%r-%p", "", 1},
		"no file":               {"", "-F none", 1},
		"a token for the port":  {"UserKnownHostsFile ~/known/%p", "", 3},
		"a token for the user":  {"IdentityAgent ~/%r.sock", "", 3},
		"a Match":               {"Match user third\nConnectTimeout 3", "", 4},
		"a wrapper with a port": {"", "-p 22", 3},
		"a wrapper with a user": {"", "-oUser=me", 3},
		"a wrapper with a log":  {"Host web2\nConnectTimeout 3", "-E /dev/null", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t)
			b.Write("calls", "")
			b.SSHConfig(c.config)
			b.Script("<home>/bin/ssh", "echo >> <dir>/calls; exec "+testbed.Program(t, "ssh")+" -F <home>/ssh_config "+c.own+` "$@"`)
			testbed.Await(t, "the files to be old enough to trust", func() bool {
				var read stamp.Set
				read.Add(b.Path("<home>/bin/ssh"))
				return read.Fresh()
			})
			cfg, err := config.Load(b.Caller())
			testbed.Must(t, err)
			ask := func(r *Resolver, i int) sshValues {
				args := new(sshArgs)
				testbed.Must(t, args.addLine(Var{Value: lines[i]}))
				values, err := (&job{Resolver: r, ctx: t.Context(), cfg: cfg}).sshConfig(fmt.Sprint("web", i), args)
				testbed.Must(t, err)
				values = maps.Clone(values)
				delete(values, "host")
				return values
			}
			shared := New()
			for i, line := range lines {
				if got, want := ask(shared, i), ask(New(), i); !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %v, not %v", line, got, want)
				}
			}
			if calls := len(b.Read("calls")) - len(lines); calls != c.calls {
				t.Errorf("ssh was asked %d times, not %d", calls, c.calls)
			}
		})
	}
}
