package pool_test

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
)

// A trial is a login that is put to pinhop and to the real ssh.
type trial struct {
	why     string
	options string
	refusal string // what pinhop says, if neither is to get in
}

// besideSSH makes each trial on db, with no key but those that the trial names.
func (b *bed) besideSSH(trials []trial) {
	b.T.Helper()
	b.Write("<home>/ssh_config", strings.Replace(b.Read("<home>/ssh_config"), b.Text("IdentityFile <keys>/default"), "IdentityFile none", 1))
	for _, c := range trials {
		b.Write("hosts", "db ansible_host=<db> ansible_ssh_args='"+c.options+"'")
		db := b.to("db")
		db.Pool = pool.New()
		_, err := b.runOn(db, "true")
		db.Pool.Close()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			b.T.Errorf("%s: pinhop says %v", c.why, err)
		}
		if done := b.Run("sh", "-c", "ssh "+c.options+" <db> true"); (done.Status == 0) != (c.refusal == "") {
			b.T.Errorf("%s: ssh says %q", c.why, done.Stderr)
		}
	}
}

// cheap keeps the key exchange from being most of a test's cost.
const cheap = "KexAlgorithms curve25519-sha256\n"

func (b *bed) inKeys(script string) {
	b.T.Helper()
	b.Run("sh", "-ec", "cd <keys>\n"+script).Succeeds()
}

func TestKeysAndCertificatesAreOfferedAsOpenSSHOffersThem(t *testing.T) {
	b := newBed(t)
	for _, name := range []string{"ca", "signed", "held", "good"} {
		b.Key(name)
	}
	b.inKeys(`
		ssh-keygen -q -N '' -t rsa -b 1024 -f rsa
		for key in signed held; do ssh-keygen -q -s ca -I test -n <user> $key.pub; done
		cp signed bare; cp signed.pub bare.pub; mv signed-cert.pub elsewhere; cp elsewhere signed-cert.pub
		ssh-keygen -q -s ca -I test -n <user> -V -2d:-1d bare.pub; mv bare-cert.pub expired
		cp good locked; ssh-keygen -q -p -a 1 -N sesame -f locked
		cp rsa old; ssh-keygen -q -p -m PEM -N sesame -f old`)
	db := b.Start(host{Name: "db", Config: cheap + "TrustedUserCAKeys <keys>/ca.pub"})
	b.Write(db.Dir+"/authorized_keys", b.Public("good")+b.Read("<keys>/rsa.pub"))
	b.agent("many", "k1", "k2", "k3", "k4", "k5", "k6", "held", "good")
	b.inKeys("rm held; mv held-cert.pub held-by-agent")
	b.Script("askpass", "echo sesame")
	b.Setenv("SSH_ASKPASS", "<dir>/askpass")
	b.Setenv("SSH_ASKPASS_REQUIRE", "force")
	b.answers = []string{"sesame", "sesame", "sesame"}

	const agent = "-o IdentityAgent=<dir>/many.agent "
	b.besideSSH([]trial{
		{"an encrypted key", "-i <keys>/locked", ""},
		{"one in the old format", "-i <keys>/old", ""},
		{"one in BatchMode", "-i <keys>/locked -o BatchMode=yes", "BatchMode"},
		{"a full agent", agent, "Too many authentication failures"},
		{"a key named in it", agent + "-i <keys>/good.pub", ""},
		{"a key beside it", agent + "-i <keys>/old -o IdentitiesOnly=yes", ""},
		{"a certificate named in it", agent + "-i <keys>/held-by-agent -o IdentitiesOnly=yes", ""},
		{"one whose key alone is named", agent + "-i <keys>/held.pub -o IdentitiesOnly=yes", "permission denied"},
		{"another key, and only that", agent + "-i <keys>/k1 -o IdentitiesOnly=yes", "permission denied"},
		{"a certificate beside its key", "-i <keys>/signed", ""},
		{"a CertificateFile", "-i <keys>/bare -o CertificateFile=<keys>/elsewhere", ""},
		{"a certificate named as a key", "-i <keys>/elsewhere -i <keys>/bare", ""},
		{"an expired one", "-i <keys>/bare -o CertificateFile=<keys>/expired", "tried the certificate"},
		{"certificates ruled out", "-i <keys>/signed -o PubkeyAcceptedAlgorithms=ssh-ed25519", "PubkeyAcceptedAlgorithms"},
		{"plain keys ruled out", "-i <keys>/good -o PubkeyAcceptedAlgorithms=ssh-ed25519-cert-v01@openssh.com", "PubkeyAcceptedAlgorithms"},
		{"one signature for RSA", "-i <keys>/rsa -o PubkeyAcceptedAlgorithms=rsa-sha2-256", ""},
		{"a short RSA key", "-i <keys>/rsa -o RequiredRSASize=2048", "RequiredRSASize"},
	})
}

func TestNamedKeyThatIsLockedGoesBeforeAFullAgent(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.inKeys("ssh-keygen -q -p -a 1 -N sesame -f default")
	b.agent("many", "k1", "k2", "k3", "k4", "k5", "k6")
	b.Setenv("SSH_AUTH_SOCK", "<dir>/many.agent")
	b.Write("hosts", `
		typed
		given ansible_private_key_passphrase=sesame
		wrong ansible_private_key_passphrase=barley
		[all:vars]
		ansible_host=<db>
		`)
	b.answers = []string{"sesame"}
	b.mustMark("typed", "given")
	testbed.Fails(t, b.mark("wrong"), "does not unlock it")
}

func TestTwoKeysInARow(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Config: cheap + "AuthenticationMethods publickey,publickey"})
	b.Write(db.Dir+"/authorized_keys", b.Public("one")+b.Public("two"))
	b.Key("stray")
	b.besideSSH([]trial{
		{"both", "-i <keys>/one -i <keys>/stray -i <keys>/two", ""},
		{"one", "-i <keys>/one -i <keys>/stray", "wants more"},
	})
}

