package pool_test

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// Two sessions on one route share a login, with no daemon in between.
func ExamplePool_Session() {
	caller, remove := testbed.ExampleProject() // a program would call config.Self
	defer remove()
	cfg, err := config.Load(caller)
	if err != nil {
		panic(err)
	}
	route, err := resolver.New().Resolve(context.Background(), cfg, resolver.Request{Name: "db"})
	if err != nil {
		panic(err)
	}

	connections := pool.New()
	defer connections.Close()
	for _, line := range []string{"echo on $HOST", "echo as $USER"} {
		session, err := connections.Session(context.Background(), route.Target, pool.Asker{})
		if err != nil {
			panic(err)
		}
		go ssh.DiscardRequests(session.Requests)
		if _, err := session.SendRequest("exec", true, ssh.Marshal(struct{ Line string }{line})); err != nil {
			panic(err)
		}
		_ = session.CloseWrite()
		_, _ = io.Copy(os.Stdout, session)
		session.Close()
	}
	fmt.Println("connections:", len(connections.Status()))
	// Output:
	// on db
	// as deploy
	// connections: 1
}
