package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Toolset is a POSIX shell, and the PATH of the programs that go with it.
type Toolset struct{ Shell, Path string }

// Toolsets returns, by name, dash and bash with the machine's programs, and BusyBox with only its own.
func Toolsets(t testing.TB) map[string]Toolset {
	t.Helper()
	applets, bash := t.TempDir(), filepath.Join(t.TempDir(), "sh")
	Must(t, exec.Command(Program(t, "busybox"), "--install", "-s", applets).Run())
	Must(t, os.Symlink(Program(t, "bash"), bash))
	const system = "/usr/sbin:/usr/bin:/sbin:/bin"
	return map[string]Toolset{"dash": {Program(t, "dash"), system}, "bash": {bash, system}, "busybox": {applets + "/sh", applets}}
}
