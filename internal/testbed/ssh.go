package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// SSHClients returns, by name, the folder of each OpenSSH client: the installed one, and each that
// $PINHOP_TEST_SSH lists as NAME=FOLDER, with colons between.
func SSHClients(t testing.TB) map[string]string {
	t.Helper()
	all := map[string]string{"system": filepath.Dir(Program(t, "ssh"))}
	for entry := range strings.SplitSeq(os.Getenv("PINHOP_TEST_SSH"), ":") {
		if name, folder, found := strings.Cut(entry, "="); found {
			all[name] = folder
		}
	}
	return all
}

// UseSSH makes ssh, scp and sftp those of a folder, and gives ssh some flags before any others.
func (b *Bed) UseSSH(folder, flags string) {
	b.T.Helper()
	b.Script("<home>/bin/ssh", "exec "+folder+"/ssh -F <home>/ssh_config "+flags+` "$@"`)
	for _, name := range []string{"scp", "sftp"} {
		b.Script("<home>/bin/"+name, "exec "+folder+"/"+name+` -S <home>/bin/ssh "$@"`)
	}
}

// AgentWith starts an ssh-agent that holds one Key, on the socket <home>/NAME.agent.
func (b *Bed) AgentWith(key string) (socket string) {
	b.T.Helper()
	b.Key(key)
	socket = b.Path("<home>/" + key + ".agent")
	agent := b.Command(Program(b.T, "ssh-agent"), "-D", "-a", socket)
	Must(b.T, agent.Start())
	b.T.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	Await(b.T, "the agent", func() bool {
		return b.Command("SSH_AUTH_SOCK="+socket, "ssh-add", "<keys>/"+key).Run() == nil
	})
	return socket
}
