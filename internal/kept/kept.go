// Package kept holds the Python that stays on a host from one task to the next, for the bridge and for wrap.
// Its protocol is described in pinhop_server.py. It imports nothing of pinhop's.
package kept

import (
	"embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed python/*.py
var python embed.FS

// FirstWords is all of the kept Python that a process list shows, so it has few words that a task's pgrep could be looking for.
// It is run with -c and one argument, prints that argument and " done", and reads Source as its first request.
const FirstWords = `import sys;i=getattr(sys.stdin,"buffer",sys.stdin);print(sys.argv.pop()+" done");sys.stdout.flush();` +
	`t,n=i.readline().split();exec(i.read(int(n)))`

// Source returns a program that makes a module of each file, and serves. Any Python can parse it.
func Source() string {
	var text strings.Builder
	text.WriteString(`sys.version_info < (3, 6) and sys.exit("pinhop needs Python 3.6 or later, not " + sys.version)` + "\n")
	text.WriteString("sys.path[:] = [p for p in sys.path if p]\n")
	for _, name := range []string{"pinhop_library", "pinhop_module", "pinhop_fork", "pinhop_job", "pinhop_host", "pinhop_server"} {
		source, _ := python.ReadFile("python/" + name + ".py") // the names are constants, in the order of their imports
		fmt.Fprintf(&text, "m = sys.modules[%[1]q] = type(sys)(%[1]q); exec(compile(%+[2]q, %[1]q, 'exec'), vars(m))\n", name, source)
	}
	return text.String() + "m.main(t)\n"
}

// ReadAtStart lists how the entries of the environment begin that Python, its loader or a version manager's shim reads only at the start.
func ReadAtStart() []string {
	return strings.Fields("PYTHON LD_ DYLD_ GLIBC_TUNABLES= LC_ LANG= LOCPATH= PATH= HOME= OPENSSL_ PYENV_ ASDF_ MISE_ CONDA_PREFIX= VIRTUAL_ENV=")
}

// IsReadAtStart reports whether NAME=VALUE is among those of ReadAtStart.
func IsReadAtStart(entry string) bool {
	return slices.ContainsFunc(ReadAtStart(), func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}
