package proxy_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/proxy"
)

// This program is its own daemon. One that would rather have it started on demand sets Client.Program to pinhop's path.
func ExampleClient_Run() {
	caller, remove := testbed.ExampleProject() // a program would call config.Self
	defer remove()
	socket, err := proxy.Socket(caller)
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- proxy.Serve(ctx, socket, false) }()
	for _, err := os.Stat(socket); err != nil && len(ended) == 0; _, err = os.Stat(socket) {
		time.Sleep(time.Millisecond)
	}

	client := proxy.Client{Caller: caller}
	status, err := client.Run(ctx, proxy.Command{Name: "db", Line: "echo $USER on $HOST; exit 3", Stdout: os.Stdout})
	fmt.Println(status, err)

	stop()
	fmt.Println(<-ended)
	// Output:
	// deploy on db
	// 3 <nil>
	// <nil>
}
