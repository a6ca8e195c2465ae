package e2e_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// spacedHome gives a bed a $HOME with a space in it, and returns the path of its ssh config.
func spacedHome(b *bed) (config string) {
	b.Write("<home>/my home/.profile", "")
	b.Setenv("HOME", "<home>/my home")
	return b.Path("<home>/my home/.ssh/config")
}

func wantFile(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	testbed.Must(t, err)
	if got, _ := os.ReadFile(path); string(got) != text || info.Mode() != mode {
		t.Errorf("%s has the mode %v and %q, not %v and %q", path, info.Mode(), got, mode, text)
	}
}

const includeLine = "Include pinhop.d/*.conf"

func TestInstallChangesSSHForListedHostsAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after string }{
		"settings at the top":    {"User me\nInclude mine\n\nHost *\n  Port 2200\n", includeLine + "\nUser me\nInclude mine\n\nHost *\n  Port 2200\n"},
		"CRLF, and no last line": {"# mine\r\nHost other db\r\n  User me", includeLine + "\r\n# mine\r\nHost other db\r\n  User me"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbed.WithPinhop(t)
			config := spacedHome(b)
			b.Write("hosts", "db")
			b.Write(filepath.Dir(config)+"/mine", "Host other\n  HostName other.example\n")
			b.Write("dotfiles/config", c.before)
			testbed.Must(t, os.Chmod(b.Path("dotfiles/config"), 0o640))
			testbed.Must(t, os.Symlink(b.Path("dotfiles/config"), config))
			settings := func(folder, host string) testbed.Outcome {
				return b.Run(folder+"/ssh", "-F", config, "-G", host).Succeeds()
			}
			before := map[string]string{}
			for _, folder := range testbed.SSHClients(t) {
				before[folder] = settings(folder, "other").Succeeds("user me").Stdout
			}

			b.Run("pinhop", "ssh-config", "-i", "hosts", "--install").Succeeds("now begins")
			b.Run("pinhop", "ssh-config", "-i", "hosts", "--install").Succeeds("already has", "already begins")
			wantFile(t, b.Path("dotfiles/config"), c.after, 0o640)
			for folder, want := range before {
				settings(folder, "db").Succeeds("connect --pinned", "user pinhop-inventory", "port 22 ")
				if settings(folder, "other").Stdout != want {
					t.Errorf("the ssh of %s has other settings for a host that is not listed", folder)
				}
			}

			b.Run("pinhop", "ssh-config", "--uninstall").Succeeds("removed")
			b.Run("pinhop", "ssh-config", "--uninstall").Succeeds("no block")
			wantFile(t, b.Path("dotfiles/config"), c.before, 0o640)
			wantFile(t, filepath.Dir(config)+"/pinhop-config-1.bak", c.before, 0o640)
			if left, _ := os.ReadDir(filepath.Dir(config)); len(left) != 3 || left[0].Type() != fs.ModeSymlink {
				t.Errorf("~/.ssh holds %v", left)
			}
		})
	}
}

func TestSeveralProjectsShareOneIncludeLine(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	config := spacedHome(b)
	b.Hosts("db", "web", "decoy")
	b.Write("first/hosts", "db ansible_host=<db>")
	b.Write("second/hosts", "web ansible_host=<web>\nDB ansible_host=<decoy>")
	b.Run("pinhop", "ssh-config", "-i", "first/hosts", "--install").Succeeds()
	b.Run("pinhop", "ssh-config", "-i", "second/hosts", "--install").Succeeds("left out", "first/hosts: DB")
	wantFile(t, config, includeLine+"\n", 0o600)
	if info, err := os.Stat(filepath.Dir(config)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("~/.ssh is %v: %v", info, err)
	}
	for _, name := range []string{"db", "web"} {
		b.Run("ssh", "-F", config, name, "echo "+name+" >> ~/marks").Succeeds()
	}
	b.Holds(marks{"db": "db", "web": "web"})

	// A line that has come to stand under a Host goes back to the top.
	b.Write(config, "Host mine\n"+includeLine+"\n")
	b.Run("pinhop", "ssh-config", "-i", "first/hosts", "--install").Succeeds()
	wantFile(t, config, includeLine+"\nHost mine\n", 0o600)

	b.Run("pinhop", "ssh-config", "-i", "first/hosts", "--uninstall").Succeeds("still installed", "second/hosts")
	b.Run("ssh", "-F", config, "-G", "db").Succeeds().Hides("pinhop")
	b.Run("ssh", "-F", config, "-G", "web").Succeeds("connect --pinned")
	testbed.Must(t, os.RemoveAll(b.Path("second")))
	b.Run("pinhop", "ssh-config", "--uninstall", "--all").Succeeds()
	wantFile(t, config, "Host mine\n", 0o600)

	testbed.Must(t, os.Remove(config))
	testbed.Must(t, os.Symlink("missing", config))
	b.Run("pinhop", "ssh-config", "-i", "first/hosts", "--install").Fails("a link to a file that is missing", "hint: put `"+includeLine)
}
