package main

import (
	"os"
	"os/exec"
	"slices"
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

func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/pinhop/pinhop/"
	order := strings.Fields(`internal/lazyregexp internal/fault internal/forwarding internal/mux internal/pump internal/descriptors internal/words internal/stamp internal/textfile internal/ledger internal/value internal/ini internal/pyregex
		internal/hostsfile config internal/unwrap internal/sshblock internal/program internal/vault internal/jinja internal/argspec internal/lookup
		internal/inventory internal/finding internal/rules internal/listing internal/shell internal/facts internal/modules internal/kept internal/bridge internal/playbook resolver pool internal/remote internal/wire
		internal/socks internal/stdio internal/peer internal/prompt proxy internal/report internal/wrap internal/engine internal/check internal/explain internal/fleet examples internal/demo
		internal/fanout internal/watch internal/complete internal/sshinstall internal/version internal/manpage cmd/pinhop internal/testbed`)
	listing, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, module+"...").Output()
	testbed.Must(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		rank := slices.Index(order, strings.TrimPrefix(paths[0], module))
		if rank < 0 {
			t.Errorf("%s has no place in the order", paths[0])
		}
		for _, path := range paths[1:] {
			if name, ours := strings.CutPrefix(path, module); ours && slices.Index(order, name) > rank {
				t.Errorf("%s imports %s", paths[0], name)
			}
		}
	}
}
