package proxy_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/vault"
	"github.com/pinhop/pinhop/proxy"
)

// markFrom leaves a project's name on db, in a client of its own with more environment.
func markFrom(t *testing.T, b *testbed.Bed, client proxy.Client, project string, env ...string) error {
	client.Caller.Dir, client.Caller.Env = b.Path(project), slices.Concat(b.Env, env)
	_, err := client.Run(t.Context(), proxy.Command{Name: "db", Line: "echo " + project + ` >> "$HOME/marks"`})
	return err
}

func TestAProjectCannotBorrowAnothersKeyOrAgent(t *testing.T) {
	b, client, _ := serve(t)
	b.Start(testbed.Host{Name: "locked", Key: "own"})
	for project, login := range map[string]string{"key": "ansible_private_key_file=<keys>/own", "agent": "", "none": ""} {
		b.Write(project+"/pinhop.yaml", "inventory: hosts")
		b.Write(project+"/hosts", "db ansible_host=<locked> "+login)
	}
	agent := b.Command(testbed.Program(t, "ssh-agent"), "-D", "-a", "<home>/agent")
	wait := b.Launch(agent)
	defer func() { _ = agent.Process.Kill(); wait() }()
	socket := b.Text("SSH_AUTH_SOCK=<home>/agent")
	testbed.Await(t, "the agent", func() bool { return b.Run(socket, "ssh-add", "<keys>/own").Status == 0 })

	testbed.Must(t, markFrom(t, b, *client, "key"))
	testbed.Must(t, markFrom(t, b, *client, "agent", socket))
	testbed.Fails(t, markFrom(t, b, *client, "none"), "permission denied")
	b.Holds(testbed.Marks{"locked": "key, agent"})
}

func TestAProjectCannotBorrowAnothersVaultPassword(t *testing.T) {
	b, client, _ := serve(t)
	b.Write("hosts", "db")
	b.Write("host_vars/db.yml", vault.Encrypt(b.Text("ansible_host: <db>"), "sesame", "default", ""))
	b.Write("password", "sesame")
	for _, project := range []string{"knows", "other"} { // with one inventory for both
		b.Write(project+"/pinhop.yaml", "inventory: ../hosts")
	}
	knows, other := *client, *client
	knows.Asker.Ask = func(context.Context, string, bool) (string, error) { return "sesame", nil }
	other.Asker.Ask = func(context.Context, string, bool) (string, error) { return "", errors.New("nobody knows it") }
	const typed = "ANSIBLE_ASK_VAULT_PASS=1"
	testbed.Must(t, markFrom(t, b, knows, "knows", typed))
	testbed.Must(t, markFrom(t, b, other, "knows", typed)) // which needs no second answer
	testbed.Fails(t, markFrom(t, b, other, "other", typed), "nobody knows it")

	testbed.Must(t, markFrom(t, b, other, "knows", "ANSIBLE_VAULT_PASSWORD_FILE=../password"))
	testbed.Fails(t, markFrom(t, b, other, "other"), "there is no password")
	b.Holds(testbed.Marks{"db": "knows, knows, knows"})
}

func TestACachedInventoryServesOnlyThoseWhoCouldHaveFetchedIt(t *testing.T) {
	b, client, _ := serve(t)
	b.Write("pinhop.yaml", "inventory: cloud.yml")
	b.Write("cloud.yml", "plugin: acme.cloud.hosts")
	b.Write("password", "sesame")
	b.Script("<home>/bin/ansible-inventory", `
		case "$TOKEN $*" in right*--vault-id*) ;; *) echo refused >&2; exit 1; esac
		echo >> <dir>/fetches
		echo '{"cloud": {"hosts": ["db"]}, "_meta": {"hostvars": {"db": {"ansible_host": "<db>"}}}}'`)
	knows := *client
	knows.Caller.VaultIDs = []string{"password"}
	for range 2 {
		testbed.Must(t, markFrom(t, b, knows, ".", "TOKEN=right"))
	}
	testbed.Fails(t, markFrom(t, b, knows, ".", "TOKEN=wrong"), "cloud.yml")
	testbed.Fails(t, markFrom(t, b, *client, ".", "TOKEN=right"), "cloud.yml")
	if b.Holds(testbed.Marks{"db": "., ."}); b.Read("fetches") != "\n" {
		t.Errorf("the hosts were fetched %d times", len(b.Read("fetches")))
	}
}

// A parked shell may have become root by its run's password.
func TestARunCannotBorrowOrEndAnothersProcess(t *testing.T) {
	_, client, _ := serve(t)
	borrow := func(run, key string) *proxy.Process {
		p, err := client.Borrow(t.Context(), proxy.Task{RunID: run, Name: "db"}, key, "cat", false)
		testbed.Must(t, err)
		t.Cleanup(func() { p.Close() })
		return p
	}
	borrow("one", "root").Park([]byte("of run one"))
	for _, other := range [][2]string{{"two", "root"}, {"on", "eroot"}, {"one", "app"}} {
		if note := borrow(other[0], other[1]).Note(); note != nil {
			t.Errorf("%q got the process %s", other, note)
		}
	}
	testbed.Must(t, client.Leave(t.Context(), "two"))
	p := borrow("one", "root")
	_, _ = io.WriteString(p, "alive") // if it failed, so does the next
	if said, _, err := p.Receive(); string(said) != "alive" || p.Note() == nil {
		t.Errorf("the run's own process has the note %q, and says %q, %v", p.Note(), said, err)
	}
	_, err := client.Run(t.Context(), proxy.Command{Ticket: "guessed", Line: "true"})
	testbed.Fails(t, err, "is over")
}
