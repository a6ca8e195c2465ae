package socks_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/socks"
)

var requests = map[string]string{ // "" for one that is refused
	"\x04\x01\x00\x50\x0a\x00\x00\x07me\x00":                                  "10.0.0.7:80",
	"\x04\x01\x00\x50\x00\x00\x00\x01\x00db\x00":                              "db:80",
	"\x05\x02\x02\x00\x05\x01\x00\x01\x0a\x00\x00\x07\x01\xbb":                "10.0.0.7:443",
	"\x05\x01\x00\x05\x01\x00\x03\x02db\x00\x16":                              "db:22",
	"\x05\x01\x00\x05\x01\x00\x04" + strings.Repeat("\x00", 15) + "\x01\x00P": "[::1]:80",

	"GET / HTTP/1.1\r\n":                                                   "",
	"\x04\x02\x00\x50\x0a\x00\x00\x07\x00":                                 "",
	"\x05\x01\x02":                                                         "",
	"\x05\x01\x00\x05\x01\x00\x03\x00\x00\x16":                             "",
	"\x05\x01\x00\x05\x03\x00\x03\x02db\x00\x16":                           "",
	"\x04\x01\x00\x50\x0a\x00\x00\x07" + strings.Repeat("u", 300) + "\x00": "",
}

type client struct {
	io.Reader
	io.Writer
}

func TestRequestsAreReadAndNothingBeyond(t *testing.T) {
	for sent, want := range requests {
		stream := bytes.NewBufferString(sent + "data")
		got, err := socks.Read(client{stream, io.Discard})
		if got.Address != want || (err == nil) != (want != "") || err == nil && stream.String() != "data" {
			t.Errorf("%q is read as %q, %v, and leaves %q", sent, got.Address, err, stream)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for sent := range requests {
		f.Add(sent)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		if got, err := socks.Read(client{strings.NewReader(sent), io.Discard}); err == nil {
			if host, _, err := net.SplitHostPort(got.Address); err != nil || host == "" {
				t.Errorf("%q is read as %q", sent, got.Address)
			}
		}
	})
}
