package pool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
)

const unchecked = "\n[all:vars]\nansible_ssh_args=-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"

// pinnedPair returns a bed in which web and db, found through hosts.map, have shown their keys.
func pinnedPair(t *testing.T) *bed {
	b := newBed(t)
	b.Hosts("web", "db")
	b.Write("pinhop.yaml", "inventory: hosts\nhosts_files: hosts.map")
	b.Write("hosts.map", "<web> web\n<db> db")
	b.Write("hosts", "web\ndb"+unchecked)
	b.mustMark("web", "db")
	return b
}

func TestSwappedKeyIsRefusedUntilItIsForgotten(t *testing.T) {
	b := pinnedPair(t)
	b.Write("hosts.map", "<web> web db")
	testbed.Fails(t, b.mark("db"), `swapped-key: "db"`, `the key of "web"`, "`pinhop forget db`")
	b.wantLogins("web", 1)
	b.mustMark("web")

	_, err := pool.Forget(b.config(), "bd")
	testbed.Fails(t, err, "has no pin")
	routes, err := pool.Forget(b.config(), "db")
	testbed.Must(t, err)
	testbed.Says(t, fmt.Sprint(routes), b.Text("db:<port>"))
	b.mustMark("db")
	b.Holds(marks{"web": "web, web, db", "db": "db"})
}

func TestSwappedKeyIsRefusedOnAnOpenConnectionAndAtAJump(t *testing.T) {
	b := pinnedPair(t)
	b.Hosts("inner")
	b.Write("hosts", "web\ndb\ninner ansible_host=<inner> ansible_ssh_common_args='-J db'"+unchecked+" -o HostKeyAlias=one")
	b.mustMark("web")
	b.Write("hosts.map", "<web> web db") // now both have one identity
	testbed.Fails(t, b.mark("db"), "swapped-key")
	testbed.Fails(t, b.mark("inner"), `jump host "db"`, "swapped-key")
	b.Holds(marks{"web": "web, web", "db": "db"})
}

func TestPinsOutliveThePoolAndAMoveOfTheProject(t *testing.T) {
	b := pinnedPair(t)
	b.Close()
	b.Pool = pool.New()
	t.Cleanup(b.Close)
	b.Write("hosts.map", "<web> db")
	testbed.Must(t, os.Rename(b.Dir, b.Dir+"-moved"))
	b.Dir += "-moved"
	testbed.Fails(t, b.mark("db"), "swapped-key")
}

func TestAProjectsPinsServeEveryCheckout(t *testing.T) {
	b := newBed(t)
	b.Hosts("web", "db")
	const settings = "hosts_files: hosts.map\npins: fleet.pins\ninventory: "
	b.Write("pinhop.yaml", settings+"hosts")
	b.Write("hosts.map", "<web> web\n<db> db")
	b.Write("hosts", "web\ndb"+unchecked)
	b.mustMark("web", "db")
	testbed.Says(t, fmt.Sprint(b.warnings), "fleet.pins has new pins")
	written, _ := filepath.Glob(b.Path("*pins*")) // the pattern is sound
	if text := b.Read("fleet.pins"); len(written) != 1 || strings.Contains(text, b.Dir) || b.Read(b.Caller().PinsFile()) != "" {
		t.Errorf("the pins should be in one file, without paths: %v\n%s", written, text)
	}

	testbed.Must(t, os.CopyFS(b.Dir+"-clone", os.DirFS(b.Dir)))
	b.Dir += "-clone"
	testbed.Must(t, os.Chmod(b.Dir, 0o777))
	b.Write("hosts.map", "<web> web db")
	testbed.Fails(t, b.mark("db"), "swapped-key")

	b.Write("<home>/generated", b.Read("hosts"))
	b.Write("pinhop.yaml", settings+"<home>/generated")
	testbed.Fails(t, b.mark("db"), "swapped-key")

	b.Write("staging", b.Read("hosts"))
	b.Write("pinhop.yaml", settings+"[hosts, staging]")
	testbed.Fails(t, b.mark("db"), "swapped-key")
	before := b.Read("fleet.pins")
	if b.mustMark("web"); b.Read("fleet.pins") != before {
		t.Error("a key that was known has been pinned again")
	}

	b.Write("pinhop.yaml", settings+"hosts")
	_, err := pool.Forget(b.config(), "db")
	testbed.Must(t, err)
	b.mustMark("db")
	b.Holds(marks{"web": "web, web, db", "db": "db"})
}

func TestWhatIsNoSwap(t *testing.T) {
	for name, c := range map[string]struct {
		change func(b *bed)
		lands  string
	}{
		"the route was edited": {func(b *bed) { b.Write("hosts", "web\ndb ansible_host=<web>"+unchecked) }, "web"},
		"another inventory": {func(b *bed) {
			b.Write("staging", b.Read("hosts"))
			b.Write("pinhop.yaml", "inventory: staging\nhosts_files: hosts.map")
			b.Write("hosts.map", "<web> db")
		}, "web"},
		"allowed": {func(b *bed) {
			b.Write("hosts", "web\ndb pinhop_allow=swapped-key"+unchecked)
			b.Write("hosts.map", "<web> db")
		}, "web"},
		"a rebuilt machine": {func(b *bed) {
			b.Host("db").PowerOff()
			b.Start(host{Name: "rebuilt", Address: b.Host("db").Address})
		}, "rebuilt"},
	} {
		t.Run(name, func(t *testing.T) {
			b := pinnedPair(t)
			c.change(b)
			b.mustMark("db")
			if got := b.Host(c.lands).Read("marks"); !strings.HasSuffix(got, "db\n") {
				t.Errorf("%s holds %q", c.lands, got)
			}
			if warned := strings.Contains(fmt.Sprint(b.warnings), "swapped-key"); warned != (name == "allowed") {
				t.Errorf("the warnings are %q", b.warnings)
			}
		})
	}
}

func TestAliasesOfARebuiltMachineAreNoSwap(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>\npg ansible_host=<db>"+unchecked)
	b.mustMark("db", "pg")
	b.Host("db").PowerOff()
	b.Start(host{Name: "rebuilt", Address: b.Host("db").Address})
	b.mustMark("db", "pg")
	b.Holds(marks{"db": "db, pg", "rebuilt": "db, pg"})
}

// The text here is the stored format. Later versions must go on reading it.
func TestPinsFileVersion1(t *testing.T) {
	b := newBed(t)
	b.Hosts("web")
	b.Write("hosts", "db ansible_host=<web>")
	pin := `{"inventory":"hosts","path":"/old/hosts","name":%q,"route":"<web>:<port>","type":"ssh-ed25519","key":%q,"peer":"<web>","time":"2026-01-02T03:04:05Z"}` + "\n"
	header := `{"format":"pinhop-pins","version":1}` + "\n"
	pins := fmt.Sprintf(pin, "db", "SHA256:another") + fmt.Sprintf(pin, "web", ssh.FingerprintSHA256(b.Key("host-web").PublicKey()))

	for text, says := range map[string]string{
		header + pins:                        `pinned to "web" at <web>:<port> on 2026-01-02`,
		header + pins + `{"inventory":"cut`:  "swapped-key",
		header + "\x00\x00\n" + pins:         "pins:2: the pins file is damaged",
		strings.Replace(header, "1", "2", 1): "upgrade pinhop",
	} {
		b.Write(b.Caller().PinsFile(), text)
		testbed.Fails(t, b.mark("db"), b.Text(says))
		if b.Read(b.Caller().PinsFile()) != b.Text(text) {
			t.Error("the file was changed")
		}
	}
	b.Holds(nil)
}
