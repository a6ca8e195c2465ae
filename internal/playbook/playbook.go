// Package playbook loads playbooks and roles into trees of tasks, and refuses what is wrong with them
// as early as that can be known. It runs nothing. It may import modules, bridge and lookup.
//
// A play is a tree of Tasks. Blocks, imports, roles and the play itself are inner nodes, whose keywords
// their descendants inherit. A dynamic include is a leaf until it runs; what it brings in then hangs
// under a node that stands in its place, with only its variables and what it says to apply.
package playbook

import (
	"iter"
	"slices"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// Playbook is one file that was named on the command line, with all that it imports.
type Playbook struct {
	Name  string
	Plays []*Play
	Uses  []Use
}

// Play is read-only once loaded.
type Play struct {
	// Root has the play's keywords, and its parents those of the imports that led to it.
	Root *Task
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]*Task
	// Gather is the task that gathers facts.
	Gather *Task
	Offer
	Prompts []Prompt
}

// Offer is what loading adds to a play besides tasks.
type Offer struct {
	// Handlers are in the order in which they run. Of two with one name, the later group's is notified.
	Handlers [][]*Task
	// Roles are those whose variables the whole play sees.
	Roles []*Role
}

// Kind tells the nodes of a play apart.
type Kind int

// The kinds of task.
const (
	Block        Kind = iota // or any other inner node but the next
	RoleBody                 // a role's own tasks, without its dependencies
	Module                   // a call of one
	Meta                     // its action is the argument modules.FreeForm
	IncludeTasks             // its file is the argument "file"
	IncludeRole
)

// Task is one node of a play.
type Task struct {
	Kind   Kind
	At     value.Pos
	Dir    string // of the file that holds it
	Parent *Task
	Play   *Play
	Role   *Role // the innermost, or nil

	Keywords *value.Map
	// Params are the variables of a dynamic include, which beat all but the extra ones.
	Params *value.Map

	// Action is a leaf's module as it is written. Module is nil if that is a template.
	Action string
	Module *modules.Module
	Arguments
	// LoopWith is the lookup of a with_ keyword, whose terms are under the keyword "loop".
	LoopWith  string
	IsHandler bool

	Block, Rescue, Always []*Task
}

// Arguments are a task's, unrendered.
type Arguments struct {
	Args *value.Map
	// Maps are templates, each of which stands for a map of further, weaker arguments.
	Maps []value.Entry
}

// Lineage yields t and then its ancestors.
func (t *Task) Lineage() iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for node := t; node != nil && yield(node); {
			node = node.Parent
		}
	}
}

// Gathered returns each use of a keyword by t's ancestors and by t, outermost first.
func (t *Task) Gathered(keyword string) (uses []value.Entry) {
	for node := range t.Lineage() {
		if e, ok := node.Keywords.Get(keyword); ok && e.Value != nil {
			uses = append(uses, e)
		}
	}
	slices.Reverse(uses)
	return uses
}

// Name returns the task's own name as it is written, or "".
func (t *Task) Name() string {
	name, _ := value.Text(t.Keywords.Value("name"))
	return name
}

// SearchPath returns the folders in which the task's files are looked for. The last is the playbook's.
func (t *Task) SearchPath() (path []string) {
	for role := t.Role; role != nil; role = role.Parent {
		path = append(path, role.Dir)
	}
	top := t.Play.Root.Dir
	if t.Dir != top && !slices.Contains(path, t.Dir) {
		path = append(path, t.Dir)
	}
	return append(path, top)
}

// Leaves yields the tasks under some nodes that do something, in the order in which they are written.
func Leaves(nodes []*Task) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for _, node := range nodes {
			if node.Kind > RoleBody && !yield(node) {
				return
			}
			for leaf := range Leaves(slices.Concat(node.Block, node.Rescue, node.Always)) {
				if !yield(leaf) {
					return
				}
			}
		}
	}
}

func (t *Task) child(kind Kind, at value.Pos, keywords *value.Map) *Task {
	return &Task{Kind: kind, At: at, Dir: t.Dir, Parent: t, Play: t.Play, Role: t.Role, Keywords: keywords, IsHandler: t.IsHandler}
}

// Bare returns a play that sets nothing, and only reaches the hosts of a pattern, by a Gather of this name that has no module.
func Bare(dir, pattern, name string) *Play {
	play := new(Play)
	play.Root = &Task{Play: play, Dir: dir, Keywords: value.MapOf("hosts", value.Name(pattern), "gather_facts", true)}
	play.Gather = play.Root.child(Module, value.Pos{}, value.MapOf("name", name, "tags", "always"))
	return play
}
