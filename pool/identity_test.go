package pool_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestOnlyEqualIdentitiesShareAConnection(t *testing.T) {
	const agent = "ansible_ssh_args='-o IdentityAgent=<dir>/other.agent' "
	for name, c := range map[string]struct {
		first, second string
		logins        int
	}{
		"two names":               {"", "", 1},
		"one key in two files":    {"ansible_private_key_file=<keys>/default", "ansible_private_key_file=copy", 1},
		"options without effect":  {"", "ansible_ssh_args='-C -o ControlPath=/x' ansible_timeout=20", 1},
		"one more key":            {"", "ansible_private_key_file=<keys>/other", 2},
		"a password":              {"ansible_password=a", "ansible_password=b", 2},
		"an agent":                {"", agent, 2},
		"two keys of one agent":   {agent + "ansible_private_key_file=<keys>/other.pub", agent + "ansible_private_key_file=<keys>/third.pub", 2},
		"agent forwarding":        {agent, agent + "ansible_ssh_extra_args=-A", 2},
		"the host key policy":     {"", "ansible_host_key_checking=false", 2},
		"the known_hosts file":    {"", "ansible_ssh_args='-o UserKnownHostsFile=known'", 2},
		"the name in known_hosts": {"", "ansible_ssh_args='-o HostKeyAlias=[db]:<port>'", 2},
		"a jump":                  {"", "ansible_ssh_args='-J <east>'", 2},
		"the same jump":           {"ansible_ssh_args='-J <east>'", `ansible_ssh_args='-o ProxyCommand="ssh -W %h:%p <east>"'`, 1},
		"two jumps":               {"ansible_ssh_args='-J <east>'", "ansible_ssh_args='-J <west>'", 2},
		"two keys at the jump":    {"ansible_ssh_args='-J <east>'", `ansible_ssh_args='-o ProxyCommand="ssh -i <keys>/other -W %h:%p <east>"'`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Hosts("db", "east", "west")
			b.agent("other", "other", "third")
			b.Run("cp", "<keys>/default", "copy").Succeeds()
			b.Write("known", b.Read("<home>/known_hosts"))
			b.Write("hosts", "first "+c.first+"\nsecond "+c.second+"\n[all:vars]\nansible_host=<db>")
			b.mustMark("first", "second", "first", "second")
			b.wantLogins("db", c.logins)
		})
	}
}

func TestProxyCommandsEnvironmentIsPartOfTheIdentity(t *testing.T) {
	b := newBed(t)
	b.Hosts("staging", "production")
	b.relay(`"$PROFILE"`)
	b.Write("hosts", "db ansible_host_key_checking=no ansible_ssh_args='-o ProxyCommand=./relay'")
	for _, env := range [][2]string{{"PROFILE", "<staging>"}, {"OLDPWD", "/elsewhere"}, {"PROFILE", "<production>"}} {
		b.Setenv(env[0], env[1])
		b.mustMark("db")
	}
	b.Holds(marks{"staging": "db, db", "production": "db"})
	b.wantLogins("staging", 1)
}

func TestReplacedKeyFileGetsNothingFromTheOldKeysSession(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Key: "good"})
	b.Key("bad")
	b.Write("hosts", "db ansible_host=<db> ansible_private_key_file=key")
	b.Run("cp", "<keys>/good", "key").Succeeds()
	b.mustMark("db")
	b.Run("cp", "<keys>/bad", "key").Succeeds()
	testbed.Fails(t, b.mark("db"), "permission denied")
	b.Holds(marks{"db": "db"})
}
