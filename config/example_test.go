package config_test

import (
	"fmt"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
)

func ExampleLoad() {
	caller, remove := testbed.ExampleProject() // a program would call config.Self
	defer remove()

	cfg, err := config.Load(caller)
	if err != nil {
		panic(err)
	}
	fmt.Println(cfg.File.Name, "names", cfg.Inventories[0].Name, "and", cfg.Domains)
	fmt.Println("idle connections close after", cfg.IdleTimeout)
	// Output:
	// pinhop.yaml names hosts and [corp.example]
	// idle connections close after 1m0s
}
