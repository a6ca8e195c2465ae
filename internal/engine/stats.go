package engine

import (
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// addStats applies what set_stats has returned.
func (r *run) addStats(all []*value.Map, hosts []*host) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stats := range all {
		owners := []string{"_run"}
		if stats.Value("per_host") == true {
			owners = nil
			for _, h := range hosts {
				owners = append(owners, h.name)
			}
		}
		for _, owner := range owners {
			sums, _ := r.stats.Value(owner).(*value.Map)
			sums = sums.Clone()
			for _, e := range stats.Value("data").(*value.Map).Entries() {
				if before, had := sums.Get(e.Key); had && stats.Value("aggregate") == true {
					e.Value = sum(before.Value, e.Value)
				}
				sums.Set(e)
			}
			r.stats.Put(owner, sums)
		}
	}
}

// sum merges maps, and adds anything else that can be added. What cannot stays as it was.
func sum(before, more any) any {
	if _, isMap := before.(*value.Map); isMap {
		return value.Merge(before, more)
	}
	total, err := new(jinja.Env).Eval("before + more", value.Pos{}, jinja.Over(value.MapOf("before", before, "more", more), nil))
	if err != nil {
		return before
	}
	return total
}
