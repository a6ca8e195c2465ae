package facts

import (
	"fmt"
	"path"
	"strings"

	"github.com/pinhop/pinhop/internal/ini"
	"github.com/pinhop/pinhop/internal/value"
)

// A program gets pipes of its own, so that what it leaves running cannot write into a later answer.
var local = &family{name: "local", min: true, parse: parseLocal, probes: []*probe{{script: `[ -n "$_facts" ] && for _p in "$_facts"/*.fact; do
	[ -f "$_p" ] || continue
	_part fact; printf %s "$_p"; _part fact-errors
	case $_p in /*) ;; *) _p=./$_p; esac
	if [ -x "$_p" ]; then
		{ _text=$(_as_task; exec "$_p" 2>&3 3>&-); _status=$?; _part fact-text; printf %s "$_text"; _part fact-status; echo $_status; } 3>&1 | cat
	else
		_part fact-text; cat "$_p"; _status=$?; _part fact-status; [ $_status = 0 ] && echo 0
	fi
done`}}}

func parseLocal(r *report) {
	found := new(value.Map)
	var file, errors, text string
	room := maxAnswer
	for _, p := range r.parts {
		switch p.name {
		case "fact":
			file = p.text
		case "fact-errors":
			errors = p.text
		case "fact-text":
			text = p.text
		case "fact-status":
			fact, problem := localFact(text, &room), "error loading facts as JSON or ini - please check content: "+file
			if status := strings.TrimSpace(p.text); status == "" {
				fact, problem = nil, fmt.Sprintf("Could not read fact (%s)", file)
			} else if status != "0" {
				fact, problem = nil, fmt.Sprintf("Failure executing fact script (%s), rc: %s, err: %s", file, status, errors)
			}
			if fact == nil {
				r.Warn(problem)
				fact = problem
			}
			found.Put(strings.TrimSuffix(path.Base(file), ".fact"), fact)
		}
	}
	r.set("local", found)
}

// localFact reads JSON or INI, and returns nil for any other text. What INI's defaults and references
// expand to is taken from room.
func localFact(text string, room *int) any {
	if parsed, err := value.ParseReply(text); err == nil {
		return parsed
	}
	var dialect ini.Dialect
	sections, err := dialect.Parse(text, "")
	if err != nil {
		return nil
	}
	fact := new(value.Map)
	for _, section := range sections.Entries() {
		keys, values := ini.Section(sections, section.Name()), new(value.Map)
		for _, e := range keys.Entries() {
			text, err := dialect.Interpolate(keys, e)
			const perKey = 64
			if *room -= perKey + len(text); err != nil || *room < 0 {
				return nil
			}
			values.Put(e.Key, text)
		}
		fact.Put(section.Key, values)
	}
	fact.Delete(ini.Defaults)
	return fact
}
