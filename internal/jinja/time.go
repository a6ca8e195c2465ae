package jinja

import (
	"math"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/value"
)

var timeMethods = map[string]*table{}

func init() {
	at := func(a *args) value.Time { return a.v[0].(value.Time) }
	timeMethods["date"] = newTable("method", builtins{
		"strftime(t, format)":   func(a *args) any { return timefmt.Format(at(a).Time, a.text(1)) },
		"isoformat(t, sep='T')": func(a *args) any { return at(a).ISO(a.text(1)) },
		"weekday(t)":            func(a *args) any { return (int(at(a).Weekday()) + 6) % 7 },
		"isoweekday(t)":         func(a *args) any { return (int(at(a).Weekday())+6)%7 + 1 },
		"date(t)": func(a *args) any {
			return value.Time{Time: value.LocalTime(at(a).Time).Truncate(24 * time.Hour), DateOnly: true}
		},
		"replace(t, year=None, month=None, day=None, hour=None, minute=None, second=None, microsecond=None)": func(a *args) any {
			t := at(a)
			day := a.wholeOr(3, t.Day())
			t.Time = time.Date(a.wholeOr(1, t.Year()), time.Month(a.wholeOr(2, int(t.Month()))), day, a.wholeOr(4, t.Hour()),
				a.wholeOr(5, t.Minute()), a.wholeOr(6, t.Second()), a.wholeOr(7, t.Nanosecond()/1000)*1000, t.Location())
			a.require(t.Day() == day, "there is no such day or time")
			return t
		},
		"isocalendar(t)": func(a *args) any {
			year, week := at(a).ISOWeek()
			return value.Tuple{int64(year), int64(week), int64(at(a).Weekday()+6)%7 + 1}
		},
		"timestamp(t)": func(a *args) any {
			t := at(a).Time
			if !at(a).Zoned {
				t = inZone(t, time.Local)
			}
			return float64(t.UnixMicro()) / 1e6
		},
	})
	timeMethods["datetime"] = timeMethods["date"]
	timeMethods["timedelta"] = newTable("method", builtins{
		"total_seconds(d)": func(a *args) any { return float64(a.v[0].(value.Delta)) / 1e6 },
	})
	filters.add("", builtins{
		"to_datetime(s, format='%Y-%m-%d %H:%M:%S')": func(a *args) any {
			t, err := timefmt.Parse(strings.Join(strings.Fields(a.text(0)), " "), strings.Join(strings.Fields(a.text(1)), " "))
			a.require(err == nil, "the text does not match the format %q", a.text(1))
			return value.Time{Time: t, Zoned: strings.Contains(a.text(1), "%z")}
		},
		"strftime(format, second=None, utc=False)": func(a *args) any {
			if a.v[1] == nil {
				a.unsteady("the time")
			}
			t := time.Now()
			if a.v[1] != nil {
				seconds, ok := toFloat(a.v[1])
				a.require(ok, "second must be a number")
				t = time.UnixMicro(int64(math.Round(seconds * 1e6)))
			}
			if a.flag(2) {
				t = t.In(time.FixedZone("GMT", 0))
			}
			return timefmt.Format(t, a.text(0))
		},
	})
}

// inZone returns the time that a clock in zone shows when it reads as t does.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

func timeAttribute(owner any, name string) (any, bool) {
	var all map[string]int
	if t, ok := owner.(value.Time); ok {
		all = map[string]int{
			"year": t.Year(), "month": int(t.Month()), "day": t.Day(),
			"hour": t.Hour(), "minute": t.Minute(), "second": t.Second(), "microsecond": t.Nanosecond() / 1000,
		}
	} else {
		days, seconds, micros := owner.(value.Delta).Parts()
		all = map[string]int{"days": int(days), "seconds": int(seconds), "microseconds": int(micros)}
	}
	n, ok := all[name]
	return int64(n), ok
}
