package fleet

import (
	"errors"
	"net"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// DNS is a name server on a loopback port, over UDP and TCP. It follows no CNAMEs.
type DNS struct {
	Place string // ADDRESS:PORT

	servers []*dns.Server
	mu      sync.Mutex
	records []dns.RR
	queries int
}

// StartDNS serves records, written as in a zone file: "db.corp.test. 60 A 127.0.0.2".
func StartDNS(records ...string) (*DNS, error) {
	d := new(DNS)
	if err := d.Set(records...); err != nil {
		return nil, err
	}
	for tries := 0; d.servers == nil; tries++ { // a free TCP port may be taken for UDP
		stream, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		d.Place = stream.Addr().String()
		if packets, err := net.ListenPacket("udp", d.Place); err == nil {
			d.servers = []*dns.Server{{Listener: stream}, {PacketConn: packets}}
		} else if err := errors.Join(err, stream.Close()); tries == 10 {
			return nil, err
		}
	}
	for _, server := range d.servers {
		started := make(chan struct{})
		server.Handler, server.NotifyStartedFunc = dns.HandlerFunc(d.answer), func() { close(started) }
		go func() { _ = server.ActivateAndServe() }() // until Close
		<-started
	}
	return d, nil
}

// Set replaces the records.
func (d *DNS) Set(records ...string) error {
	parsed := make([]dns.RR, len(records))
	for i, record := range records {
		var err error
		if parsed[i], err = dns.NewRR(record); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.records = parsed
	return nil
}

// Queries returns how many queries have come.
func (d *DNS) Queries() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queries
}

// Close stops the server.
func (d *DNS) Close() {
	for _, server := range d.servers {
		_ = server.Shutdown() // fails only if it has stopped already
	}
}

func (d *DNS) answer(w dns.ResponseWriter, query *dns.Msg) {
	reply, question := new(dns.Msg).SetRcode(query, dns.RcodeNameError), query.Question[0]
	d.mu.Lock()
	d.queries++
	for _, record := range d.records {
		if header := record.Header(); strings.EqualFold(header.Name, question.Name) {
			if reply.Rcode = dns.RcodeSuccess; header.Rrtype == question.Qtype || header.Rrtype == dns.TypeCNAME {
				reply.Answer = append(reply.Answer, dns.Copy(record))
			}
		}
	}
	d.mu.Unlock()
	if w.LocalAddr().Network() == "udp" {
		reply.Truncate(dns.MinMsgSize)
	}
	_ = w.WriteMsg(reply) // the client may have left
}
