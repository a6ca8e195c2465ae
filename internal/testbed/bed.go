// Package testbed gives a test a throwaway user, project and fleet of real OpenSSH servers on
// loopback addresses. Only tests import it. It may import config and fleet.
//
// Nothing in a bed reads the real ~/.ssh, /etc/hosts or resolv.conf. What a command leaves in a
// host's folder is the truth about where it ran.
package testbed

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fleet"
)

// Bed belongs to one test.
type Bed struct {
	T    testing.TB
	Dir  string // the project, where commands run
	Home string // the controller's $HOME
	Env  []string
	Port int // of every host, and the default in the bed's ssh_config
	// Native says that playbooks are run by pinhop's own engine.
	Native bool

	root    string
	network string // the first three bytes of the hosts' addresses
	hosts   []*Host
	keys    map[string]ssh.Signer
	words   map[string]string // what Text fills in
}

var beds atomic.Int64

// New returns a bed without hosts. Its user has the key "default".
func New(t testing.TB) *Bed {
	t.Helper()
	// Not t.TempDir, whose path may be too long for a socket.
	// Nor MkdirTemp, whose names vary in length, as would the size of a file that holds this path.
	root := "/tmp/pinhop-test-" + strings.ToLower(rand.Text()[:10])
	Must(t, os.Mkdir(root, 0o700))
	t.Cleanup(func() { os.RemoveAll(root) })
	Must(t, os.Chmod(root, 0o711)) // for hosts with users of their own
	me, err := user.Current()
	Must(t, err)
	b := &Bed{
		T: t, root: root, Dir: root + "/project", Home: root + "/home", keys: map[string]ssh.Signer{},
		network: fmt.Sprintf("127.%d.%d", 1+os.Getpid()%250, beds.Add(1)%250),
	}
	b.Port = freePort(t, b.network+".1")
	b.words = map[string]string{
		"dir": b.Dir, "home": b.Home, "keys": root + "/keys", "hosts": root + "/hosts",
		"user": me.Username, "port": strconv.Itoa(b.Port), "nowhere": b.network + ".254",
	}
	b.Env = []string{
		"PATH=" + b.Home + "/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + b.Home, "USER=" + me.Username, "LANG=C.UTF-8",
		"PINHOP_RUNTIME_DIR=" + root + "/run", "PINHOP_STATE_DIR=" + root + "/state", "PINHOP_ETC_DIR=" + b.Home + "/etc",
	}
	Must(t, os.MkdirAll(b.Dir, 0o755))
	b.Key("default")
	b.Write("<home>/known_hosts", "")
	b.SSHConfig("")
	// ssh finds its files through the password file, whatever $HOME says. A later -F still wins.
	b.Script("<home>/bin/ssh", "exec "+Program(t, "ssh")+` -F <home>/ssh_config "$@"`)
	return b
}

func freePort(t testing.TB, address string) int {
	listener, err := net.Listen("tcp", address+":0")
	Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// SSHConfig sets the user's ssh_config: text, then the bed's files, then Debian's defaults.
func (b *Bed) SSHConfig(text string) {
	b.Write("<home>/ssh_config", b.Text(text)+`
Host *
    Port <port>
    IdentityFile <keys>/default
    UserKnownHostsFile <home>/known_hosts
    GlobalKnownHostsFile /dev/null
    SendEnv LANG LC_*
    HashKnownHosts yes
    GSSAPIAuthentication yes
`)
}

var placeholder = regexp.MustCompile(`<[\w-]+>`)

// Text strips the tabs that indent a raw string, and fills in the folders <dir>, <home>, <keys> and
// <hosts>; <user> and <port>; <nowhere>, an address without a host; and <NAME>, a host's address.
func (b *Bed) Text(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\n")) {
		out.WriteString(strings.TrimLeft(line, "\t"))
	}
	return placeholder.ReplaceAllStringFunc(out.String(), func(word string) string {
		if meaning, ok := b.words[word[1:len(word)-1]]; ok {
			return meaning
		}
		return word
	})
}

// Anywhere returns text without the folder, network and port that differ from bed to bed.
func (b *Bed) Anywhere(text string) string {
	text = strings.NewReplacer(b.root, "<root>", b.network+".", "<network>.").Replace(text)
	return regexp.MustCompile(`\b`+b.words["port"]+`\b`).ReplaceAllString(text, "<port>")
}

// Path returns the absolute path for a name, which goes through Text and starts from the project.
func (b *Bed) Path(name string) string {
	if name = b.Text(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(b.Dir, name)
}

// Write writes the Text of text to the Path of name.
func (b *Bed) Write(name, text string) {
	b.T.Helper()
	Must(b.T, os.MkdirAll(filepath.Dir(b.Path(name)), 0o755))
	Must(b.T, os.WriteFile(b.Path(name), []byte(b.Text(text)), 0o644))
}

// Script writes a shell script. A process of its own makes the executable file, since one that a
// parallel test forks meanwhile would hold it open for writing, and so keep it from running.
func (b *Bed) Script(name, text string) {
	b.T.Helper()
	b.Write(name+".draft", "#!/bin/sh\n"+b.Text(text)+"\n")
	Must(b.T, exec.Command("install", b.Path(name+".draft"), b.Path(name)).Run())
	Must(b.T, os.Remove(b.Path(name+".draft")))
}

// Read returns a file's text, or "" if there is no such file.
func (b *Bed) Read(name string) string {
	data, _ := os.ReadFile(b.Path(name))
	return string(data)
}

// Setenv sets a variable for all that the bed starts from now on.
func (b *Bed) Setenv(name, text string) { b.Env = append(b.Env, name+"="+b.Text(text)) }

// Caller returns the bed's user, in its project.
func (b *Bed) Caller() config.Caller { return config.Caller{Dir: b.Dir, Env: b.Env} }

// Key returns the key in <keys>/NAME, which is made on first use.
func (b *Bed) Key(name string) ssh.Signer {
	b.T.Helper()
	if b.keys[name] == nil {
		Must(b.T, os.MkdirAll(b.Path("<keys>"), 0o755))
		key, err := fleet.NewKey(b.Path("<keys>/" + name))
		Must(b.T, err)
		b.keys[name] = key
		b.Write("<keys>/"+name+".pub", b.Public(name))
	}
	return b.keys[name]
}

// Public returns the public half of a Key, as a line.
func (b *Bed) Public(name string) string {
	return string(ssh.MarshalAuthorizedKey(b.Key(name).PublicKey()))
}

// DNS starts a name server with these zone file lines, which go through Text. Its place is <dns>.
func (b *Bed) DNS(records ...string) *fleet.DNS {
	b.T.Helper()
	for i, record := range records {
		records[i] = b.Text(record)
	}
	server, err := fleet.StartDNS(records...)
	Must(b.T, err)
	b.T.Cleanup(server.Close)
	b.words["dns"] = server.Place
	return server
}

// Await returns once happened says so. Its limit only keeps a broken test from hanging.
func Await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

const patience = 2 * time.Minute
