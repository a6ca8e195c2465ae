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

// FirstWords is all of the kept Python that a process list shows. It is run with -c and one argument, prints that
// argument and " done", and reads Source as its first request.
const FirstWords = `import sys; sys.version_info < (3, 6) and sys.exit("pinhop needs Python 3.6 or later, not " + sys.version); ` +
	`sys.path[:] = [p for p in sys.path if p]; print(sys.argv.pop() + " done"); sys.stdout.flush(); ` +
	`t, n = sys.stdin.buffer.readline().split(); exec(sys.stdin.buffer.read(int(n))); main(t)`

// Source returns a program that makes a module of each file, and then defines main.
func Source() string {
	var text strings.Builder
	for _, name := range []string{"pinhop_library", "pinhop_module", "pinhop_fork", "pinhop_job", "pinhop_host", "pinhop_server"} {
		source, _ := python.ReadFile("python/" + name + ".py") // the names are constants, in the order of their imports
		fmt.Fprintf(&text, "m = sys.modules[%[1]q] = type(sys)(%[1]q); exec(compile(%+[2]q, %[1]q, 'exec'), vars(m))\n", name, source)
	}
	return text.String() + "main = m.main\n"
}

// ReadAtStart lists how the entries of the environment begin that Python or its loader reads only when it starts.
func ReadAtStart() []string {
	return []string{"PYTHON", "LD_", "DYLD_", "LC_", "LANG=", "PATH=", "HOME=", "OPENSSL_"}
}

// IsReadAtStart reports whether NAME=VALUE is among those of ReadAtStart.
func IsReadAtStart(entry string) bool {
	return slices.ContainsFunc(ReadAtStart(), func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}
