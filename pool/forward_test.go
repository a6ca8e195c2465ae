package pool_test

import (
	"bufio"
	"testing"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
)

func TestForwardTreatsItsHostAsAJumpHost(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Write("hosts", "gate ansible_host=<gate>")
	gate, db := b.to("gate").Route.Target, b.Host("db").Address
	var way []pool.Use
	who := pool.Asker{Used: func(told []pool.Use, _ bool) { way = told }}

	stream, err := b.Forward(t.Context(), gate, who, db, b.Port)
	testbed.Must(t, err)
	defer stream.Close()
	greeting, err := bufio.NewReader(stream).ReadString('\n')
	testbed.Must(t, err)
	testbed.Says(t, greeting, "SSH-2.0-")
	if len(way) != 2 || way[0].Hop != gate || way[1].Address != db || way[1].Hop.Port != b.Port || way[1].Connection != 0 {
		t.Errorf("the way is %+v", way)
	}

	_, err = b.Forward(t.Context(), gate, who, b.Text("<nowhere>"), b.Port)
	testbed.Fails(t, err, b.Text(`cannot reach "<nowhere>": connect: <nowhere>:<port> from "gate"`))
	if !fault.IsUnreachable(err) {
		t.Error("the far end does not count as unreachable")
	}
}
