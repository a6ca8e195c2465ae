package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/examples"
	"github.com/pinhop/pinhop/internal/fleet"
)

// decoy is where the demo's DNS sends every name. Nothing listens there: macOS has no loopback
// address but one, so the hosts differ by port.
const decoy = "127.0.0.99"

// stage is a throwaway project with its hosts. All of its files, the daemon's too, are under dir.
type stage struct {
	dir   string
	hosts []*fleet.Host
	dns   *fleet.DNS
}

// cast lists the hosts, and the one user that each lets in.
var cast = []struct{ name, user string }{
	{"bastion", "jump"}, {"web1", "deploy"}, {"web2", "deploy"}, {"lb1", "haproxy"}, {"lb2", "haproxy"},
}

// tempDir returns the user's temporary folder, or /tmp if that one's path would not do for the daemon's sockets.
func tempDir() string {
	const longest = 50 // macOS gives each user one of 49 bytes
	if dir := os.TempDir(); filepath.IsAbs(dir) && len(dir) <= longest {
		return dir
	}
	return "/tmp"
}

func (s *stage) build() (err error) {
	if s.dir, err = os.MkdirTemp(tempDir(), "pinhop-demo-"); err != nil {
		return err
	}
	project, _ := fs.Sub(examples.Files, "rolling-update") // it fails only for a name that no file could have
	if err := os.CopyFS(s.dir, project); err != nil {
		return err
	}
	var knownHosts strings.Builder
	for _, role := range cast {
		host, err := s.startHost(role.name, role.user)
		if err != nil {
			return err
		}
		s.hosts = append(s.hosts, host)
		fmt.Fprintln(&knownHosts, knownhosts.Line([]string{fmt.Sprintf("[%s]:%d", host.Name, host.Port), host.Place()}, host.HostKey.PublicKey()))
	}
	var records []string
	for _, name := range []string{"lb1", "lb2", "lb1.old.example"} {
		records = append(records, name+". 60 A "+decoy)
	}
	if s.dns, err = fleet.StartDNS(records...); err != nil {
		return err
	}

	bastion, web1, web2, lb1, lb2 := s.hosts[0], s.hosts[1], s.hosts[2], s.hosts[3], s.hosts[4]
	const isolated = "-F none -o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=none -o StrictHostKeyChecking=yes"
	return errors.Join(
		s.write("known_hosts", "%s", &knownHosts),
		s.write("pinhop.yaml", "inventory: [hosts]\nhosts_files: [hosts.map]\ndns: {servers: ['%s']}\n", s.dns.Place),
		s.write("hosts.map", "%s lb2\n", lb2.Address),
		s.write("hosts", `[web]
web1 ansible_host=%s ansible_port=%d
web2 ansible_host=%s ansible_port=%d
[lb]
lb1 ansible_host=%s ansible_port=%d
lb2 ansible_port=%d
[web:vars]
ansible_user=deploy
[lb:vars]
ansible_user=haproxy
[all:vars]
ansible_ssh_args=%s
ansible_ssh_common_args=-o ProxyCommand="ssh %s -i bastion.key -p %d -W %%h:%%p jump@%s"
`, web1.Address, web1.Port, web2.Address, web2.Port, lb1.Address, lb1.Port, lb2.Port, isolated, isolated, bastion.Port, bastion.Address))
}

func (s *stage) startHost(name, user string) (*fleet.Host, error) {
	home := filepath.Join(s.dir, name)
	hostKey, hostKeyErr := fleet.NewKey("")
	key, keyErr := fleet.NewKey(home + ".key")
	err := errors.Join(hostKeyErr, keyErr, os.Mkdir(home, 0o700), os.MkdirAll(filepath.Join(s.dir, "host_vars"), 0o700),
		s.write("host_vars/"+name+".yml", "ansible_private_key_file: %s.key\n", name))
	if err != nil {
		return nil, err
	}
	return fleet.Start(fleet.Spec{Name: name, Dir: home, HostKey: hostKey, Users: map[string]ssh.PublicKey{user: key.PublicKey()}}, "127.0.0.1:0")
}

func (s *stage) write(name, format string, args ...any) error {
	return os.WriteFile(filepath.Join(s.dir, name), fmt.Appendf(nil, format, args...), 0o600)
}

// caller has nothing of the user's: no agent, no configuration, and no ssh on its PATH.
func (s *stage) caller() config.Caller {
	caller := config.Caller{Dir: s.dir}
	for _, name := range []string{"HOME", "PATH", "PINHOP_RUNTIME_DIR", "PINHOP_STATE_DIR", "PINHOP_ETC_DIR"} {
		caller.Env = append(caller.Env, name+"="+filepath.Join(s.dir, "own"))
	}
	return caller
}

// strike takes down whatever build got as far as setting up.
func (s *stage) strike() error {
	for _, host := range s.hosts {
		host.Close()
	}
	if s.dns != nil {
		s.dns.Close()
	}
	return os.RemoveAll(s.dir)
}
