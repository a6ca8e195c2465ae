package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/miekg/dns"
	"golang.org/x/sync/singleflight"

	"github.com/pinhop/pinhop/config"
)

const (
	dnsTimeout  = 2 * time.Second // for one query to one server
	dnsRounds   = 2
	dnsSilence  = 30 * time.Second // how long a server that did not answer is asked last
	maxCNAMEs   = 8
	dnsCacheFor = time.Hour // at most, whatever the TTL
)

// dnsError says that a name has no address, and what was tried.
type dnsError struct {
	summary string
	tried   []string
}

func (e *dnsError) Error() string { return e.summary }

type dnsClient struct {
	answers *lru.Cache[string, dnsAnswer]
	silent  *lru.Cache[string, time.Time] // by server
	flights singleflight.Group
	now     func() time.Time
	timeout time.Duration
}

type dnsAnswer struct {
	addresses []string
	expires   time.Time
}

func newDNSClient() *dnsClient {
	answers, _ := lru.New[string, dnsAnswer](16384) // fails only for a size below one
	silent, _ := lru.New[string, time.Time](64)
	return &dnsClient{answers: answers, silent: silent, now: time.Now, timeout: dnsTimeout}
}

// lookup returns the IPv4 and then the IPv6 addresses of name.
func (c *dnsClient) lookup(ctx context.Context, cfg *config.Config, name string) ([]string, error) {
	servers, candidates, err := searchPlan(cfg, name)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(servers, candidates)
	if answer, ok := c.answers.Get(key); ok && c.now().Before(answer.expires) {
		return answer.addresses, nil
	}
	// The search outlives a caller that gives up, since others may wait for it. Its timeouts end it.
	flight := c.flights.DoChan(key, func() (any, error) {
		answer, err := c.search(servers, candidates)
		if err == nil && len(answer.addresses) > 0 {
			c.answers.Add(key, answer)
		}
		return answer.addresses, err
	})
	var result singleflight.Result
	select {
	case result = <-flight:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	addresses := result.Val.([]string)
	if result.Err != nil || len(addresses) > 0 {
		return addresses, result.Err
	}

	// The system may know more, by mDNS or split DNS, unless the user chose whom to ask.
	if len(cfg.DNS.Servers) == 0 && cfg.Caller.EtcFile("") == "/etc" {
		ctx, cancel := context.WithTimeout(ctx, 2*c.timeout)
		defer cancel()
		found, _ := net.DefaultResolver.LookupHost(ctx, name)
		for _, address := range found {
			addresses = appendNew(addresses, canonical(address))
		}
	}
	if len(addresses) == 0 {
		return nil, &dnsError{"has no address", []string{fmt.Sprintf("looked in the hosts files, then asked %s for %s",
			cmp.Or(strings.Join(servers, ", "), "no name server"), strings.Join(candidates, ", "))}}
	}
	return addresses, nil
}

// AskDNS returns what the name servers say of a name, whatever the inventory and the hosts files do. For a name
// that they do not have, that is no address and no error.
func (r *Resolver) AskDNS(cfg *config.Config, name string) ([]string, error) {
	servers, candidates, err := searchPlan(cfg, strings.ToLower(name))
	if err != nil {
		return nil, err
	}
	answer, err := r.dns.search(servers, candidates)
	return answer.addresses, err
}

// searchPlan returns the servers to ask and the full names to ask for, both in order.
func searchPlan(cfg *config.Config, name string) (servers, candidates []string, err error) {
	system, err := dns.ClientConfigFromFile(cfg.Caller.EtcFile("resolv.conf"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // as for the system's resolver
		system = &dns.ClientConfig{Ndots: 1}
	} else if err != nil { // without its search domains, the name could be another machine's
		return nil, nil, &dnsError{"cannot be looked up", []string{err.Error()}}
	}
	for _, server := range cfg.DNS.Servers {
		servers = append(servers, server.String())
	}
	if len(servers) == 0 {
		for _, server := range system.Servers {
			servers = append(servers, net.JoinHostPort(server, "53"))
		}
	}
	if domains := cfg.Caller.Getenv("LOCALDOMAIN"); domains != "" {
		system.Search = strings.Fields(domains)
	}
	system.Search = slices.Concat(cfg.Domains, system.Search)
	for _, candidate := range system.NameList(name) {
		if _, valid := dns.IsDomainName(candidate); valid {
			candidates = appendNew(candidates, candidate)
		}
	}
	return servers, candidates, nil
}

// search moves on to the next candidate only when told that one does not exist. After a failure,
// the next could be another machine than the one that working DNS would have given.
func (c *dnsClient) search(servers, candidates []string) (dnsAnswer, error) {
	if len(servers) == 0 {
		return dnsAnswer{}, nil
	}
	for _, name := range candidates {
		var v6 dnsAnswer
		var v6Err error
		var both sync.WaitGroup
		both.Go(func() { v6, v6Err = c.follow(servers, name, dns.TypeAAAA) })
		v4, v4Err := c.follow(servers, name, dns.TypeA)
		both.Wait()

		answer := dnsAnswer{slices.Concat(v4.addresses, v6.addresses), v4.expires}
		if len(v4.addresses) == 0 || len(v6.addresses) > 0 && v6.expires.Before(v4.expires) {
			answer.expires = v6.expires
		}
		if len(answer.addresses) > 0 {
			return answer, nil
		}
		if err := cmp.Or(v4Err, v6Err); err != nil {
			return answer, err
		}
	}
	return dnsAnswer{}, nil
}

// follow returns the addresses of one type at the end of a name's chain of CNAMEs.
func (c *dnsClient) follow(servers []string, name string, kind uint16) (dnsAnswer, error) {
	ttl := dnsCacheFor
	var records []dns.RR
	for range 2 * maxCNAMEs {
		fresh := records == nil
		if fresh {
			reply, err := c.ask(servers, name, kind)
			if err != nil {
				return dnsAnswer{}, err
			}
			records = reply.Answer
		}
		var addresses []string
		var alias string
		for _, record := range records {
			if !strings.EqualFold(record.Header().Name, name) {
				continue
			}
			ttl = min(ttl, time.Duration(record.Header().Ttl)*time.Second)
			var ip net.IP
			switch record := record.(type) {
			case *dns.CNAME:
				alias = record.Target
			case *dns.A:
				ip = record.A
			case *dns.AAAA:
				ip = record.AAAA
			}
			if address, ok := netip.AddrFromSlice(ip); ok && record.Header().Rrtype == kind {
				addresses = appendNew(addresses, address.Unmap().String())
			}
		}
		switch {
		case len(addresses) > 0 || alias == "" && fresh:
			return dnsAnswer{addresses, c.now().Add(ttl)}, nil
		case alias != "":
			name = alias
		default: // the reply stopped short of the chain's end
			records = nil
		}
	}
	return dnsAnswer{}, &dnsError{summary: "has a loop of CNAME records"}
}

// ask returns the first reply that says yes or no, trying each server in turn.
func (c *dnsClient) ask(servers []string, name string, kind uint16) (*dns.Msg, error) {
	lately := func(server string) int {
		if since, ok := c.silent.Get(server); ok && c.now().Sub(since) < dnsSilence {
			return 1
		}
		return 0
	}
	servers = slices.SortedStableFunc(slices.Values(servers), func(a, b string) int { return lately(a) - lately(b) })
	failure := &dnsError{summary: "got no answer from any name server"}
	for range dnsRounds {
		for _, server := range servers {
			reply, err := c.exchange(server, name, kind)
			switch {
			case err != nil:
				c.silent.Add(server, c.now())
			case reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError:
				return reply, nil
			default:
				err = errors.New(dns.RcodeToString[reply.Rcode])
			}
			var network *net.OpError
			if errors.As(err, &network) {
				err = network.Err
			}
			failure.tried = appendNew(failure.tried, fmt.Sprintf("asked %s for %s: %v", server, name, err))
		}
	}
	return nil, failure
}

func (c *dnsClient) exchange(server, name string, kind uint16) (*dns.Msg, error) {
	query := new(dns.Msg).SetQuestion(name, kind)
	client := dns.Client{Timeout: c.timeout}
	reply, _, err := client.Exchange(query, server)
	if reply != nil && reply.Truncated {
		client.Net = "tcp"
		reply, _, err = client.Exchange(query, server)
	}
	return reply, err
}
