package bridge

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// These are what an action plugin's connection does on the host. connection.py is the other end.

func runLine(c *modules.Call, details argspec.Values) (any, error) {
	input, _ := base64.StdEncoding.DecodeString(details.Text("input")) // connection.py wrote it
	ran, err := c.Host.Command(c.Ctx, shell.Request{Text: "eval " + words.Join(details.Text("line")), Input: bytes.NewReader(input), Size: int64(len(input))})
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return value.MapOf("status", int64(ran.Status), "stdout", encode(ran.Stdout), "stderr", encode(ran.Stderr)), err
}

func put(c *modules.Call, local, remote string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = transfer(c, "write", remote, shell.Request{Text: "cat >" + words.Join(remote), Input: file, Size: info.Size()})
	return err
}

func fetch(c *modules.Call, remote, local string) error {
	file, err := os.CreateTemp(filepath.Dir(local), ".pinhop-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	said, err := transfer(c, "read", remote, shell.Request{Text: "exec <" + words.Join(remote) + "; say $(stat -L -c %a /dev/stdin 2>/dev/null); cat", Stdout: fault.LimitFetch(file, c.Controller.Config.MaxFetch)})
	if mode, modeErr := strconv.ParseUint(strings.Join(said, ""), 8, 12); modeErr == nil && err == nil { // else it stays private
		err = file.Chmod(os.FileMode(mode)&0o755 | 0o200)
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), local)
}

func transfer(c *modules.Call, verb, remote string, request shell.Request) (said []string, err error) {
	ran, err := c.Host.Script(c.Ctx, request)
	if err == nil && ran.Status != 0 {
		return nil, fault.New("cannot %s %s on the host: %s", verb, remote, strings.TrimSpace(ran.Stderr))
	}
	return ran.Said, err
}
