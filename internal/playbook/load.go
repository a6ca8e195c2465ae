package playbook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

const (
	maxImportDepth  = 300    // nodes, of which each file takes two
	maxIncludeDepth = 3000   // the same, for tasks that include themselves until they are done
	maxTasks        = 500000 // in one playbook, or one include
)

// Loader is safe for concurrent use if Render is.
type Loader struct {
	Files                      lookup.Controller
	Bridge                     *bridge.Bridge
	RolesPath, CollectionsPath []string
	PrivateRoleVars            bool
	// Render renders the name of something to import, with the variables that a node has without a host.
	Render func(e value.Entry, within *Task) (any, error)
}

// loading is the state of one Load or Include.
type loading struct {
	*Loader
	offer Offer
	uses  []Use
	size  int
	// unsure is set after a meta task or a dynamic include, which may end the play or bring in more plugins.
	unsure bool
	// dynamic holds all through an Include, and including only until it has reached what it names.
	dynamic, including bool
}

// Load reads a playbook that is named on the command line. What it uses may be missing; see Refusal.
func (l *Loader) Load(name string) (*Playbook, error) {
	in := &loading{Loader: l}
	plays, err := in.playbook(name, l.Files.Config.Caller.Dir, nil)
	return &Playbook{name, plays, in.uses}, err
}

// playbook loads the plays of a file, under the import that names it.
func (l *loading) playbook(name, from string, by *Task) (plays []*Play, err error) {
	path, collection := l.locatePlaybook(name, from)
	if _, err := os.Stat(path); err != nil {
		missing := fault.New("the playbook %s could not be found: %v", name, textfile.Reason(err))
		if by != nil {
			missing = missing.At(by.At)
		}
		return nil, NotFound{missing}
	}
	document, err := l.Files.Data(path)
	at := value.Pos{File: l.Files.Shown(path), Line: 1}
	items, _ := value.Items(document)
	if err != nil {
		return nil, err
	} else if len(items) == 0 {
		return nil, fault.At(at, "a playbook must be a list of plays").WithHint(`start each play with a dash, as in "- hosts: all"`)
	}
	if l.Bridge.Offer(filepath.Dir(path), true); collection != "" {
		by = &Task{At: at, Dir: filepath.Dir(path), Parent: by, Keywords: value.MapOf("collections", collection)}
	}
	for _, item := range items {
		written, isMap := item.(*value.Map)
		if at = startOf(item, at); !isMap {
			return nil, fault.At(at, "a play after this line is not a map")
		}
		play := new(Play)
		play.Root = &Task{At: at, Dir: filepath.Dir(path), Parent: by, Play: play}
		more := []*Play{play}
		if i := slices.IndexFunc(written.Entries(), func(e value.Entry) bool { return ShortName(e.Name()) == "import_playbook" }); i >= 0 {
			more, err = l.importPlaybook(play.Root, written, written.Entries()[i])
		} else {
			err = l.play(play, written)
		}
		if plays = append(plays, more...); err != nil {
			return nil, err
		}
	}
	return plays, nil
}

func (l *loading) importPlaybook(node *Task, written *value.Map, file value.Entry) (_ []*Play, err error) {
	if node.Keywords, err = checked(written, "import_playbook", append([]string{file.Name(), "when"}, strings.Fields(everywhere)...)); err != nil {
		return nil, err
	}
	for _, e := range written.Entries() {
		if e.Key != file.Key && !slices.Contains(importKeywords, e.Name()) {
			node.Keywords.Delete(e.Key)
			l.Files.Warn(fault.At(e.Pos, "%s has no effect on import_playbook, as in Ansible", e.Name()).WithHint("give it to each play"))
		}
	}
	if l.size++; len(slices.Collect(node.Lineage())) > maxImportDepth || l.size > maxTasks {
		return nil, fault.At(node.At, "playbooks import one another more than %d deep, or too often", maxImportDepth).WithHint("does one import itself?")
	}
	name, err := l.Render(file, node)
	if err != nil {
		return nil, err
	}
	return l.playbook(strings.TrimSpace(value.Str(name)), node.Dir, node)
}

func (l *loading) play(play *Play, written *value.Map) (err error) {
	root := play.Root
	if root.Keywords, err = checked(written, "a play", playKeywords); err != nil {
		return err
	}
	if user, ok := written.Get("user"); ok {
		if _, both := written.Get("remote_user"); both {
			return fault.At(user.Pos, "the play has both user and remote_user").WithHint("keep remote_user")
		}
		root.Keywords.Set(value.Entry{Key: "remote_user", Value: user.Value, Pos: user.Pos})
	}
	if hosts := value.AsList(written.Value("hosts")); len(hosts) == 0 || slices.Contains(hosts, nil) || hosts[0] == "" {
		return fault.At(root.At, "the play has no hosts").WithHint(`give it a pattern, as in "hosts: all"`)
	}
	if play.Prompts, err = prompts(written); err != nil {
		return err
	}
	play.Gather = gathering(root)

	entry := func(keyword string) value.Entry {
		e, _ := written.Get(keyword)
		return e
	}
	l.offer = Offer{}
	if play.Sections[1], err = l.roles(entry("roles"), root); err != nil {
		return err
	}
	for _, use := range play.Sections[1] {
		if !l.PrivateRoleVars {
			l.offer.Roles = append(l.offer.Roles, use.Role)
		}
	}
	play.Offer = l.offer // the names of imports can use these roles' variables
	among := root.child(Block, root.At, nil)
	among.IsHandler = true
	handlers, err := l.tasks(entry("handlers"), among)
	l.offer.Handlers = append(l.offer.Handlers, slices.Collect(Leaves(handlers)))
	for i, keyword := range []string{"pre_tasks", "tasks", "post_tasks"} {
		if err == nil {
			var tasks []*Task
			tasks, err = l.tasks(entry(keyword), root)
			play.Sections[i] = append(play.Sections[i], tasks...)
		}
	}
	play.Offer = l.offer
	return err
}

func gathering(root *Task) *Task {
	t := root.child(Module, root.At, value.MapOf("name", "Gathering Facts", "run_once", false))
	t.Action, t.Module, t.Args = "gather_facts", modules.Find("gather_facts"), new(value.Map)
	if len(root.Gathered("tags")) == 0 {
		t.Keywords.Put("tags", "always")
	}
	for _, keyword := range []string{"gather_subset", "gather_timeout", "fact_path"} {
		if e, ok := root.Keywords.Get(keyword); ok && e.Value != nil {
			t.Args.Set(e)
		}
	}
	return t
}
