package privileged_test

import (
	"crypto/rand"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// container starts an LXC container without sshd or a network, and returns its name to LXC.
func container(b *bed, folder string) string {
	testbed.Program(b.T, "lxc-start")
	name := folder + "-" + rand.Text()[:8]
	b.Write("lxc.conf", `
		lxc.init.cmd = /bin/sleep 600
		lxc.mount.entry = `+shared(b, folder)+` /srv none bind 0 0
		lxc.net.0.type = empty
		lxc.apparmor.profile = unconfined
		lxc.autodev = 0
		lxc.console.path = none
		`)
	b.Write("/run/lxc-path/"+name+"/config", b.Read("lxc.conf"))
	b.Run("lxc-start", "--name", name).Succeeds()
	b.T.Cleanup(func() { b.Run("lxc-stop", "--kill", "--name", name).Succeeds() })
	return name
}

func TestContainerIsEnteredThroughItsPhysicalHost(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		start(b, host{Name: "metal", Key: "metal"})
		start(b, host{Name: "decoy"})
		name := container(b, "box")
		b.Write("hosts", `
			metal ansible_host=<metal> container_name=metal physical_host=metal ansible_user=deploy ansible_private_key_file=<keys>/metal
			[boxes]
			box
			as-app container_user=app
			[boxes:vars]
			ansible_host=<decoy>
			physical_host=metal
			container_name=`+name)
		b.Write("note", "it's\x00binary\r\n")
		playbook(b, `
			- hosts: metal
			  tasks:
			    - mark: {{ item }}
			      delegate_to: "{{ item }}"
			      loop: [metal, box, as-app]
			- hosts: box
			  tasks:
			    - mark: piped
			      vars: {ansible_pipelining: true}
			    - mark: become
			      become: true
			      become_user: deploy
			      vars: {ansible_pipelining: true}
			    - copy: {src: note, dest: /srv/copied}
			    - fetch: {src: /srv/copied, dest: back, flat: true}
			    - ansible.posix.synchronize: {src: note, dest: /srv/synced}
			`)
		copies := []string{"<hosts>/box/copied", "<hosts>/box/by-scp", "<hosts>/box/synced", "back"}
		b.NeedsSynchronize()
		b.Play().Succeeds()
		b.SSHConfig(b.Run("pinhop", "ssh-config", "-i", "hosts").Succeeds().Stdout)
		b.Run("ssh", "box", `echo "ssh $(whoami)" >> /srv/marks`).Succeeds()
		b.Run("scp", "-F", "<home>/ssh_config", "note", "box:/srv/by-scp").Succeeds()
		b.Holds(marks{"metal": "metal deploy", "box": "box root, as-app app, piped root, become deploy, ssh root"})
		for _, file := range copies {
			if b.Read(file) != b.Read("note") {
				t.Errorf("%s holds %q", file, b.Read(file))
			}
		}
	})
}
