package pool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// countSSH makes the bed's ssh note each login for which it is started, with its arguments.
func (b *bed) countSSH() { b.countSSHIn(testbed.SSHClients(b.T)["system"]) }

func (b *bed) countSSHIn(folder string) {
	b.Script("<home>/bin/ssh", `case " $* " in *" -M "*) echo "$*" >> <dir>/started; esac
		exec `+folder+`/ssh -F <home>/ssh_config "$@"`)
}

func (b *bed) wantSSHs(want int) {
	b.T.Helper()
	if got := strings.Count(b.Read("started"), "\n"); got != want {
		b.T.Errorf("ssh was started %d times, not %d", got, want)
	}
}

// realm starts a Kerberos realm with the bed's user, "stranger" and the service host/db, whose
// sshd is to be started through enter.
func (b *bed) realm() (enter []string) {
	for _, name := range []string{"krb5kdc", "kadmin.local", "kinit"} {
		testbed.Program(b.T, name)
	}
	b.Write("krb5.conf", `
		[libdefaults]
		default_realm = TEST
		dns_canonicalize_hostname = false
		dns_lookup_kdc = false
		qualify_shortname = ""
		[realms]
		TEST = {
		kdc = <nowhere>:<port>
		kdc_listen = <nowhere>:<port>
		kdc_tcp_listen = <nowhere>:<port>
		database_name = <dir>/realm
		key_stash_file = <dir>/stash
		}
		[logging]
		kdc = FILE:<dir>/kdc.log
		`)
	b.Setenv("KRB5_CONFIG", "<dir>/krb5.conf")
	b.Setenv("KRB5_KDC_PROFILE", "/dev/null")
	b.Setenv("KRB5CCNAME", "FILE:<dir>/ticket")
	b.Run("sh", "-ec", `kdb5_util create -s -P test
		for name in <user> stranger host/db; do echo "addprinc -randkey $name"; echo "ktadd -k keytab $name"; done | kadmin.local -p test`).Succeeds()
	kdc := b.Command("krb5kdc", "-n")
	wait := b.Launch(kdc)
	b.T.Cleanup(func() {
		_ = kdc.Process.Kill()
		wait()
	})
	testbed.Await(b.T, "the KDC", func() bool { return strings.Contains(b.Read("kdc.log"), "commencing operation") })
	return []string{"env", "KRB5_CONFIG=" + b.Path("krb5.conf"), "KRB5_KTNAME=" + b.Path("keytab"), "KRB5RCACHETYPE=none"}
}

func TestLoginByKerberos(t *testing.T) {
	b := newBed(t)
	b.countSSH()
	db := b.Start(host{Name: "db", Key: "other", Enter: b.realm(), Config: cheap + "GSSAPIAuthentication yes\nGSSAPIStrictAcceptorCheck no"})
	b.Hosts("gate")
	b.Write("hosts.map", "<db> db")
	b.Write("pinhop.yaml", "inventory: hosts\nhosts_files: hosts.map")
	b.Write("hosts", `
		db
		keyed ansible_private_key_file=<keys>/other
		jumped ansible_ssh_args=-J<gate>
		delegating ansible_private_key_file=<keys>/other ansible_ssh_args=-oGSSAPIDelegateCredentials=yes
		[all:vars]
		ansible_host=db
		`)
	b.Script("<home>/bin/klist", "echo > <dir>/listed; exec "+testbed.Program(t, "klist"))
	if b.mustMark("keyed"); b.Read("listed") != "" {
		t.Error("a login by key looked for a ticket")
	}
	testbed.Fails(t, b.mark("db"), "there is no Kerberos ticket")
	b.Run("kinit", "-f", "-k", "-t", "keytab", "<user>").Succeeds()
	b.Reset(b.to("keyed").Route.Target)
	b.mustMark("keyed")
	b.wantSSHs(0)

	b.together(3, "true", "db", "jumped")
	b.wantSSHs(2)
	listed, err := b.runOn(b.to("delegating"), "klist")
	testbed.Must(t, err)
	testbed.Says(t, listed, "krbtgt/TEST")
	if n := strings.Count(db.Read("log"), "Accepted gssapi-with-mic"); n != 3 {
		t.Errorf("%d logins by GSSAPI", n)
	}

	b.Run("kinit", "-k", "-t", "keytab", "stranger").Succeeds()
	testbed.Fails(t, b.mark("db"), "permission denied", "gssapi-with-mic")
	b.Holds(marks{"db": "keyed, keyed"})

	b.Reset(b.to("delegating").Route.Target) // so that sshd removes the ticket that it was given
	testbed.Await(t, "the delegated ticket to go", func() bool {
		_, err := os.Stat(strings.TrimPrefix(strings.Fields(listed)[2], "FILE:"))
		return err != nil
	})
}

