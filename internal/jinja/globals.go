package jinja

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	globals.add("", builtins{
		"range(first, stop=None, step=1)":         rangeOf,
		"dict(source~=None, **named?)":            func(a *args) any { return a.toDict(a.v[0], a.named) },
		"namespace(source~=None, **named?)":       func(a *args) any { return &object{namespace, *a.toDict(a.v[0], a.named)} },
		"cycler(*items~)":                         cycler,
		"lipsum(n=5, html=True, min=20, max=100)": lipsum,
		"joiner(sep=', ')": func(a *args) any {
			var next any = ""
			return &function{"joiner", func(*frame, call) (text any) {
				text, next = next, a.v[0]
				return text
			}}
		},
		"undef(hint='Mandatory variable has not been overridden')": func(a *args) any { return a.undefined("%s", a.printed(0)) },
		"now(utc=False, fmt=None)": func(a *args) any {
			a.unsteady("the time")
			now := time.Now().Truncate(time.Microsecond)
			if a.flag(0) {
				now = now.UTC()
			}
			if a.v[1] != nil {
				return timefmt.Format(now, a.text(1))
			}
			return value.LocalTime(now)
		},
		"lookup|query|q(name, *terms?, **options?)": lookup,
	})
}

func rangeOf(a *args) any {
	start, stop, step := 0, a.whole(0), a.whole(2)
	if a.v[1] != nil {
		start, stop = stop, a.whole(1)
	}
	a.require(step != 0, "the step is 0")
	count := max(0, min((float64(stop)-float64(start))/float64(step), 2*maxItems))
	a.roomForItems(int(count), 1)
	items := make([]any, 0, int(count)+1)
	for i := 0; float64(i) < count; i++ {
		items = append(items, int64(start+i*step))
	}
	return items
}

func cycler(a *args) any {
	a.require(len(a.rest) > 0, "there is nothing to cycle through")
	state, at := &object{kind: "cycler"}, 0
	move := func(to int) any {
		before := a.rest[at]
		at = to % len(a.rest)
		state.Put("current", a.rest[at])
		return before
	}
	move(0)
	state.Put("next", &function{"next", func(*frame, call) any { return move(at + 1) }})
	state.Put("reset", &function{"reset", func(*frame, call) any {
		move(0)
		return nil
	}})
	return state
}

func lipsum(a *args) any {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor ut labore et magna aliqua")
	least, most := max(1, a.whole(2)), max(1, a.whole(2), a.whole(3))
	a.roomForItems(a.whole(0), most)
	var paragraphs []string
	for range a.whole(0) {
		some := make([]string, least+rand.N(max(1, most-least)))
		for i := range some {
			some[i] = words[rand.N(len(words))]
		}
		paragraphs = append(paragraphs, capitalize(strings.Join(some, " "))+".")
	}
	if a.flag(1) {
		return "<p>" + strings.Join(paragraphs, "</p>\n<p>") + "</p>"
	}
	return strings.Join(paragraphs, "\n\n")
}
