package pool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/testbed"
)

func storePins(t testing.TB, path string, names ...string) string {
	t.Helper()
	for _, name := range names {
		_, err := new(pinFiles).update(pinPlace{own: path}, func(pinSet) *pin {
			return &pin{Inventory: "hosts", Name: name, Route: name + ":22", Key: "SHA256:" + name}
		})
		testbed.Must(t, err)
	}
	stored, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(stored)
}

func TestDamagedPinsAreNeverTakenForNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins")
	whole := storePins(t, path, "db")
	damaged := []string{"\x00\x00\x00", "garbage\n", whole + "null", strings.Replace(whole, `"route"`, `"rout"`, 1), strings.Replace(whole, ":1,", ":2,", 1)}
	for cut := range len(whole) - 1 {
		damaged = append(damaged, whole[:cut])
	}
	refused := func(what string) {
		t.Helper()
		_, err := new(pinFiles).update(pinPlace{own: path}, func(pinSet) *pin { return &pin{Name: "web", Route: "web:22", Key: "k"} })
		testbed.Fails(t, err, path, "\nhint: ")
		if left, _ := os.ReadFile(path); string(left) != what {
			t.Fatalf("%q became %q", what, left)
		}
	}
	for _, text := range damaged {
		testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
		refused(text)
	}
	testbed.Must(t, errors.Join(os.Remove(path), os.Symlink("unmounted/pins", path)))
	refused("")
}

func TestForgettingTheLastPinIsNoDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins")
	storePins(t, path, "db")
	testbed.Must(t, new(pinFiles).rewrite(pinPlace{own: path}, func(pins pinSet) error {
		pins["db"] = nil
		return nil
	}))
	testbed.Says(t, storePins(t, path, "web"), `"has_pins":true`, "SHA256:web")
}

func TestALastPinThatWasCutShortIsToldOfOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins")
	whole := storePins(t, path, "db", "web")
	testbed.Must(t, os.Truncate(path, int64(len(whole)-9)))
	var files pinFiles
	for _, want := range []int{1, 0} {
		news, err := files.update(pinPlace{own: path}, func(pinSet) *pin { return nil })
		if strings.Count(fmt.Sprint(news), path+":3: ") != want || err != nil {
			t.Errorf("got %q and %v", news, err)
		}
	}
}

// FuzzPins wants a file to be refused with its place and a hint, or else to keep its pins when it is written again.
func FuzzPins(f *testing.F) {
	path := filepath.Join(f.TempDir(), "pins")
	whole := storePins(f, path, "db", "web", "db")
	f.Add(whole)
	f.Add(whole[:len(whole)-9])
	f.Add("\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"))
	f.Fuzz(func(t *testing.T, text string) {
		file, again := &pinFile{pins: pinSet{}}, &pinFile{pins: pinSet{}}
		if err := file.parse([]byte(text), path); err != nil {
			if e := fault.Of(err); !strings.HasPrefix(e.Summary, path) || e.Hint == "" {
				t.Errorf("the refusal is %q", err)
			}
			return
		}
		stored, err := file.encode()
		testbed.Must(t, errors.Join(err, again.parse(stored, path)))
		for name, pins := range file.pins {
			for _, p := range pins {
				if held := again.pins.find(p); held == nil || len(pins) == 1 && held.Key != p.Key {
					t.Errorf("the pin of %q, %+v, became %+v", name, p, held)
				}
			}
		}
	})
}
