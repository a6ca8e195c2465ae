// Package program runs the programs that a project names, such as inventory scripts, as the caller
// would have. It may import config, sshblock, textfile and fault.
package program

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/textfile"
)

const patience = 10 * time.Minute

// Is reports whether a file is a program. Its mode is not enough: on some file systems every file is executable.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 4)
	n, _ := file.Read(start) // an empty file is no program
	return slices.ContainsFunc([]string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, func(magic string) bool {
		return bytes.HasPrefix(start[:n], []byte(magic))
	})
}

// Find returns the path of a program on the caller's PATH, or "".
func Find(caller config.Caller, name string) string {
	path := caller.Getenv("PATH")
	if path == "" {
		path = "/usr/bin:/bin"
	}
	for _, dir := range filepath.SplitList(path) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Untrusted returns the refusal to run something, such as "a ProxyCommand".
func Untrusted(what string) *fault.Error {
	return fault.New("this names %s, and `pinhop connect` runs nothing that it found through the current folder", what).
		WithHint("if the project is yours, give --config or -i as an absolute path, or use `pinhop ssh-config`")
}

// Output returns what a program prints. If it fails, the error has the last that it wrote to stderr.
func Output(ctx context.Context, caller config.Caller, file config.File, arguments ...string) (string, error) {
	if !file.Trusted {
		return "", Untrusted("a program").At(file.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stdout, stderr := bounded{stop: cancel}, bounded{stop: cancel}
	cmd := exec.CommandContext(ctx, file.Path, arguments...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = caller.Dir, &stdout, &stderr, time.Second
	cmd.Env = append(slices.Clone(caller.Env), sshblock.InsideVariable+"=1") // its own ssh must not come back for the inventory
	if err := cmd.Run(); stdout.full || stderr.full {
		return "", fault.At(file.Name, "the program printed more than %d MiB", textfile.MaxSize>>20)
	} else if err != nil {
		const shown = 8
		failed := fault.At(file.Name, "the program failed: %v", textfile.Reason(err))
		lines := strings.FieldsFunc(stderr.text(), func(r rune) bool { return r == '\n' })
		for _, line := range lines[max(0, len(lines)-shown):] {
			failed = failed.WithDetail("%.300s", line)
		}
		return "", failed
	}
	return stdout.text(), nil
}

// bounded keeps output up to the limit, and then stops its program.
type bounded struct {
	pieces []string // one growing buffer would be copied many times over
	size   int
	full   bool
	stop   func()
}

func (b *bounded) text() string { return strings.Join(b.pieces, "") }

func (b *bounded) Write(data []byte) (int, error) {
	b.size += len(data)
	if b.full = b.size > textfile.MaxSize; b.full {
		b.stop()
		return 0, io.ErrShortWrite
	}
	b.pieces = append(b.pieces, string(data))
	return len(data), nil
}
