package engine

import "testing"

func TestDefaultForksFitTheMachine(t *testing.T) {
	for _, c := range []struct{ cores, descriptors, want int }{{1, 1000, 50}, {4, 1000, 100}, {64, 1000, 200}, {64, 25, 25}, {2, 0, 1}} {
		if got := defaultForks(c.cores, c.descriptors); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
