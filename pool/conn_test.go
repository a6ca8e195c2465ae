package pool

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/resolver"
)

// Real servers leave it to the scheduler whether the jump host's connection or the one through it is closed first.
func TestJumpHostIsBlamedAsSoonAsItsSocketHasEnded(t *testing.T) {
	near, far := net.Pipe()
	gate := &conn{hop: &resolver.Hop{Name: "gate"}, socket: &watchedConn{Conn: near}, ctx: t.Context()}
	db := &conn{hop: &resolver.Hop{Name: "db"}, socket: &watchedConn{}, via: gate}
	db.ctx, db.close = context.WithCancelCause(t.Context())
	db.close(errors.New("it was cut"))
	if err := db.withCauses(fault.Unreachable("lost")); strings.Contains(err.Error(), "gate") {
		t.Errorf("a jump host that lives is blamed: %v", err)
	}

	far.Close()
	_, err := io.ReadAll(gate.socket)
	testbed.Must(t, err)
	testbed.Fails(t, db.withCauses(fault.Unreachable("lost")), `to "db" ended: it was cut`, `to "gate" ended: the other side closed it`)
}
