package facts

import (
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/value"
)

// The name of summer time is that of January or of July, whichever is further ahead.
var dateTime = &family{name: "date_time", min: true, parse: parseDateTime, probes: []*probe{{script: `_part date
_now=$(date '+%s %z %Z %N') && printf '%s\n' "$_now" && case $_now in *' UTC'*) ;; *)
	_t=$((${_now%% *} / 31557600 * 31557600))
	for _t in $_t $((_t + 15778800)); do date -d @$_t '+%s %z %Z' || date -r $_t '+%s %z %Z'; done
esac`}}}

func parseDateTime(r *report) {
	lines := rows(r.part("date"))
	if lines == nil {
		r.Warn("the host's date gave no answer, so there is no fact date_time")
		return
	}
	now, summer := lines[0], lines[len(lines)-1]
	if len(lines) == 3 && number(lines[1].at(1)) > number(summer.at(1)) {
		summer = lines[1]
	}
	offset := number(now.at(1))
	t := time.Unix(number(now[0]), number(now.at(3))).In(time.FixedZone("", int(offset/100*3600+offset%100*60)))
	epoch := strconv.FormatInt(t.Unix(), 10)
	fields := value.MapOf("epoch", epoch, "epoch_int", epoch, "tz", now.at(2), "tz_dst", summer.at(2), "tz_offset", now.at(1),
		"iso8601", timefmt.Format(t.UTC(), "%Y-%m-%dT%H:%M:%SZ"), "iso8601_micro", timefmt.Format(t.UTC(), "%Y-%m-%dT%H:%M:%S.%fZ"))
	for field := range strings.FieldsSeq(`year=%Y month=%m day=%d hour=%H minute=%M second=%S weekday=%A weekday_number=%w weeknumber=%W
		date=%Y-%m-%d time=%H:%M:%S iso8601_basic=%Y%m%dT%H%M%S%f iso8601_basic_short=%Y%m%dT%H%M%S`) {
		name, format, _ := strings.Cut(field, "=")
		fields.Put(name, timefmt.Format(t, format))
	}
	r.set("date_time", fields)
}
