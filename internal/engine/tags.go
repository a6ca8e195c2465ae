package engine

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// tags returns those of a node and its ancestors.
func (p *play) tags(t *playbook.Task) (tags []string, err error) {
	for _, e := range t.Gathered("tags") {
		if value.IsTemplate(value.Repr(e.Value)) {
			if e.Value, err = p.scope(nil, t).render(e); err != nil {
				return nil, err
			}
		}
		for _, item := range flattened(e.Value) {
			for tag := range strings.SplitSeq(value.Str(item), ",") {
				tags = append(tags, strings.TrimSpace(tag))
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags), nil
}

// wanted reports whether --tags and --skip-tags let a task with these tags run.
func (r *run) wanted(tags []string) bool {
	has := func(tag string) bool { return slices.Contains(tags, tag) }
	runs, skips := func(tag string) bool { return slices.Contains(r.Tags, tag) }, func(tag string) bool { return slices.Contains(r.SkipTags, tag) }
	tagged := len(tags) > 0
	if !tagged {
		tags = []string{"untagged"}
	}
	switch {
	case !has("always") && !slices.ContainsFunc(tags, runs) && (has("never") || !runs("all") && (!runs("tagged") || !tagged)):
		return false
	case skips("all"):
		return has("always") && !skips("always")
	}
	return !slices.ContainsFunc(tags, skips) && (!skips("tagged") || !tagged)
}
