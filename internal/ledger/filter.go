package ledger

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
)

// lastRun is the Run of a Filter that means the latest run among the entries that the rest of the filter lets through.
const lastRun = "last"

// Filter chooses entries. What is zero lets all through.
type Filter struct {
	// Hosts are wildcards, of which one must match the name asked for, the host meant, its address, or a jump host.
	Hosts []string
	// Run is the beginning of a run's name.
	Run          string
	Since, Until time.Time
}

func (f *Filter) lets(e *Entry) bool {
	if e.Time.Before(f.Since) || !f.Until.IsZero() && e.Time.After(f.Until) || f.Run != lastRun && !strings.HasPrefix(e.Run, f.Run) {
		return false
	}
	names := []string{e.Name, e.Host, e.Address}
	for _, jump := range e.Jumps {
		names = append(names, jump.Host, jump.Address)
	}
	return f.Hosts == nil || slices.ContainsFunc(f.Hosts, func(wanted string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matches, _ := path.Match(strings.ToLower(wanted), strings.ToLower(name)) // what is no wildcard is a name
			return name != "" && (matches || name == wanted)
		})
	})
}

// lastRun settles which run is the last, and leaves out the entries of others.
func (f *Filter) lastRun(entries []*Entry) []*Entry {
	if f.Run != lastRun {
		return entries
	}
	for _, e := range slices.Backward(entries) {
		if e.Run != "" {
			f.Run = e.Run
			break
		}
	}
	return slices.DeleteFunc(entries, func(e *Entry) bool { return e.Run != f.Run })
}

// Moment reads a time as a person writes it: how long ago, or a date, a time of day or both, in now's zone.
func Moment(text string, now time.Time) (time.Time, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	} else if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	for _, written := range []string{strings.Replace(text, " ", "T", 1), now.Format("2006-01-02T") + text} {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if moment, err := time.ParseInLocation(layout, written, now.Location()); err == nil {
				return moment, nil
			}
		}
	}
	return time.Time{}, fault.New("%q is not a time", text).WithHint(`write how long ago, as 90m or 2d; or 14:30, 2031-05-17 or "2031-05-17 14:30"`)
}
