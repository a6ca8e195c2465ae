package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/pinhop/pinhop/internal/testbed"
)

const module = "github.com/pinhop/pinhop/"

func TestImportsRunOneWay(t *testing.T) {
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

// TestTypesHoldOnMacOS reads the source, since `GOOS=darwin go vet` would first compile the standard library again.
func TestTypesHoldOnMacOS(t *testing.T) {
	root, err := filepath.Abs("../..")
	testbed.Must(t, err)
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax,
		Env:  append(os.Environ(), "GOOS=darwin", "GOFLAGS=-buildvcs=false"),
		ParseFile: func(files *token.FileSet, path string, source []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
			if err == nil && !strings.HasPrefix(path, root) { // of a library, the declarations are enough
				for _, declaration := range file.Decls {
					if function, ok := declaration.(*ast.FuncDecl); ok {
						function.Body = nil
					}
				}
			}
			return file, err
		},
	}, ".")
	testbed.Must(t, err)
	macFiles := 0
	for p := range packages.Postorder(loaded) {
		if !strings.HasPrefix(p.PkgPath, module) {
			continue
		}
		for _, err := range p.Errors {
			t.Error(err)
		}
		macFiles += strings.Count(strings.Join(p.GoFiles, " "), "_darwin.go")
	}
	if macFiles == 0 {
		t.Error("no file for macOS was read")
	}
}
