package privileged_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

const noSpace = "o space left on device" // with or without a capital

// smallDisk mounts one at the folder "disk", and returns a function that leaves so many KiB of it free.
func smallDisk(b *bed) (leave func(kib int)) {
	b.T.Helper()
	b.Run("sh", "-ec", "mkdir disk; mount -t tmpfs -o size=1m,mode=755 tmpfs disk").Succeeds()
	b.T.Cleanup(func() { b.Run("umount", "--lazy", "disk").Succeeds() })
	return func(kib int) {
		b.T.Helper()
		b.Run("sh", "-c", fmt.Sprintf("cat /dev/zero >> disk/filler 2>/dev/null; truncate -s -%dK disk/filler", kib)).Succeeds()
	}
}

func wantFiles(b *bed, dir, want string) {
	b.T.Helper()
	if got := strings.Join(strings.Fields(b.Run("ls", "-A", dir).Stdout), " "); got != want {
		b.T.Errorf("%s holds %q, not %q", dir, got, want)
	}
}

func TestFullDiskUnderThePinsTheLedgerAndTheCaches(t *testing.T) {
	b := withSharedFolder(t)
	leave := smallDisk(b)
	b.Start(host{Name: "new", Unknown: true})
	b.Write("hosts", "db ansible_host=<db>\nnew ansible_host=<new>")
	b.SSHConfig("UserKnownHostsFile <home>/known_hosts\nHost <new>\nStrictHostKeyChecking accept-new")
	b.Write("host_vars/new.yml", "ansible_ssh_common_args: -o UserKnownHostsFile=<dir>/disk/known_hosts")
	b.Setenv("PINHOP_STATE_DIR", "<dir>/disk/state")
	b.Setenv("ANSIBLE_CACHE_PLUGIN_CONNECTION", "<dir>/disk")
	b.Write("site.yml", strings.Replace(b.Read("site.yml"), "hosts: db", "hosts: all", 1))
	b.Play("-l", "db").Succeeds()

	// With a few bytes left in each file's last page, a line is written in part.
	pad := func(name string) string {
		text := b.Read(name)
		text += strings.Repeat("\n", os.Getpagesize()-len(text)%os.Getpagesize()-20)
		testbed.Must(t, os.WriteFile(b.Path(name), []byte(text), 0o600))
		return text
	}
	pins, facts := pad("disk/state/pins"), b.Read("disk/.pinhop/db.json")
	pad("disk/known_hosts")
	b.Write("disk/state/ledger", "")
	leave(0)
	b.Play().Fails("state/pins: cannot store pins: n"+noSpace, "cannot write the ledger", "cannot keep facts in the cache: n"+noSpace, `cannot record the host key of "new"`)
	throughTheBlock(b).Fails("cannot keep the daemon's host key: n" + noSpace)
	if b.Read("disk/state/pins") != pins || b.Read("disk/.pinhop/db.json") != facts || facts == "" {
		t.Error("the pins or the facts were changed")
	}
	wantFiles(b, "disk/state", "ledger pins pins.lock")
	wantFiles(b, "disk/.pinhop", "db.json")

	leave(512)
	b.Run("pinhop", "stop").Succeeds()
	b.Play().Succeeds().Hides("WARNING")
	throughTheBlock(b).Succeeds()
	b.Holds(marks{"db": "ran alone, ran alone, ran alone", "new": "ran alone"})
	testbed.Says(t, b.Read("disk/state/pins"), `"name":"db"`, `"name":"new"`)
	b.Run("pinhop", "log").Succeeds("new").Hides("damaged")
	b.Run("ssh", "-o", "UserKnownHostsFile=disk/known_hosts", "-o", "StrictHostKeyChecking=yes", "<new>", "true").Succeeds()
}

func TestFullDiskUnderTheDaemon(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	leave := smallDisk(b)
	b.Setenv("PINHOP_RUNTIME_DIR", "<dir>/disk/run")
	defer b.Run("pinhop", "stop")
	leave(8)
	b.Run("pinhop", "wrap", "--", "true").Fails("cannot write pinhop's Ansible plugin: n"+noSpace, "PINHOP_RUNTIME_DIR")
	wantFiles(b, "disk/run", "")
	b.Run("mount", "-o", "remount,nr_inodes=3", "disk").Succeeds()
	b.Run("pinhop", "daemon", "--detach").Fails("disk/run/", noSpace)

	b.Run("mount", "-o", "remount,nr_inodes=999", "disk").Succeeds()
	leave(512)
	b.Run("pinhop", "wrap", "--", "true").Succeeds()
	b.Run("pinhop", "daemon", "--detach").Succeeds()
}

// The one disk is the host's for what is sent, and the controller's for what is fetched.
func TestFullDiskKeepsTheOldFile(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		leave := smallDisk(b)
		b.Hosts("db")
		b.Write("hosts", "db ansible_host=<db> ansible_pipelining=true")
		text := strings.Repeat("new\n", 16<<10)
		b.Write("new", text)
		b.Write("disk/file", "old")
		// Ansible fetches in another way under become, and otherwise sends to a temporary folder first.
		b.Write("action_plugins/put.py", `
			from ansible.plugins.action import ActionBase
			class ActionModule(ActionBase):
			    def run(self, tmp=None, task_vars=None):
			        self._connection.put_file("<dir>/new", "<dir>/disk/file")
			        return {}`)
		tasks := []string{
			"fetch: {src: <dir>/new, dest: disk/file, flat: true}", "template: {src: new, dest: <dir>/disk/file}", "copy: {src: new, dest: <dir>/disk/file}",
		}
		if !b.Native {
			tasks = []string{tasks[0], tasks[1], "{" + tasks[0] + ", become: true, become_user: app}", "put:", "{put: , vars: {ansible_ssh_transfer_method: piped}}"}
		}
		b.Playbook(`
			- hosts: db
			  ignore_errors: true
			  tasks:
			    - ` + strings.Join(tasks, "\n    - ") + `
			    - raw: cd <dir>/disk; echo $(ls -A; cat file) >> $HOME/marks; rm filler
			    - ` + tasks[0])
		leave(16)
		if ran := b.Play().Succeeds(fmt.Sprint("ignored=", len(tasks)), "on the controller: "); ran.Count(noSpace) < len(tasks) {
			t.Errorf("only %d failures give the reason", ran.Count(noSpace))
		}
		if b.Holds(marks{"db": "file filler old"}); b.Read("disk/file") != text {
			t.Error("the file did not come once there was room")
		}
	})
}
