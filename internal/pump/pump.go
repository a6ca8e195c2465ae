// Package pump moves the bytes of streams that are idle most of the time. It imports nothing else from pinhop.
package pump

import (
	"io"
	"sync"
)

const small, large = 1 << 10, 64 << 10

var spare = sync.Pool{New: func() any { return new([large]byte) }}

// Copy is io.Copy, but has a large buffer only while much is coming. The daemon waits on thousands of streams.
func Copy(to io.Writer, from io.Reader) error {
	own := make([]byte, small)
	var lent *[large]byte
	giveBack := func() {
		if lent != nil {
			spare.Put(lent)
			lent = nil
		}
	}
	defer giveBack()
	for buffer := own; ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case n < small:
			giveBack()
			buffer = own
		case lent == nil:
			lent = spare.Get().(*[large]byte)
			buffer = lent[:]
		}
	}
}
