package playbook

import (
	"slices"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// Survey returns what a playbook uses besides what loading it has found: in variables, in template files, and in the
// dynamic includes whose names are no templates. What lies behind a condition on an include is not Needed.
func (l *Loader) Survey(book *Playbook) []Use {
	quiet := *l
	quiet.Files.Warn = func(error) {} // whatever is wrong there is told when it is reached
	s := survey{loading: &loading{Loader: &quiet}, seen: map[any]bool{}}
	for _, play := range book.Plays {
		s.tasks(slices.Concat(slices.Concat(play.Sections[:]...), slices.Concat(play.Handlers...)))
	}
	return s.uses
}

type survey struct {
	*loading
	seen map[any]bool // targets, and maps of variables
}

func (s survey) tasks(nodes []*Task) {
	for t := range Leaves(nodes) {
		for node := range t.Lineage() {
			if s.variables(node.Vars()); node.Role != nil {
				s.variables(node.Role.Defaults, node.Role.Vars, node.Role.Given, node.Role.Params)
			}
		}
		if name, isText := t.Args.Value("src").(string); isText && t.Module != nil && t.Module.Name == "template" && !value.IsTemplate(name) {
			s.template(t, name)
		} else if t.Kind >= IncludeTasks {
			s.include(t)
		}
	}
}

func (s survey) variables(all ...*value.Map) {
	for _, vars := range all {
		if !s.seen[vars] {
			s.seen[vars] = true
			for _, e := range vars.Entries() {
				uses, _ := jinja.Check(e.Value, e.Pos) // it may never be used
				s.notePlugins(uses, false)
			}
		}
	}
}

func (s survey) template(t *Task, name string) {
	files := s.Files
	files.Path = t.SearchPath()
	if path, err := files.Find("templates", name); err == nil {
		source, _ := files.Read(path) // what is wrong with it is the task's to tell
		uses, _ := jinja.CheckFile(source, files.Shown(path))
		s.notePlugins(uses, false)
	}
}

func (s survey) include(t *Task) {
	args := t.Args.Clone()
	args.Delete("apply")
	target, err := t.Target(args)
	if err != nil || value.IsTemplate(value.Repr(args)) || s.seen[target] {
		return
	}
	s.seen[target] = true
	from, in := len(s.uses), &loading{Loader: s.Loader, dynamic: true, including: true}
	if node, err := in.include(t, target, nil); err == nil {
		s.uses = append(s.uses, in.uses...)
		s.tasks(slices.Concat(node.Block, slices.Concat(in.offer.Handlers...)))
	}
	for i := from; i < len(s.uses) && len(t.Gathered("when")) > 0; i++ {
		s.uses[i].Needed = false
	}
}
