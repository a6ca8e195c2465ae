package stamp_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestResultIsKeptUntilItsFileChanges(t *testing.T) {
	path, cache, loads := filepath.Join(t.TempDir(), "file"), stamp.NewCache[string](1), 0
	get := func() string {
		text, err := cache.Get("key", func(read *stamp.Set) (string, error) {
			loads++
			read.Add(path)
			data, _ := os.ReadFile(path)
			return string(data), nil
		})
		testbed.Must(t, err)
		return text
	}
	get()
	for i, text := range []string{"a", "b", "c", "d"} { // of one size, and some within one tick of the clock
		testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
		if got := get(); got != text {
			t.Errorf("got %q after %q was written", got, text)
		}
		if i%2 == 1 {
			testbed.Await(t, "a result from the cache", func() bool {
				before := loads
				return get() == text && loads == before
			})
		}
	}
}
