package proxy

import "testing"

func FuzzPlace(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02db\x00\x00\x00\x16"), false)
	f.Add([]byte("\x00\x00\x00\x02/x"), true)
	f.Fuzz(func(t *testing.T, data []byte, socket bool) {
		at, err := placeIn(map[bool]string{true: "direct-streamlocal@openssh.com", false: "direct-tcpip"}[socket], data)
		if err != nil {
			return
		}
		// What goes back to ssh names the same place.
		if again, err := placeIn(forwarded(at, "")); again != at || err != nil || (at.Path != "") != socket {
			t.Errorf("%q is read as %+v, and then as %+v: %v", data, at, again, err)
		}
	})
}
