package ledger

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/pinhop/pinhop/internal/testbed"
)

// FuzzLedger wants no damage to reach a terminal, or to hide the entry that is written after it.
func FuzzLedger(f *testing.F) {
	stored, err := os.ReadFile("testdata/v1/ledger")
	testbed.Must(f, err)
	f.Add(stored)
	f.Add(stored[:len(stored)/2])
	f.Add([]byte("\n\x00\x00\nnull\n{\"version\":2}\n{\"version\":1,\"id\":\"a\"}\n{"))
	l := In(f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) {
		testbed.Must(t, os.WriteFile(l.path(0), bytes.Clone(data), 0o600))
		testbed.Must(t, l.Add(&Entry{Name: "next"}))
		r := &Reader{Ledger: l, Warn: func(error) {}}
		defer r.Close()
		entries, err := r.Read()
		if err != nil || len(entries) == 0 || entries[len(entries)-1].Name != "next" {
			t.Fatalf("got %v, %v", entries, err)
		}
		for _, e := range entries {
			if strings.ContainsFunc(e.String(), unicode.IsControl) {
				t.Errorf("an entry reads %q", e)
			}
		}
	})
}
