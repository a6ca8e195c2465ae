package modules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// maxDiff is the size of the largest file that a diff shows. The old file comes within a survey's answer, and
// must leave room there for the rest.
func (c *Call) maxDiff() int64 {
	room := c.Host.MaxOutput / 2
	setting, _ := c.Controller.Config.Ansible.Lookup("ANSIBLE_MAX_DIFF_SIZE", "defaults.max_diff_size")
	size, err := strconv.ParseInt(setting.Value, 10, 64)
	if err != nil {
		size = 104448
	} else if size <= 0 {
		size = room
	}
	return min(size, room)
}

// contentDiff compares a file with the start of the one that it replaces.
func (c *Call) contentDiff(o *original, old *node, before string) (*value.Map, error) {
	diff, limit := new(value.Map), c.maxDiff()
	switch {
	case !old.followed().exists():
		diff.Put("before", "")
	case strings.Contains(before[:min(len(before), 8192)], "\x00"):
		diff.Put("dst_binary", int64(1))
	case int64(len(before)) > limit:
		diff.Put("dst_larger", limit)
	default:
		diff.Update(value.MapOf("before_header", old.path, "before", before))
	}
	if o.size > limit {
		diff.Put("src_larger", limit)
		return diff, nil
	}
	after, err := o.all()
	if slices.Contains(after, 0) {
		diff.Put("src_binary", int64(1))
	} else {
		diff.Update(value.MapOf("after_header", cmp.Or(o.path, old.path), "after", string(after)))
	}
	return diff, err
}
