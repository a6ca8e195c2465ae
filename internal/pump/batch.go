package pump

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxPending = 256 << 10
	// lastWords is how long Close lets what is pending take.
	lastWords = 5 * time.Second
)

var batches = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A Batcher joins the writes that come while an earlier one is under way. It holds none back otherwise, and
// has neither a buffer nor a goroutine while there is nothing to write.
type Batcher struct {
	to    io.Writer
	close func()

	mu       sync.Mutex
	room     sync.Cond
	pending  *bytes.Buffer
	flushing bool
	closed   bool
	err      error
}

// Batch returns a Batcher that owns to.
func Batch(to io.WriteCloser) *Batcher {
	b := &Batcher{to: to, close: sync.OnceFunc(func() { to.Close() })}
	b.room.L = &b.mu
	return b
}

// Write reports the failure of an earlier write, not of its own.
func (b *Batcher) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.err == nil && b.pending != nil && b.pending.Len() >= maxPending {
		b.room.Wait()
	}
	if b.err != nil {
		return 0, b.err
	}
	if b.pending == nil {
		b.pending = batches.Get().(*bytes.Buffer)
	}
	if !b.flushing {
		b.flushing = true
		go b.flush()
	}
	return b.pending.Write(data)
}

func (b *Batcher) flush() {
	b.mu.Lock()
	for b.pending != nil {
		batch := b.pending
		b.pending = nil
		b.room.Broadcast()
		b.mu.Unlock()
		_, err := b.to.Write(batch.Bytes())
		batch.Reset()
		batches.Put(batch)
		if b.mu.Lock(); err != nil {
			b.pending, b.err = nil, err
			b.room.Broadcast()
		}
	}
	b.flushing = false
	closed := b.closed
	if b.mu.Unlock(); closed {
		b.close()
	}
}

// Close ends the writes that wait for room, and returns at once. What has been taken is still written.
func (b *Batcher) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed, b.err = true, net.ErrClosed
	if b.room.Broadcast(); b.flushing {
		time.AfterFunc(lastWords, b.close)
	} else {
		go b.close() // which may wait for a peer that has gone silent
	}
	return nil
}
