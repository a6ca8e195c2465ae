package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/pinhop/pinhop/internal/fault"
)

func framed(kind Kind, claimed uint32, payload string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{byte(kind)}, claimed), payload...)
}

func TestALengthThatIsOnlyClaimedTakesNoMemory(t *testing.T) {
	var c Conn
	if _, _, err := c.readFrom(bytes.NewReader(framed(Input, maxPayload, ""))); !errors.Is(err, io.ErrUnexpectedEOF) || cap(c.buffer) > 1<<20 {
		t.Errorf("got %v, with a buffer of %d bytes", err, cap(c.buffer))
	}
	if _, _, err := c.readFrom(bytes.NewReader(framed(Input, maxPayload+1, ""))); err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a frame past the limit gave %v", err)
	}
	large := bytes.Repeat([]byte("0123456"), 50_000)
	if _, payload, err := c.readFrom(bytes.NewReader(framed(Input, uint32(len(large)), string(large)))); !bytes.Equal(payload, large) {
		t.Errorf("a large frame came as %d bytes, with %v", len(payload), err)
	}
}

// FuzzFrames wants the frames that are read to be, put together again, the start of what was sent.
func FuzzFrames(f *testing.F) {
	f.Add(append(framed(Input, 2, "ab"), framed(End, 0, "")...))
	f.Add(framed(Output, 1<<32-1, "x"))
	f.Add(framed(JSON, 9, "{}"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		var c Conn
		var again []byte
		for in := bytes.NewReader(sent); ; {
			kind, payload, err := c.readFrom(in)
			if err != nil {
				if !bytes.HasPrefix(sent, again) || errors.Is(err, io.EOF) != (len(again) == len(sent)) {
					t.Errorf("read %q, and then %v", again, err)
				}
				return
			}
			again = append(again, framed(kind, uint32(len(payload)), string(payload))...)
		}
	})
}

// FuzzMessages wants whatever is accepted to be fit to send on, and a failure to be fit for a terminal.
func FuzzMessages(f *testing.F) {
	f.Add(`{"request":{"op":"run","caller":{"dir":"/","env":["A=b"]},"name":"db","command":"aWQ="}}`)
	f.Add(`{"answer":{"id":1,"vars":[{"name":"ansible_host","value":"x","rank":3}],"hosts":[{"name":"db"}]}}`)
	f.Add(`{"failure":{"text":"a\u001b[2J\n  b\nhint: c","unreachable":true}}`)
	f.Add(`{"result":{"mode":420,"connections":[{}],"rules":{"renames":[{}]}},"lent":{"note":"AA=="}}`)
	f.Fuzz(func(t *testing.T, payload string) {
		m, err := Decode(JSON, []byte(payload))
		if err != nil {
			return
		}
		sent, err := json.Marshal(m)
		if _, again := Decode(JSON, sent); err != nil || again != nil {
			t.Errorf("it cannot be sent on: %v, %v", err, again)
		}
		if m.Failure != nil && bytes.ContainsAny([]byte(fault.Of(m.Failure).Error()), "\x1b\r\a") {
			t.Errorf("the failure reads %q", fault.Of(m.Failure))
		}
	})
}
