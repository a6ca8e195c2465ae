package testbed

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fleet"
)

// ExampleProject stands in for config.Self in the examples of the public packages. Its caller is in a throwaway project whose
// inventory has one running host, db, with the user deploy. Commands there find that name in $HOST.
func ExampleProject() (caller config.Caller, remove func()) {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("/tmp", "pinhop-example-")
	must(err)
	hostKey, err := fleet.NewKey("")
	must(err)
	key, err := fleet.NewKey(filepath.Join(dir, "key"))
	must(err)
	db, err := fleet.Start(fleet.Spec{Name: "db", Dir: dir, HostKey: hostKey, Users: map[string]ssh.PublicKey{"deploy": key.PublicKey()}}, "127.0.0.1:0")
	must(err)

	for name, text := range map[string]string{
		"pinhop.yaml": "inventory: [hosts]\nhosts_files: [hosts.map]\ndomains: [corp.example]\n",
		"hosts.map":   db.Address + " db\n",
		"hosts":       fmt.Sprintf("db ansible_port=%d ansible_user=deploy ansible_private_key_file=key\n", db.Port),
		"ansible.cfg": "[ssh_connection]\nssh_args = -F none -o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=none -o StrictHostKeyChecking=accept-new\n",
	} {
		must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	caller.Dir = dir
	for _, name := range []string{"HOME", "PATH", "PINHOP_RUNTIME_DIR", "PINHOP_STATE_DIR", "PINHOP_ETC_DIR"} {
		caller.Env = append(caller.Env, name+"="+filepath.Join(dir, "own"))
	}
	return caller, func() {
		db.Close()
		os.RemoveAll(dir)
	}
}
