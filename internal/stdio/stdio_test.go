package stdio_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/stdio"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestEscapesAreActedOnInOrder(t *testing.T) {
	for typed, want := range map[string]string{
		"~.":           "<.>",
		"a~.\r~.b":     "a~.\r<.>b",
		"~~.\n~x":      "~.\n~x",
		"~\n~.~.":      "~\n<.><.>",
		"one\n~.two\n": "one\n<.>two\n",
	} {
		for _, keys := range []io.Reader{strings.NewReader(typed), iotest.OneByteReader(strings.NewReader(typed))} {
			var got strings.Builder
			_, err := io.Copy(&got, stdio.WithoutEscapes(keys, '~', func(key byte) bool {
				if key == '.' {
					got.WriteString("<.>")
				}
				return key == '.'
			}))
			if err != nil || got.String() != want {
				t.Errorf("%q gives %q, not %q: %v", typed, &got, want, err)
			}
		}
	}
}

func TestBorrowingLeavesTheModeAloneAndCloseEndsARead(t *testing.T) {
	var pipe [2]int
	testbed.Must(t, unix.Pipe(pipe[:]))
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	testbed.Must(t, err)
	for kind, ends := range map[string][2]int{"pipe": pipe, "socket": sockets} {
		passed, err := unix.Dup(ends[0])
		testbed.Must(t, err)
		reader, writer := stdio.Borrow(passed), stdio.Borrow(ends[1])
		sent := strings.Repeat("more than a buffer holds", 50000)
		go func() { _, _ = io.WriteString(writer, sent) }()
		got := make([]byte, len(sent))
		if _, err := io.ReadFull(reader, got); err != nil || string(got) != sent {
			t.Errorf("the %s garbles what is sent: %v", kind, err)
		}
		if flags, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); flags&unix.O_NONBLOCK != 0 {
			t.Errorf("the owner's %s no longer blocks", kind)
		}
		go reader.Close()
		if _, err := reader.Read(got); err == nil {
			t.Errorf("a closed %s was read", kind)
		}
		writer.Close()
		unix.Close(ends[0])
	}
}
