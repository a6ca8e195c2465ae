package mux

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/forwarding"
)

func message(fields ...any) (data []byte) {
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			data = append(binary.BigEndian.AppendUint32(data, uint32(len(field))), field...)
		case Kind:
			data = binary.BigEndian.AppendUint32(data, uint32(field))
		case int:
			data = binary.BigEndian.AppendUint32(data, uint32(field))
		}
	}
	return data
}

var sound = []struct {
	message []byte
	want    Request
}{
	{message(AliveCheck, 7), Request{Kind: AliveCheck, ID: 7}},
	{message(NewSession, 1, "", 1, 0, 1, 0, int('~'), "xterm", "id", "A=b"),
		Request{Kind: NewSession, ID: 1, Session: Session{Terminal: true, Agent: true, Escape: '~', Term: "xterm", Command: "id", Env: []string{"A=b"}}}},
	{message(NewSession, 1, "", 0, 0, 0, 1, -1, "", "sftp"), Request{Kind: NewSession, ID: 1, Session: Session{Subsystem: true, Escape: -1, Command: "sftp"}}},
	{message(OpenForward, 2, 1, "", 80, "/run/x", -2), Request{Kind: OpenForward, ID: 2, Forward: Forward{Listen: forwarding.Place{Port: 80}, To: forwarding.Place{Path: "/run/x"}}}},
	{message(CloseForward, 2, 2, "*", 0, "socks", 0), Request{Kind: CloseForward, ID: 2, Forward: Forward{Remote: true, Dynamic: true, Listen: forwarding.Place{Host: "*"}}}},
	{message(StdioForward, 3, "", "db", 22), Request{Kind: StdioForward, ID: 3, Forward: Forward{To: forwarding.Place{Host: "db", Port: 22}}}},
}

func TestRequestsAreRead(t *testing.T) {
	for _, c := range sound {
		if got, err := parse(c.message); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q is read as %+v, %v", c.message, got, err)
		}
		if got, err := parse(c.message[:len(c.message)-1]); err == nil {
			t.Errorf("%q less a byte is read as %+v", c.message, got)
		}
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	for what, data := range map[string][]byte{
		"a NUL":            message(NewSession, 1, "", 0, 0, 0, 0, -1, "", "true\x00; more"),
		"a port too high":  message(StdioForward, 1, "", "db", 65536),
		"an empty path":    message(StdioForward, 1, "", "", -2),
		"an unknown kind":  message(OpenForward, 1, 4, "", 80, "db", 80),
		"-L to nowhere":    message(OpenForward, 1, 1, "", 80, "db", 0),
		"endless SendEnv":  append(message(NewSession, 1, "", 0, 0, 0, 0, -1, "", "true"), make([]byte, 4*5000)...),
		"a hello too many": message(kindHello, version),
	} {
		if got, err := parse(data); err == nil {
			t.Errorf("%s is read as %+v", what, got)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, c := range sound {
		f.Add(append(message(len(c.message)), c.message...))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		data, err := readMessage(bytes.NewReader(stream))
		if err != nil {
			return
		}
		_ = parseHello(data)
		r, err := parse(data)
		if err == nil && (strings.Contains(r.Session.Command, "\x00") || r.Forward.To.Port > 65535 || r.Forward.Listen.Port > 65535) {
			t.Errorf("%q is read as %+v", data, r)
		}
	})
}
