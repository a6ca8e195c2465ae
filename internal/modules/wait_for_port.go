package modules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// portProbe returns what tells whether the port takes a connection from where the task runs and, if
// there is a pattern, sends what matches it.
func (v *vigil) portProbe() (func() (bool, error), error) {
	host, port := v.Args.Text("host"), v.Args.Int("port")
	if port < 0 || port > math.MaxUint16 || host == "" || strings.HasPrefix(host, "-") || strings.Contains(host, "/") {
		return nil, Declined{"the host or the port is not one that can be connected to"}
	}
	if local, err := v.Way.OnController(v.Ctx); err != nil {
		return nil, err
	} else if local {
		return v.probeFromController, nil
	}
	return v.probeFromHost, nil
}

// patience returns the limits for connecting and for the whole of one try, in whole seconds.
func (v *vigil) patience() (toConnect, inAll time.Duration) {
	inAll = max(time.Until(v.end), 0).Truncate(time.Second) + time.Second
	return min(max(v.seconds("connect_timeout"), time.Second), inAll), inAll
}

func (v *vigil) probeFromController() (bool, error) {
	toConnect, inAll := v.patience()
	ctx, cancel := context.WithTimeout(v.Ctx, inAll)
	defer cancel()
	dialer := net.Dialer{Timeout: toConnect}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(v.Args.Text("host"), v.Args.Text("port")))
	if err != nil {
		return false, context.Cause(v.Ctx)
	}
	defer conn.Close()
	if v.pattern == nil {
		return true, nil
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	heard := &greeting{pattern: v.pattern, enough: cancel}
	_, _ = io.Copy(heard, conn) // however it ends, only what was heard counts
	return heard.matched, errors.Join(heard.problem, context.Cause(v.Ctx))
}

// Bash is tried first, since no two kinds of nc agree. One that was built without /dev/tcp looks for a file of that name.
const (
	connectByBash = `if { command -v bash && command -v timeout; } >/dev/null; then
		_said=$(timeout %[1]d bash -c 'exec 3<>"/dev/tcp/$0/$1"' %[2]s 2>&1) && { say open; exit; }
		case $_said in *"No such file"*) ;; *) say closed; exit; esac
	fi
	case $(nc -h 2>&1) in *[[:space:]]-z[[:space:],]*) if nc -z -w %[1]d %[2]s; then say open; else say closed; fi; esac`
	// The outer limit is for the whole try, and the inner for a connection that is neither made nor refused.
	// BusyBox's cat would splice, which locks the pipe, with what it has put there, until the server sends more.
	listenByBash = `{ command -v bash && command -v timeout; } >/dev/null || exit
	{ _said=$(timeout %[3]d bash -c '{ sleep %[1]d; kill $$; } >/dev/null 2>&1 & exec 3<>"/dev/tcp/$0/$1"; _made=$?; kill $!
		[ $_made = 0 ] && exec dd bs=4096 <&3' %[2]s 2>&1 >&4); } 4>&1
	case $_said in *"No such file"*) ;; *) say closed; esac`
)

func (v *vigil) probeFromHost() (bool, error) {
	toConnect, inAll := v.patience()
	place := words.Join(v.Args.Text("host"), v.Args.Text("port"))
	ctx, cancel := context.WithCancel(v.Ctx)
	defer cancel()
	heard := &greeting{pattern: v.pattern, enough: cancel}
	request := shell.Request{Text: fmt.Sprintf(connectByBash, toConnect/time.Second, place)}
	if v.pattern != nil {
		request = shell.Request{Text: fmt.Sprintf(listenByBash, toConnect/time.Second, place, inAll/time.Second), Stdout: heard}
	}
	switch ran, err := v.Host.Script(ctx, request); {
	case heard.matched || heard.problem != nil:
		return heard.matched, heard.problem
	case err != nil:
		return false, err
	case len(ran.Said) == 0:
		return false, Declined{"the host has neither bash nor an nc that can do this"}
	default:
		return slices.Contains(ran.Said, "open"), nil
	}
}

// greeting searches what a server sends as it arrives, and calls enough when there is no need for more.
type greeting struct {
	pattern *pyregex.Pattern
	enough  func()

	text    []byte
	matched bool
	problem error
}

func (g *greeting) Write(data []byte) (int, error) {
	if !g.matched && g.problem == nil && len(data) > 0 {
		g.hear(data)
	}
	return len(data), nil
}

func (g *greeting) hear(data []byte) {
	g.text = append(g.text, data...)
	match, err := g.pattern.Search(string(g.text))
	if g.matched, g.problem = match != nil, err; match == nil && len(g.text) > 1<<20 {
		g.problem = Declined{"the server sends too much to search"}
	}
	if g.matched || g.problem != nil {
		g.enough()
	}
}