func TestHostCertificatesAndRevocationsCountAsInOpenSSH(t *testing.T) {
	b := newBed(t)
	b.Key("host-db")
	b.Key("other")
	b.inKeys(`
		ssh-keygen -q -N '' -t ecdsa -f ca
		ssh-keygen -q -s ca -h -I db -z 7 -n 'db,*.corp' host-db.pub
		list() { name=$1; shift; printf '%s\n' "$@" | ssh-keygen -q -k -s ca.pub -f $name -; }
		list serial 'serial: 7'; list range 'serial: 2-900'; list bitmap 'serial: 3' 'serial: 5' 'serial: 7' 'serial: 9'
		list id 'id: db'; list key "key: $(cat host-db.pub)"; list hash "sha256: $(cat ca.pub)"
		list others 'serial: 4' 'serial: 6' 'serial: 8' 'serial: 1000-9000' 'id: web' "key: $(cat other.pub)" "sha1: $(cat default.pub)"
		head -c -3 others > cut
		echo "@cert-authority db,web,*.corp $(cat ca.pub)" > <home>/trusting
		{ cat <home>/trusting; echo "@revoked * $(cat ca.pub)"; } > <home>/recanting
		echo "alias $(cat host-db.pub)" > <home>/aliased`)
	b.Start(host{Name: "db", Config: cheap + "HostCertificate <keys>/host-db-cert.pub"})
	b.SSHConfig("StrictHostKeyChecking yes\nIdentityFile <keys>/./default\nUserKnownHostsFile <home>/trusting")

	const revoking = "-o HostKeyAlias=db -o RevokedHostKeys=<keys>/"
	b.besideSSH([]trial{
		{"a plain key under an alias", "-o HostKeyAlias=alias -o UserKnownHostsFile=<home>/aliased", ""},
		{"an alias that is a principal", "-o HostKeyAlias=db", ""},
		{"one that is none", "-o HostKeyAlias=web", "not a known host"},
		{"a revoked authority", "-o HostKeyAlias=db -o UserKnownHostsFile=<home>/recanting", "recanting:2"},
		{"its signature ruled out", "-o HostKeyAlias=db -o CASignatureAlgorithms=ssh-ed25519", "not a known host"},
		{"certificates ruled out", "-o HostKeyAlias=db -o HostKeyAlgorithms=ssh-ed25519", "not a known host"},
		{"a file of other keys", revoking + "other.pub", ""},
		{"a file with its key", revoking + "host-db.pub -o StrictHostKeyChecking=no", "revoked"},
		{"a file with its authority", revoking + "ca.pub", "revoked"},
		{"a list of others", revoking + "others", ""},
		{"by serial", revoking + "serial", "revoked"},
		{"by range", revoking + "range", "revoked"},
		{"by bitmap", revoking + "bitmap", "revoked"},
		{"by identity", revoking + "id", "revoked"},
		{"by key", revoking + "key", "revoked"},
		{"by the authority's hash", revoking + "hash", "revoked"},
		{"a damaged list", revoking + "cut", "damaged"},
		{"a missing list", revoking + "missing", "cannot read the RevokedHostKeys"},
	})

	// OpenSSH 10 takes a principal for a pattern, and 9.2 does not.
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args=-oHostKeyAlias=db.corp")
	b.mustMark("db")
}

func TestRevocationReachesAnOpenConnection(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Write("revoked", "")
	b.SSHConfig("RevokedHostKeys <dir>/revoked")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args=-J<gate>")
	b.mustMark("db")
	b.Write("revoked", b.Public("host-gate"))
	testbed.Fails(t, b.mark("db"), "jump host", "its key is revoked")
	b.Holds(marks{"db": "db"})
}

func TestAlgorithmOptionsBindAsInOpenSSH(t *testing.T) {
	b := newBed(t)
	b.inKeys("ssh-keygen -q -N '' -t rsa -b 1024 -f rsa; echo \"* $(cat rsa.pub)\" > <home>/known_hosts")
	b.Start(host{Name: "db", Config: `
		HostKey <keys>/rsa
		HostKeyAlgorithms ssh-ed25519,ssh-rsa
		Ciphers aes128-ctr,aes128-cbc,aes256-cbc
		MACs hmac-sha2-256,umac-128@openssh.com
		KexAlgorithms curve25519-sha256,diffie-hellman-group14-sha1,sntrup761x25519-sha512@openssh.com
		`})
	b.SSHConfig(cheap + "IdentityFile <keys>/./default")
	b.besideSSH([]trial{
		{"an old cipher", "-c aes128-cbc", ""},
		{"a cipher taken out", "-o Ciphers=-aes128-ctr", "cipher"},
		{"another MAC", "-m hmac-sha2-512", "MAC"},
		{"an old key exchange", "-o KexAlgorithms=diffie-hellman-group14-sha1", ""},
		{"another key exchange", "-o KexAlgorithms=ecdh-sha2-nistp256", "key exchange"},
		{"an old host key", "-o HostKeyAlgorithms=ssh-rsa", ""},
		{"a short one", "-o HostKeyAlgorithms=ssh-rsa -o RequiredRSASize=2048", "RequiredRSASize"},
		{"another host key", "-o HostKeyAlgorithms=rsa-sha2-512", "host key algorithm"},
		{"a cipher that only ssh has", "-c aes256-cbc", ""},
		{"a MAC that only ssh has", "-m hmac-sha2-512,umac-128@openssh.com", ""},
		{"a key exchange that only ssh has", "-o KexAlgorithms=sntrup761x25519-sha512@openssh.com", ""},
	})
}
