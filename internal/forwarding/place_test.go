package forwarding_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/forwarding"
)

func FuzzPlace(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02db\x00\x00\x00\x16"), false)
	f.Add([]byte("\x00\x00\x00\x02/x"), true)
	f.Fuzz(func(t *testing.T, data []byte, socket bool) {
		at, _, err := forwarding.Read(map[bool]string{true: "direct-streamlocal@openssh.com", false: "direct-tcpip"}[socket], data)
		if err != nil {
			return
		}
		// Each message that passes it on names the same place.
		forwarded := func() (string, []byte) { return at.Forwarded(forwarding.Place{}) }
		for _, message := range []func() (string, []byte){at.Direct, at.Listen, forwarded} {
			if again, _, err := forwarding.Read(message()); again != at || err != nil || (at.Path != "") != socket {
				t.Errorf("%q is read as %+v, and then as %+v: %v", data, at, again, err)
			}
		}
	})
}
