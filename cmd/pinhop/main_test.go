package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"pinhop": main}) }

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		b := testbed.New(t)
		b.Write("<home>/ssh_config", "IdentityFile none\nUser me")
		env.Vars = append(append(env.Vars, b.Env...), "PATH="+b.Path("<home>/bin")+":"+os.Getenv("PATH"))
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		own, _, _ := strings.Cut(os.Getenv("PATH"), ":") // where testscript has put pinhop
		env.Setenv("NO_ANSIBLE", own+":"+testbed.Toolsets(t)["busybox"].Path)
		return nil
	}})
}