func TestLoginByToken(t *testing.T) {
	b := newBed(t)
	b.countSSH()
	testbed.Program(t, "softhsm2-util")
	const library = "/usr/lib/softhsm/libsofthsm2.so"
	b.Write("softhsm.conf", "directories.tokendir = <dir>/tokens")
	b.Setenv("SOFTHSM2_CONF", "<dir>/softhsm.conf")
	b.Run("sh", "-ec", `mkdir tokens; ssh-keygen -q -N '' -t ecdsa -m PKCS8 -f key
		softhsm2-util --init-token --free --label card --so-pin 11111111 --pin open-sesame
		softhsm2-util --import key --token card --label key --id 01 --pin open-sesame`).Succeeds()
	for _, name := range []string{"a", "b"} {
		b.Write(b.Start(host{Name: name, Config: cheap}).Dir+"/authorized_keys", b.Read("key.pub"))
	}
	inventory := func(settings string) {
		b.Write("hosts", "a ansible_host=<a>\nb ansible_host=<b>\n[all:vars]\n"+settings)
	}

	inventory("ansible_ssh_args=-I" + library)
	b.answers = []string{"open-sesame", "never asked for"}
	b.together(2, "true", "a", "b")
	if len(b.questions) != 1 || !strings.Contains(b.questions[0], "PIN for 'card'") {
		t.Errorf("asked %q", b.questions)
	}

	inventory("ansible_ssh_pkcs11_provider=" + library + "\nansible_password=open-barley")
	testbed.Fails(t, b.mark("a"), "permission denied", "login failed")
	testbed.Fails(t, b.mark("b"), "the one that was given is wrong") // and is not tried on the token again
	inventory("ansible_ssh_pkcs11_provider=" + library + "\nansible_password=open-sesame")
	b.mustMark("a")
	b.wantSSHs(5)
	if strings.Contains(b.Read("started"), "open-") {
		t.Errorf("a PIN is among the arguments:\n%s", b.Read("started"))
	}
}

func TestLoginBySecurityKey(t *testing.T) {
	b := newBed(t)
	b.countSSH()
	source, err := filepath.Abs("testdata/securitykey.c")
	testbed.Must(t, err)
	b.Run(testbed.Program(t, "gcc"), "-shared", "-fPIC", "-o", "key.so", source, "-l:libcrypto.so.3").Succeeds()
	b.Run("sh", "-ec", `ssh-keygen -q -w ./key.so -t ed25519-sk -N '' -f touch
		ssh-keygen -q -w ./key.so -t ed25519-sk -N sesame -a 1 -O verify-required -O no-touch-required -f pin`).Succeeds()
	b.Setenv("TOUCHED", "<dir>/touched")
	b.SSHConfig("SecurityKeyProvider ./key.so")
	b.Hosts("plain")
	db := b.Start(host{Name: "db", Config: cheap + "MaxSessions 1"})
	b.Write(db.Dir+"/authorized_keys", b.Read("touch.pub")+"no-touch-required "+b.Read("pin.pub"))
	b.Write("hosts", `
		plain ansible_host=<plain> ansible_private_key_file=touch
		touch ansible_host=<db> ansible_private_key_file=touch
		pin ansible_host=<db> ansible_private_key_file=pin
		`)
	b.mustMark("plain")
	b.wantSSHs(0)

	b.run = "a run"
	touch := b.to("touch")
	touch.Asker.Warn = func(message string) { b.Write("touched", message) }
	_, err = b.runOn(touch, "true")
	testbed.Must(t, err)
	testbed.Says(t, b.Read("touched"), "Confirm user presence")
	b.together(4, "true", "touch") // past MaxSessions, and yet without another touch
	b.wantSSHs(1)

	b.answers = []string{"barley", "sesame", "1357", "sesame", "2468"}
	testbed.Fails(t, b.mark("pin"), "signing failed")
	b.mustMark("pin")
	testbed.Says(t, fmt.Sprint(b.questions), "Enter passphrase for key", "Enter PIN")
}
