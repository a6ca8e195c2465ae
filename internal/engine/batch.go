package engine

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// runBatch runs the play on some hosts, and reports whether the playbook goes on: not if all of them
// have just been lost, nor if too many have.
func (p *play) runBatch(batch []*host) (goOn bool) {
	lost := func(h *host) bool { return h.failed || h.unreachable }
	fresh := !slices.ContainsFunc(batch, lost)
	p.batch, p.failures = batch, 0
	delete(p.lists, "ansible_play_batch")
	delete(p.lists, "play_hosts")
	p.offerAfresh()
	start := report.Event{Kind: report.PlayStart, Text: p.name}
	for _, h := range batch {
		p.listsStale = p.listsStale || h.doomed != h.failed
		h.progress = progress{
			doomed: h.failed, ended: h.failed,
			notices: map[string]bool{}, due: map[handlerKey]bool{}, begun: map[string]bool{}, finished: map[string]bool{},
		}
		if !lost(h) {
			start.Hosts = append(start.Hosts, h.name)
		}
	}
	if p.listsStale {
		clear(p.lists)
		p.listsStale = false
	}
	p.report(start)

	if p.strategy == "linear" {
		walk{play: p}.sections(batch)
	} else {
		// Under host_pinned, a host keeps its place among the forks until it is through.
		places := len(batch)
		if p.strategy == "host_pinned" {
			places = p.Forks
		}
		pinned := make(chan struct{}, places)
		var walking sync.WaitGroup
		for _, h := range batch {
			pinned <- struct{}{}
			walking.Go(func() {
				walk{play: p, alone: true}.sections([]*host{h})
				<-pinned
			})
		}
		walking.Wait()
	}
	return p.ctx.Err() == nil && !p.broken && (!fresh || slices.ContainsFunc(batch, func(h *host) bool { return !lost(h) }))
}

func (w walk) sections(hosts []*host) {
	gather := keywords{scope: w.scope(nil, w.Root)}
	asked := gather.value("gather_facts")
	if gather.problem != nil {
		w.abort(gather.problem)
	}
	if asked == true || asked == nil && w.gathering != "explicit" {
		w.list([]*playbook.Task{w.Gather}, slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return w.gathering == "smart" && h.gathered() }))
	}
	for _, section := range w.Sections {
		entering := w.live(hosts)
		if w.list(section, hosts); w.forceHandlers {
			w.despiteFailure(entering, func() { w.flush(entering) })
		} else {
			w.flush(hosts)
		}
	}
}

// batchesOf cuts hosts as serial says: by a number, a percentage, or a list of them whose last repeats.
func batchesOf(hosts []*host, serial value.Entry) (batches [][]*host, err error) {
	sizes, total := value.AsList(serial.Value), len(hosts)
	for len(hosts) > 0 {
		size := 0
		if len(sizes) > 0 {
			text, isShare := strings.CutSuffix(strings.TrimSpace(value.Str(sizes[min(len(batches), len(sizes)-1)])), "%")
			n, err := strconv.ParseFloat(text, 64)
			if size = int(n); err != nil {
				return nil, fault.At(serial.Pos, "serial must be a number, a percentage, or a list of them")
			} else if isShare {
				size = max(1, int(n/100*float64(total)))
			}
		}
		if size <= 0 || size > len(hosts) {
			size = len(hosts)
		}
		batches, hosts = append(batches, hosts[:size]), hosts[size:]
	}
	return batches, nil
}
