package pool

import "time"

// AgeRejections has the effect on rejections that waiting would have.
func (p *Pool) AgeRejections(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, logins := range p.rejections {
		for _, r := range logins {
			r.until = r.until.Add(-by)
		}
	}
}

func (p *Pool) KeepSpares() { p.spareLife = time.Hour }

var RecordHostKey = recordHostKey
