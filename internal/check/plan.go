package check

import (
	"cmp"

	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fault"
)

// Step is a delegated task, or else an include or a play that cannot be seen into.
type Step struct {
	Play    string   `json:"play"`
	Task    string   `json:"task"`
	Source  string   `json:"source"`
	Reaches []*Reach `json:"reaches"`

	playAt string
}

// Reach is where a step goes for some of the play's hosts. It has a route, or else is unknown or refused.
type Reach struct {
	For      []string `json:"for"`
	Delegate string   `json:"delegate,omitempty"`
	Route    *Way     `json:"route,omitempty"`
	Unknown  string   `json:"unknown,omitempty"`
	Refused  string   `json:"refused,omitempty"`
	// DependsOn is what decides whether it runs at all, if only a run can tell.
	DependsOn string `json:"depends_on,omitempty"`

	has map[string]bool
}

type plan struct {
	steps   []*Step
	byPlace map[[2]string]*Step
	reaches map[reachKey]*Reach
}

type reachKey struct {
	step  *Step
	way   *Way
	texts [4]string
}

func (p *plan) add(v *engine.Visit, way *Way) {
	if p.byPlace == nil {
		p.byPlace, p.reaches = map[[2]string]*Step{}, map[reachKey]*Reach{}
	}
	place := [2]string{v.PlayAt.String(), v.At.String()}
	if p.byPlace[place] == nil {
		p.byPlace[place] = &Step{Play: v.Play, Task: v.Task, Source: place[1], playAt: place[0]}
		p.steps = append(p.steps, p.byPlace[place])
	}
	step, reach := p.byPlace[place], &Reach{For: []string{}, Delegate: v.Name, Unknown: v.Unknown, DependsOn: v.Maybe, has: map[string]bool{"": true}}
	if why := cmp.Or(v.Refusal, v.Failure); why != nil {
		reach.Refused = fault.FirstLine(why)
	} else if v.Route != nil {
		reach.Route = way
	}
	key := reachKey{step, reach.Route, [4]string{reach.Delegate, reach.Unknown, reach.Refused, reach.DependsOn}}
	if p.reaches[key] == nil {
		p.reaches[key], step.Reaches = reach, append(step.Reaches, reach)
	}
	if reach = p.reaches[key]; !reach.has[v.Host] {
		reach.For, reach.has[v.Host] = append(reach.For, v.Host), true
	}
}
