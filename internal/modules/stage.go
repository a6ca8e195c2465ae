package modules

import (
	"context"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// Stage makes a private folder on the host that holds some small files, and a program under bin.
func (c *Call) Stage(files map[string]string, name, program string) (folder string, err error) {
	// The home folder comes first, since /tmp may be mounted without the right to execute.
	text := `umask 077
		_dir=$({ mkdir -p ~/.ansible/tmp && mktemp -d ~/.ansible/tmp/pinhop.XXXXXX; } 2>/dev/null || mktemp -d) || exit
		_file=$_dir/bin/` + words.Join(name) + "\n"
	for name, content := range files {
		text += "{ " + shell.Print([]byte(content)) + `} >"$_dir"/` + words.Join(name) + " && "
	}
	text += `mkdir "$_dir/bin" && cat >"$_file" && chmod 700 "$_file" && printf %s "$_dir" && exit
		rm -rf "$_dir"; exit 1`
	sent, err := c.Host.Script(c.Ctx, shell.Request{Text: text, Input: strings.NewReader(program), Size: int64(len(program))})
	if err == nil && sent.Status != 0 {
		err = failf("cannot put %s on the host: %s", name, strings.TrimSpace(sent.Stderr))
	}
	return sent.Stdout, err
}

// Discard removes what Stage has made, even after an interruption.
func (c *Call) Discard(folder string) { c.discard(folder, 3*time.Second) }

func (c *Call) discard(folder string, patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Ctx), patience)
	defer cancel()
	_, _ = c.Host.Script(ctx, shell.Request{Text: "rm -rf " + operand(folder)}) // it is only litter
}
