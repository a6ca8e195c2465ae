package value

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// Time is Python's date or datetime. One without a zone is held as if it were in UTC.
type Time struct {
	time.Time
	DateOnly, Zoned bool
}

// ISO is isoformat, with separator between the date and the time.
func (t Time) ISO(separator string) string {
	if t.DateOnly {
		return t.Format(time.DateOnly)
	}
	layout := time.TimeOnly
	if t.Nanosecond() >= 1000 {
		layout += ".000000"
	}
	if t.Zoned {
		layout += "-07:00"
	}
	return t.Format(time.DateOnly) + separator + t.Format(layout)
}

func (t Time) repr() string {
	if t.DateOnly {
		return t.Format("datetime.date(2006, 1, 2)")
	}
	rest := ""
	if micro := t.Nanosecond() / 1000; micro > 0 {
		rest = fmt.Sprintf(", %d, %d", t.Second(), micro)
	} else if t.Second() > 0 {
		rest = fmt.Sprint(", ", t.Second())
	}
	return fmt.Sprintf("datetime.datetime(%s, %d, %d%s)", t.Format("2006, 1, 2"), t.Hour(), t.Minute(), rest)
}

// Delta is Python's timedelta, in microseconds.
type Delta int64

const microsInDay = 86400e6

// Parts returns the days, which alone may be negative, and the seconds and microseconds beyond them.
func (d Delta) Parts() (days, seconds, micros int64) {
	days, rest := int64(d)/microsInDay, int64(d)%microsInDay
	if rest < 0 {
		days, rest = days-1, rest+microsInDay
	}
	return days, rest / 1e6, rest % 1e6
}

func (d Delta) String() string {
	days, seconds, micros := d.Parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros > 0 {
		text += fmt.Sprintf(".%06d", micros)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

var yamlTime = lazyregexp.New(`^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+])(\d\d?)(?::(\d\d))?))?$`)

func parseTime(text string) (Time, bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return Time{}, false
	}
	match := yamlTime().FindStringSubmatch(text)
	if match == nil {
		date, err := time.Parse(time.DateOnly, text)
		return Time{Time: date, DateOnly: true}, err == nil
	}
	match[7] = (match[7] + strings.Repeat("0", 6))[:6]
	var n [12]int
	for i, digits := range match {
		n[i], _ = strconv.Atoi(digits) // a part that is absent is zero
	}
	offset := n[10]*3600 + n[11]*60
	if match[9] == "-" {
		offset = -offset
	}
	at := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, time.FixedZone("", offset))
	return Time{Time: at, Zoned: match[8] != ""}, at.Day() == n[3] && int(at.Month()) == n[2]
}

// LocalTime returns what a clock in t's zone shows, as a Time without a zone.
func LocalTime(t time.Time) Time {
	_, offset := t.Zone()
	return Time{Time: t.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Microsecond)}
}
