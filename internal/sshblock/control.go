package sshblock

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/textfile"
)

const (
	// controlTokens follow the prefix. %C alone runs the host and the port together, so that
	// `ssh -p 2222 web` would find the socket of web22.
	controlTokens = "%C%p"
	prefixSize    = 6
	// maxName has room for what `ssh -M` adds to the name before it finds the socket taken.
	maxName = prefixSize + 2*sha1.Size + len("65535") + 17
	maxPath = len(syscall.RawSockaddrUnix{}.Path) - 1
)

// controlFolder returns the folder for the ControlPaths, and whether it lies where others can write.
func controlFolder(caller config.Caller) (folder string, exposed bool) {
	// Own is the folder of pinhop's that is, or holds, the one for the sockets.
	serves := func(folder, own string) bool {
		parent, err := os.Stat(filepath.Dir(own))
		return (err != nil || parent.Mode()&0o002 == 0) && textfile.CheckFolder(own) == nil && textfile.CheckFolder(folder) == nil &&
			len(folder)+1+maxName <= maxPath && !strings.Contains(folder, "${") // which ssh would expand
	}
	if folder, err := caller.RuntimeDir(); err == nil && serves(folder, folder) {
		return folder, false
	}
	if folder = filepath.Join(caller.StateDir(), "ctl"); serves(folder, caller.StateDir()) {
		return folder, false
	}
	return fmt.Sprintf("/tmp/pinhop-%d", os.Geteuid()), true
}

// controlPrefix differs for any two configurations.
func controlPrefix(folder string, connect []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", connect))
	return filepath.Join(folder, base64.RawURLEncoding.EncodeToString(sum[:])[:prefixSize])
}

// ControlPath returns the socket that ssh looks for under a block with this prefix. A port of zero and an
// empty user are those that the block gives.
func ControlPath(prefix, name string, port int, user string) (string, error) {
	machine, err := os.Hostname()
	port = cmp.Or(port, 22)
	sum := sha1.Sum(fmt.Appendf(nil, "%s%s%d%s", machine, strings.ToLower(name), port, cmp.Or(user, User)))
	return fmt.Sprintf("%s%x%d", prefix, sum, port), err
}
