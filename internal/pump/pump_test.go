package pump_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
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

func TestBatcherKeepsOrderAndWritesWhatItTookBeforeClosing(t *testing.T) {
	from, to := io.Pipe()
	batcher := pump.Batch(to)
	sent := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		defer batcher.Close()
		for piece := range slices.Chunk(sent, 4099) {
			_, _ = batcher.Write(piece)
		}
	}()
	if got, err := io.ReadAll(from); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(sent), err)
	}
}

func TestBatcherEndsAWriteThatWaits(t *testing.T) {
	for _, ownEnd := range []bool{true, false} {
		from, to := io.Pipe()
		batcher := pump.Batch(to)
		go func() {
			if _, _ = from.Read(make([]byte, 1)); ownEnd {
				batcher.Close()
			} else {
				from.Close()
			}
		}()
		taken := 0
		for err := error(nil); err == nil; taken += 32 << 10 {
			_, err = batcher.Write(make([]byte, 32<<10))
		}
		if from.Close(); taken > 1<<20 {
			t.Errorf("it took %d bytes that nobody read", taken)
		}
	}
}
