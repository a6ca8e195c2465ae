package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// develop runs a command in a folder with the tests' own Go, its cache and their -race, and returns what it printed.
func develop(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("env", argv...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), fmt.Sprint("GOFLAGS=", os.Getenv("GOFLAGS"), " -race=", race), "GIT_CONFIG_GLOBAL=/dev/null")
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, said)
	}
	return strings.TrimSpace(string(said))
}

// snapshot commits the checkout as it stands to a repository of the test's, as the version v1.2.3-rc1.
func snapshot(t *testing.T) (checkout, repository, commit string) {
	testbed.Program(t, "git")
	checkout, err := filepath.Abs("..")
	testbed.Must(t, err)
	repository = t.TempDir()
	develop(t, repository, "git", "init", "--quiet", "--bare")
	return checkout, repository, develop(t, checkout, "GIT_DIR="+repository, "GIT_WORK_TREE="+checkout, "sh", "-ec",
		`git config status.showUntrackedFiles no # such as a log of this run
		git add '*/*' 'go.*' '*.md'
		git -c user.name=test -c user.email=test@example.test commit --quiet -m snapshot
		git tag v1.2.3-rc1
		git rev-parse HEAD`)
}

// asNewUser has a program be the bed's pinhop, and tries it.
func asNewUser(t *testing.T, program, commit string) *bed {
	b := testbed.WithAnsible(t, testbed.Program(t, "ansible-playbook"))
	testbed.Must(t, os.Remove(b.Path("<home>/bin/pinhop")))
	testbed.Must(t, os.Symlink(program, b.Path("<home>/bin/pinhop")))
	b.Run("pinhop", "version").Succeeds("pinhop v1.2.3-rc1 commit " + commit + " built")
	b.Run("pinhop", "version", "--json").Succeeds(`"commit": "`+commit+`"`, `"modified": false`)
	b.Run("pinhop", "demo").Succeeds()
	webAndDB(b)
	b.Playbook("- hosts: web\n  tasks:\n    - raw: echo wrapped >> ~/marks\n      delegate_to: db")
	b.Play().Succeeds()
	b.Holds(marks{"db": "wrapped"})
	return b
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	_, repository, commit := snapshot(t)
	dir := t.TempDir()
	develop(t, dir, "git", "clone", "--quiet", "file://"+repository, "clone")
	develop(t, dir+"/clone", "GOBIN="+dir, "go", "install", "-buildvcs=auto", "-ldflags=-s -w", "./cmd/pinhop")
	testbed.Must(t, os.RemoveAll(dir+"/clone"))
	asNewUser(t, dir+"/pinhop", commit)
}

func TestInstallFromTheDeb(t *testing.T) {
	t.Parallel()
	testbed.Program(t, "dpkg-deb")
	checkout, repository, commit := snapshot(t)
	dist, root := t.TempDir(), t.TempDir()
	develop(t, checkout, "GIT_DIR="+repository, "GIT_WORK_TREE="+checkout, "PINHOP_RELEASE_TRIAL=1", "scripts/release", "-o", dist, "linux/"+runtime.GOARCH)
	deb := "pinhop_1.2.3~rc1_" + runtime.GOARCH + ".deb"
	testbed.Says(t, develop(t, dist, "sha256sum", "--check", "SHA256SUMS"), deb+": OK", "pinhop_1.2.3-rc1_linux_"+runtime.GOARCH+": OK")
	testbed.Says(t, develop(t, dist, "dpkg-deb", "--field", deb), "Version: 1.2.3~rc1\n", "Architecture: "+runtime.GOARCH)
	develop(t, dist, "dpkg-deb", "--extract", deb, root)
	b := asNewUser(t, root+"/usr/bin/pinhop", commit)

	share := root + "/usr/share/"
	for shell, path := range map[string]string{
		"bash": "bash-completion/completions/pinhop", "zsh": "zsh/vendor-completions/_pinhop", "fish": "fish/vendor_completions.d/pinhop.fish",
	} {
		if b.Read(share+path) != b.Run("pinhop", "completion", shell).Succeeds().Stdout {
			t.Errorf("%s is not the completion for %s", path, shell)
		}
	}
	b.Run("zcat", share+"man/man1/pinhop.1.gz").Succeeds(".TH PINHOP 1", "Exit status")
	b.Run("zcat", share+"man/man1/pinhop-inventory-diff.1.gz").Succeeds(`\-\-exit\-code`, ".SH EXAMPLES")
	testbed.Says(t, b.Read(share+"doc/pinhop/docs/install.md"), "systemctl")
	tryUnit(t, b, root)
}

// tryUnit does what systemd would with the user unit, while a daemon that wrap has started is still there.
func tryUnit(t *testing.T, b *bed, root string) {
	unit := b.Read(root + "/usr/lib/systemd/user/pinhop.service")
	testbed.Says(t, unit, "\nRestart=on-failure\n")
	start := strings.Fields(root + regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit)[1])
	b.Run("pinhop", "run", "-i", "hosts", "db", "--", "true").Succeeds()
	b.Run(start...).Fails("already running")
	b.Run("pinhop", "stop").Succeeds()

	service := b.Command(start...)
	wait := b.Launch(service)
	var status struct {
		Daemons []struct {
			PID         int
			Connections []any
		}
	}
	running := func() bool {
		testbed.Must(t, json.Unmarshal([]byte(b.Run("pinhop", "status", "--json").Stdout), &status))
		return len(status.Daemons) > 0
	}
	testbed.Await(t, "the service", running)
	b.Run("pinhop", "run", "-i", "hosts", "db", "--", "true").Succeeds()
	if !running() || len(status.Daemons) != 1 || status.Daemons[0].PID != service.Process.Pid || len(status.Daemons[0].Connections) != 1 {
		t.Errorf("the service did not serve the command: %+v", status)
	}
	testbed.Must(t, service.Process.Signal(syscall.SIGTERM))
	wait().Succeeds()
}
