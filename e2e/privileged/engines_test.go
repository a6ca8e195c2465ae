package privileged_test

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// podman starts a container that has nothing but BusyBox.
func podman(b *bed, name string) {
	testbed.Program(b.T, "podman")
	b.Write("/etc/containers/containers.conf", `
		[containers]
		default_ulimits = []
		[engine]
		runtime = "`+testbed.Program(b.T, "crun")+`"
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		lock_type = "file"
		tmp_dir = "<dir>/podman/tmp"
		`)
	b.Write("/etc/containers/storage.conf", `
		[storage]
		driver = "vfs"
		runroot = "<dir>/podman/run"
		graphroot = "<dir>/podman/graph"
		`)
	b.Write("image/etc/passwd", "root:x:0:0::/:/bin/sh\napp:x:1234:1234::/:/bin/sh\n")
	b.Run("sh", "-ec", `cp --parents $0 $(ldd $0 | grep -o '/[^ ]*') image; mkdir -p image/bin; install -d -m 1777 image/tmp
		chroot image $0 --install -s /bin`, testbed.Program(b.T, "busybox")).Succeeds()
	b.Run("podman", "run", "--detach", "--name", name, "--network=none", "--cgroups=disabled",
		"--volume", shared(b, name)+":/srv", "--rootfs", "<dir>/image", "sleep", "600").Succeeds()
	b.T.Cleanup(func() { b.Run("podman", "rm", "--force", "--time", "0", name).Succeeds() })
}

// Docker's part is played by podman, which takes the same command line.
func TestPodmanAndDockerContainersAreEntered(t *testing.T) {
	b := testbed.WithPlay(t)
	testbed.Program(t, "sudo")
	podman(b, "box")
	b.Script("bin/docker", `echo "$@" >> <dir>/docker.log; exec podman "$@"`)
	b.Start(host{Name: "metal", Config: "SetEnv PATH=<dir>/bin:/usr/bin:/bin HOME=<hosts>/metal"})
	b.Write("hosts", `
		metal ansible_host=<metal>
		unprivileged ansible_host=<metal> ansible_user=deploy
		[boxes]
		by-sudo container_tech=podman physical_host=unprivileged pinhop_container_sudo=true
		box container_tech=podman
		as-app container_tech=docker container_user=app
		gone container_tech=podman container_name=gone
		[boxes:vars]
		physical_host=metal
		container_name=box
		`)
	b.Write("note", "it's\x00binary\r\n\x10\x11 after the keys that detach")
	playbook(b, `
		- hosts: box, as-app, by-sudo
		  tasks:
		    - mark: {{ inventory_hostname }}
		- hosts: box
		  tasks:
		    - copy: {src: note, dest: /srv/copied}
		    - fetch: {src: /srv/copied, dest: back, flat: true}
		`)
	b.Play().Succeeds()
	for _, file := range []string{"<hosts>/box/copied", "back"} {
		if b.Read(file) != b.Read("note") {
			t.Errorf("%s holds %q", file, b.Read(file))
		}
	}
	if log := b.Read("docker.log"); !strings.HasPrefix(log, "exec --interactive --user app box /bin/sh -c") {
		t.Errorf("docker was run with %q", log)
	}

	b.SSHConfig(b.Run("pinhop", "ssh-config", "-i", "hosts").Succeeds().Stdout)
	b.Run("ssh", "-tt", "box", "tty").Succeeds("/dev/pts/")
	if done := b.Run("sh", "-c", `ssh box 'cat > /srv/piped; exit 7' < note`); done.Status != 7 || b.Read("<hosts>/box/piped") != b.Read("note") {
		t.Errorf("the status is %d, and the file holds %q", done.Status, b.Read("<hosts>/box/piped"))
	}
	b.Run("ssh", "gone", `echo gone >> "$HOME/marks"`).Fails("no such container")
	b.Holds(marks{"box": "box root, as-app app, by-sudo root"})
}
