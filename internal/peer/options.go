package peer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Options are those of an ssh client's settings that it does not tell a master or a server.
type Options struct {
	Agent string // the socket of the agent that it wants forwarded, or ""

	NoSession  bool // -N
	Background bool // -f
	Tunnel     bool // -w
	Quiet      bool // it would print only errors

	GatewayPorts  bool
	UnlinkSockets bool
	SocketMask    fs.FileMode
	remoteOpen    []string // PermitRemoteOpen
}

// Options runs p's ssh again, with -G before the same arguments, which takes some milliseconds. Any
// other program has ssh's defaults, and the agent of its environment.
func (p *Process) Options(ctx context.Context) (Options, error) {
	if !p.IsSSH() {
		return p.optionsFrom(map[string]string{"forwardagent": "yes"}), nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // Match exec may take its time
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Program, append([]string{"-G"}, p.Args[1:]...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Caller.Dir, p.Caller.Env, 20*time.Second
	if strings.HasSuffix(cmd.Dir, " (deleted)") {
		cmd.Dir = "/"
	}
	out, err := cmd.Output()
	if err != nil {
		return Options{}, fmt.Errorf("`ssh -G` with the same arguments failed: %w", err)
	}
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		values[key] = cmp.Or(values[key], text)
	}
	return p.optionsFrom(values), nil
}

func (p *Process) optionsFrom(values map[string]string) Options {
	o, line := Options{SocketMask: 0o177}, p.CommandLine()
	// Before 8.7 ssh has no options for -N and -f.
	o.NoSession = values["sessiontype"] == "none" || line.Mentions("N")
	o.Background = values["forkafterauthentication"] == "yes" || line.Mentions("f")
	o.Tunnel = !slices.Contains([]string{"", "false", "no"}, values["tunnel"])
	o.Quiet = slices.Contains([]string{"SILENT", "QUIET", "FATAL", "ERROR"}, values["loglevel"])
	o.GatewayPorts = values["gatewayports"] == "yes"
	o.UnlinkSockets = values["streamlocalbindunlink"] == "yes"
	if mask, err := strconv.ParseUint(values["streamlocalbindmask"], 8, 9); err == nil {
		o.SocketMask = fs.FileMode(mask)
	}
	o.remoteOpen = strings.Fields(cmp.Or(values["permitremoteopen"], "any"))

	switch agent := values["forwardagent"]; agent {
	case "no", "":
	case "yes":
		o.Agent = p.agent(cmp.Or(values["identityagent"], "SSH_AUTH_SOCK"))
	default:
		o.Agent = p.agent(agent)
	}
	return o
}

func (p *Process) agent(written string) string {
	switch {
	case written == "none":
		return ""
	case written == "SSH_AUTH_SOCK" || strings.HasPrefix(written, "$"):
		written = p.Caller.Getenv(strings.TrimPrefix(written, "$"))
	}
	return p.Absolute(written)
}

// Absolute returns a path as p means it. An empty one stays so.
func (p *Process) Absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Caller.Dir, path)
}

// PermitsRemoteOpen reports whether a host may have a connection made to HOST:PORT through -R PORT.
func (o Options) PermitsRemoteOpen(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return slices.ContainsFunc(o.remoteOpen, func(entry string) bool {
		h, p, err := net.SplitHostPort(entry)
		return entry == "any" || err == nil && (h == "*" || h == host) && (p == "*" || p == port)
	})
}
