package modules

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

var update = flag.Bool("update", false, "write the table in docs/modules.md afresh")

func TestManualListsEachModuleWithItsOptions(t *testing.T) {
	const path, heading = "../../docs/modules.md", "| Module | Options |\n|---|---|\n"
	table := heading
	for _, name := range Names() {
		var options []string
		for _, o := range Find(name).Options {
			options = append(options, strings.Replace(o.Name, FreeForm, "(free form)", 1))
		}
		if slices.Sort(options); Find(name).Open {
			options = append(options, "(any variable)")
		}
		table += "| `" + name + "` | " + strings.Join(options, ", ") + " |\n"
	}
	page, err := os.ReadFile(path)
	testbed.Must(t, err)
	before, rest, _ := strings.Cut(string(page), heading)
	_, after, _ := strings.Cut("\n"+rest, "\n\n")
	if wanted := before + table + "\n" + after; *update {
		testbed.Must(t, os.WriteFile(path, []byte(wanted), 0o644))
	} else if wanted != string(page) {
		t.Error("the table is out of date; run go test ./internal/modules -run Manual -update")
	}
}
