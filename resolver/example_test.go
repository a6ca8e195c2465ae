package resolver_test

import (
	"context"
	"fmt"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/resolver"
)

func ExampleResolver_Resolve() {
	caller, remove := testbed.ExampleProject() // a program would call config.Self
	defer remove()
	cfg, err := config.Load(caller)
	if err != nil {
		panic(err)
	}

	route, err := resolver.New().Resolve(context.Background(), cfg, resolver.Request{Name: "db.corp.example"})
	if err != nil {
		panic(err)
	}
	fmt.Println("host:", route.Name)
	fmt.Println("address:", route.Target.Addresses[0], "from", route.Target.From["address"])
	fmt.Println("user:", route.Target.User, "from", route.Target.From["user"])
	// Output:
	// host: db
	// address: 127.0.0.1 from hosts.map:1
	// user: deploy from hosts:1
}
