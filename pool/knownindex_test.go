package pool

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pinhop/pinhop/internal/testbed"
)

func someKey(t *testing.T) string {
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	testbed.Must(t, err)
	return " " + string(ssh.MarshalAuthorizedKey(key))
}

func TestKnownHostsFileIsFollowedThroughEachEdit(t *testing.T) {
	t.Parallel()
	p, key := New(), someKey(t)
	defer p.Close()
	plain, hashed, pattern, other := "x,db,DB"+key, knownhosts.HashHostname("db")+key, "d?"+key, "web"+key
	var files []*knownHostsFile
	edits := []struct{ text, lines string }{
		{"", "[]"}, {hashed, "[1]"}, {hashed + plain + other + pattern, "[1 2 4]"}, {hashed + plain, "[1 2]"}, {hashed + plain + "!db,*" + key, "[1 2]"},
		{other + hashed, "[2]"}, {other + hashed + "d", "[2]"}, {other + hashed + "db" + key, "[2 3]"}, {other + hashed + "db ssh-", "[2]"}, {"", "[]"},
	}
	for i, edit := range edits {
		files = append(files, p.parseKnownHosts([]byte(edit.text), "known_hosts"))
		for before, file := range files { // which stay as they were read
			var lines []int
			for _, entry := range matching([]*knownHostsFile{file}, "db") {
				lines = append(lines, entry.pos.Line)
			}
			if got := fmt.Sprint(lines); got != edits[before].lines {
				t.Errorf("after edit %d, version %d has db on the lines %s, not %s", i, before, got, edits[before].lines)
			}
		}
	}
}

func TestAddingToKnownHostsCostsNothingForTheLinesThatItHad(t *testing.T) {
	p, key := New(), someKey(t)
	defer p.Close()
	data := []byte(strings.Repeat("web"+key+knownhosts.HashHostname("lb")+key, 1000))
	allocations := testing.AllocsPerRun(5, func() { // after a first run, which is not counted
		data = append(data, "db"+key...)
		if len(matching([]*knownHostsFile{p.parseKnownHosts(data, "known_hosts")}, "db")) == 0 {
			t.Error("db is unknown")
		}
	})
	if allocations > 100 {
		t.Errorf("one more line took %v allocations", allocations)
	}
}
