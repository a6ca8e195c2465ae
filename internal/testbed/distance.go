package testbed

import (
	"bytes"
	"context"
	"net"
	"strconv"
	"sync"
	"time"
)

// Distant starts a relay to the host that adds roundTrip to each exchange, but not to TCP's own handshake,
// and sets no limit on the rate. Its address is <NAME-far>, under which the host's key is known too.
func (h *Host) Distant(roundTrip time.Duration) (address string) {
	b, port := h.bed, strconv.Itoa(h.Port)
	b.T.Helper()
	address = b.network + ".253" // so a bed has one relay for each port
	listener, err := net.Listen("tcp", net.JoinHostPort(address, port))
	Must(b.T, err)
	b.words[h.Name+"-far"] = address
	b.Trust(h.Name, address)

	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	b.T.Cleanup(func() {
		stop()
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { relay(ctx, near, net.JoinHostPort(h.Address, port), roundTrip/2) })
		}
	})
	return address
}

func relay(ctx context.Context, near net.Conn, place string, oneWay time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", place)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() { near.Close(); far.Close() })()
	var ways sync.WaitGroup
	ways.Go(func() { delay(far, near, oneWay) })
	ways.Go(func() { delay(near, far, oneWay) })
	ways.Wait()
}

// delay passes on all that it reads, and then the end of it, each a while after it came.
func delay(to, from net.Conn, while time.Duration) {
	type piece struct {
		due  time.Time
		data []byte
	}
	underWay := make(chan piece, 1<<14)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if underWay <- (piece{time.Now().Add(while), bytes.Clone(buffer[:n])}); err != nil {
				return
			}
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
	_ = to.(*net.TCPConn).CloseWrite() // it may be gone
}
