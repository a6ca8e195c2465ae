package modules

import (
	"fmt"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

const defaultTimeFormat = "%Y%m%d%H%M.%S"

// fileTime is a time that the module file is to set. Its key is atime or mtime.
type fileTime struct {
	key, option string
	now         bool
}

// surveyTimes reads the options for times, and asks the host what moment each is in its time zone.
func (c *Call) surveyTimes(s *survey, nowByDefault bool) (times []fileTime, err error) {
	zone := ""
	if name, set := shell.Variable(c.Host.Env, "TZ"); set {
		zone = "TZ=" + words.Join(name) + " "
	}
	for _, t := range []fileTime{{key: "mtime", option: "modification_time"}, {key: "atime", option: "access_time"}} {
		switch text, format := c.Args.Text(t.option), c.Args.Text(t.option+"_format"); {
		case text == "now" || !c.Args.Has(t.option) && nowByDefault:
			t.now = true
		case text == "preserve" || !c.Args.Has(t.option):
			continue
		default:
			parsed, err := timefmt.Parse(text, format)
			if err != nil {
				return nil, failf("Error while obtaining timestamp for time %s using format %s: time data '%[1]s' does not match format '%[2]s'", text, format)
			}
			s.note(t.key, zone+words.Join("date", "-d", parsed.Format(time.DateTime), "+%s"))
		}
		times = append(times, t)
	}
	return times, nil
}

// setTimes sets those that differ. When both are now, that takes only the right to write.
func (ch *change) setTimes(n *node, times []fileTime, d *delta) error {
	for _, t := range times {
		had, want := map[string]time.Time{"atime": n.atime, "mtime": n.mtime}[t.key], time.Now()
		if n.planned {
			had = want.Add(-time.Microsecond)
		}
		command := "touch -c -" + t.key[:1]
		if !t.now {
			seconds, ok := ch.view.number(t.key, 10)
			if !ok {
				return failf("Error while obtaining timestamp for time %s: the host's time zone has no such time", ch.Args.Text(t.option))
			}
			want, command = time.Unix(seconds, 0), fmt.Sprintf("%s -d @%d", command, seconds)
		} else if len(times) == 2 && times[0].now == times[1].now {
			command = "touch -c"
		}
		if n.kind == kindLink {
			command += " -h"
		}
		if !want.Equal(had) {
			d.note(t.key, pythonTime(had), pythonTime(want))
			ch.share(phaseTimes, "Error while updating modification or access time", command, operand(n.path))
		}
	}
	return nil
}
