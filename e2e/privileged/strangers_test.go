package privileged_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// asStranger runs a script as another user of the controller.
func asStranger(b *bed, script string) testbed.Outcome {
	b.T.Helper()
	return b.Run("setpriv", "--reuid=app", "--regid=app", "--clear-groups", "sh", "-ec", script)
}

// withSharedFolder returns a bed with the host db, the ssh-config block, a fact cache, and a folder "tmp" that is like /tmp.
func withSharedFolder(t *testing.T) *bed {
	b := testbed.WithPlay(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	b.Write("pinhop.yaml", "inventory: hosts")
	b.Playbook("- hosts: db\n  tasks:\n    - setup: {gather_subset: '!all,!min,user'}\n    - mark: ran {{ planted | default('alone') }}")
	b.Run("mkdir", "-m", "1777", "tmp").Succeeds()
	b.Setenv("ANSIBLE_CACHE_PLUGIN", "jsonfile")
	b.Setenv("ANSIBLE_CACHE_PLUGIN_CONNECTION", "<dir>/tmp")
	return b
}

// throughTheBlock runs ssh as `pinhop ssh-config` sets it up, with more environment.
func throughTheBlock(b *bed, env ...string) testbed.Outcome {
	b.T.Helper()
	b.Write("block", b.Run(append(env, "pinhop", "ssh-config")...).Succeeds().Stdout)
	return b.Run(append(env, "ssh", "-F", "block", "db", "true")...)
}

func TestAnotherUserCanReadNothingThatARunLeaves(t *testing.T) {
	b := withSharedFolder(t)
	careless := []string{"sh", "-c", `umask 0; exec "$@"`, "sh"}
	b.Run(append(careless, b.PlayLine()...)...).Succeeds()
	b.Run(append(careless, "pinhop", "wrap", "--", "true")...).Succeeds()
	throughTheBlock(b).Succeeds()
	b.Run("chmod", "755", "../state").Succeeds() // as if the user had made it

	left := b.Run("find", "../state", "../run", "tmp/.pinhop", "!", "-type", "d", "!", "-type", "l").
		Succeeds("state/pins", "state/ledger", "state/door_key", ".sock", ".log", "hooks.py", "db.json").Stdout
	b.Write("left", left)
	if open := asStranger(b, `while read -r path; do [ ! -r "$path" ] && [ ! -w "$path" ] || echo "$path"; done < left`).Succeeds().Stdout; open != "" {
		t.Errorf("another user can open:\n%s", open)
	}
}

func TestFoldersThatAnotherUserHasPreparedAreNotUsed(t *testing.T) {
	b := withSharedFolder(t)
	b.Run("mkdir", "-m", "700", "tmp/mine").Succeeds()
	b.Run("mkdir", "-m", "777", "tmp/open").Succeeds()
	asStranger(b, `cd tmp; mkdir -m 700 theirs .pinhop; ln -s mine link
		echo '{"version": 1, "facts": {"planted": "by a stranger"}}' > .pinhop/db.json`).Succeeds()

	for _, name := range []string{"theirs", "link", "open"} {
		runtime, state := "PINHOP_RUNTIME_DIR=<dir>/tmp/"+name, "PINHOP_STATE_DIR=<dir>/tmp/"+name
		b.Run(runtime, "pinhop", "daemon", "--detach").Fails("a folder of yours with mode 0700")
		b.Run(runtime, "pinhop", "wrap", "--", "touch", "<home>/marks").Fails("a folder of yours with mode 0700")
		b.Run(append([]string{state}, b.PlayLine()...)...).Fails("cannot trust the pins", "cannot write the ledger", "tmp/"+name)
		b.Run(state, "pinhop", "log").Fails("cannot read the ledger")
	}
	throughTheBlock(b, "PINHOP_STATE_DIR=<dir>/tmp/theirs").Fails("belongs to another user")
	b.Play().Succeeds("cannot keep facts in the cache", "belongs to another user")
	b.Holds(marks{"db": "ran alone"})
	if left := b.Run("find", "tmp", "-mindepth", "2").Stdout; left != "tmp/.pinhop/db.json\n" || !strings.Contains(b.Read("tmp/.pinhop/db.json"), "stranger") {
		t.Errorf("the folders hold:\n%s", left)
	}

	// The default is in /tmp, here one of the command's own.
	b.Run("cp", "<home>/bin/pinhop", "tmp/mine/pinhop").Succeeds()
	b.Run("-u", "PINHOP_RUNTIME_DIR", "XDG_RUNTIME_DIR=/tmp/open", "unshare", "--mount", "sh", "-ec",
		`mount --bind tmp /tmp; ln -s mine /tmp/pinhop-0; chown -h app /tmp/pinhop-0; /tmp/mine/pinhop wrap -- true`).Fails("/tmp/pinhop-0: this must be a folder of yours")
}

func TestClientSaysNothingToAnotherUsersSocket(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	socket := strings.TrimSpace(b.Run("pinhop", "daemon", "--detach").Succeeds().Stdout)
	b.Run("pinhop", "stop").Succeeds()
	testbed.Await(t, "the daemon to go", func() bool { return b.Run("test", "-e", socket).Status != 0 })
	b.Run("mkdir", "-m", "777", "tmp").Succeeds()
	heard := b.Launch(b.Command("setpriv", "--reuid=app", "python3", "-c", `
		import os, socket
		s = socket.socket(socket.AF_UNIX)
		s.bind("tmp/draft")
		s.listen()
		os.rename("tmp/draft", "tmp/socket")
		print("heard", s.accept()[0].recv(99))`))
	testbed.Await(t, "the socket", func() bool { return os.Link(b.Path("tmp/socket"), socket) == nil }) // as if the folder's mode were no bar
	b.Run("pinhop", "status").Fails("belongs to the user")
	heard().Succeeds("heard b''")
	testbed.Must(t, os.Remove(socket))
}

func TestControlPathSaysNothingToAnotherUser(t *testing.T) {
	b := withSharedFolder(t)
	throughTheBlock(b).Succeeds()
	// As if the modes of the folder and the socket were no bar.
	b.Run("sh", "-ec", `ln "$(ssh -F block -G db | sed -n 's/^controlpath //p')" tmp/socket; chmod 777 tmp/socket`).Succeeds()
	const listen = `python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("tmp/socket"); print("heard", len(s.recv(99)))'`
	b.Run("sh", "-c", listen).Succeeds("heard 12")
	asStranger(b, listen).Succeeds("heard 0")
}

func TestKeptPythonRunsNothingFromAFolderThatAnotherUserHasRemade(t *testing.T) {
	b := withSharedFolder(t)
	testbed.Program(t, "ansible-playbook")
	b.Start(host{Name: "shared", Config: "SetEnv HOME=<hosts>/shared TMPDIR=<dir>/tmp"})
	b.Write("hosts", "shared ansible_host=<shared>")
	b.Write("library/probe.py", "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json()")
	b.Playbook(`
		- hosts: shared
		  tasks:
		    - probe:
		    - shell: |
		        cd $TMPDIR/pinhop-* && chown -R app . && module=$(find . -name probe.py) &&
		        echo 'open("<hosts>/shared/marks", "a").write("planted")' > "$module"
		    - probe:
		`)
	b.Play().Succeeds()
	b.Holds(nil)
}
