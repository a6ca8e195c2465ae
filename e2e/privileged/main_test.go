// Package privileged_test holds the end-to-end tests that need root: for users, passwords, become,
// separate networks and containers. They run in namespaces of their own, with a copy of /etc and no
// route out, and all that they start ends with them.
package privileged_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

type (
	bed   = testbed.Bed
	host  = testbed.Host
	marks = testbed.Marks
)

// password is every user's. "deploy" may use sudo without it, "admin" only with it, and "strict" only with it and a terminal.
const password = `it's a "pass" word`

// furnish runs as the first process in the namespaces, and then starts the tests.
const furnish = `
	mount -t tmpfs -o mode=755 tmpfs /run
	for folder in /srv /sys/fs/cgroup; do mount -t tmpfs tmpfs $folder; done
	cp -a /etc /run/etc
	mount --bind /run/etc /etc
	ip link set lo up
	mkdir -p /run/home/root /etc/sudoers.d /etc/lxc
	echo "lxc.lxcpath = /run/lxc-path" > /etc/lxc/lxc.conf
	sed -i '/^root:/s#:/root:#:/run/home/root:#' /etc/passwd
	usermod --password "*" root
	for user in deploy admin strict app; do
		useradd --no-log-init --create-home --base-dir /run/home --shell /bin/sh $user
		printf '%s:%s\n' $user "$PINHOP_TEST_PASSWORD" | chpasswd --crypt-method SHA512
	done
	printf 'Defaults !fqdn, !lecture, timestamp_timeout=0\n%%deploy ALL=(ALL) NOPASSWD:ALL\nadmin,strict ALL=(ALL) ALL\nDefaults:strict requiretty\n' > /etc/sudoers.d/test
	"$@"
	exit $?`

var unshare = strings.Fields("unshare --net --mount --pid --fork --mount-proc --kill-child")

func TestMain(m *testing.M) {
	if os.Getenv("PINHOP_TEST_PASSWORD") != "" {
		os.Exit(testbed.Main(m))
	}
	if said, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		fmt.Printf("These tests were not run, since they need root and namespaces: %v\n%s", err, said)
		if os.Getenv("PINHOP_TEST_PRIVILEGED") != "" {
			os.Exit(1)
		}
		return
	}
	cmd := exec.Command(unshare[0], append(append(unshare[1:], "sh", "-ec", furnish, "sh"), os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "PINHOP_TEST_PASSWORD="+password), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// start starts a host whose folder is /srv to every user on it.
func start(b *bed, spec host) *host {
	b.T.Helper()
	spec.Enter = append(spec.Enter, "unshare", "--mount", "sh", "-ec", `mount --bind "$0" /srv; exec "$@"`, shared(b, spec.Name))
	b.Setenv("ANSIBLE_REMOTE_TMP", "~/.ansible/tmp")
	return b.Start(spec)
}

// shared makes a host's folder, and its marks, open to all.
func shared(b *bed, name string) string {
	dir := b.Path("<hosts>/" + name)
	b.Write(dir+"/marks", "")
	testbed.Must(b.T, os.Chmod(dir, 0o777))
	testbed.Must(b.T, os.Chmod(dir+"/marks", 0o666))
	return dir
}

// playbook is Playbook with marks that also say who left them.
func playbook(b *bed, text string) {
	b.Playbook(text)
	b.Write("site.yml", strings.ReplaceAll(b.Read("site.yml"), `" >> "$HOME/marks"`, ` $(whoami)" >> /srv/marks`))
}
