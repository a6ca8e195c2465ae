package resolver

import (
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
