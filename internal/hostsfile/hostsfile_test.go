package hostsfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/hostsfile"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestOnlyTheBlockChanges(t *testing.T) {
	b := testbed.New(t)
	marked := strings.NewReplacer("(", hostsfile.Begin, ")", hostsfile.End).Replace
	b.Write("file", "")
	testbed.Must(t, os.Link(b.Path("file"), b.Path("link"))) // which, like a bind mount, sees only writes in place
	for before, after := range map[string]string{
		"":                                    "(\nnew\n)\n",
		"no end":                              "no end\n(\nnew\n)\n",
		"caf\xe9 \n\n(\nold\nlonger\n)\nlast": "caf\xe9 \n\n(\nnew\n)\nlast",
		"a\r\n(\r\n)\r\nb\r\n":                "a\r\n(\r\nnew\r\n)\r\nb\r\n",
		"\ufeff(\n)":                          "\ufeff(\nnew\n)\n",
		"(\nmine\n":                           "",
		")\nmine\n(\n":                        "",
		"(\n)\nmine\n(\n)\n":                  "",
	} {
		testbed.Must(t, os.WriteFile(b.Path("file"), []byte(marked(before)), 0))
		changed, err := hostsfile.Write(b.Path("file"), "new\n")
		if refused := after == ""; refused != (err != nil) || changed == refused {
			t.Errorf("%q: changed is %v, with %v", before, changed, err)
		} else if refused {
			after = before
		}
		if got := b.Read("link"); got != marked(after) {
			t.Errorf("%q became %q", before, got)
		}
		if changed, _ := hostsfile.Write(b.Path("file"), "new\n"); changed {
			t.Errorf("%q changed twice", before)
		}
	}
}
