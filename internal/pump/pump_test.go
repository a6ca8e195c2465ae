package pump_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/pinhop/pinhop/internal/pump"
)

func TestCopyKeepsEveryByteAndTheError(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var sent []byte
	var pieces []io.Reader
	for _, size := range []int{1, 1024, 1023, 200_000, 5, 65536, 1025} {
		piece := make([]byte, size)
		_, _ = random.Read(piece)
		sent, pieces = append(sent, piece...), append(pieces, bytes.NewReader(piece))
	}
	var got bytes.Buffer
	err := pump.Copy(&got, iotest.DataErrReader(io.MultiReader(append(pieces, iotest.ErrReader(io.ErrClosedPipe))...)))
	if err != io.ErrClosedPipe || !bytes.Equal(got.Bytes(), sent) { //nolint:errorlint // it must not be wrapped
		t.Errorf("got %d of %d bytes, and %v", got.Len(), len(sent), err)
	}
}
