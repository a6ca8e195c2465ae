package modules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
)

// view is the answer to a survey.
type view struct {
	nodes   map[string]*node    // by spelling
	walked  map[string][]string // the names below each folder, by its spelling
	partial []string            // the folders that could not be walked in full
	notes   map[string]string
	content string
	// status is that of the last question, and reason the system's words for the last thing that went wrong.
	status int
	reason string
}

// at returns the node at a path, which may be one that does not exist.
func (v *view) at(path string) *node {
	var n node
	if found := v.nodes[spelling(path)]; found != nil {
		n = *found
	}
	n.path = path
	return &n
}

// below returns the relative paths that a walk found, each after those of its folders.
func (v *view) below(folder string) []string {
	return slices.Sorted(slices.Values(v.walked[spelling(folder)]))
}

func (v *view) number(note string, base int) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(v.notes[note]), base, 64)
	return n, err == nil
}

// reasonOf returns the end of a program's last complaint, such as "Permission denied".
func reasonOf(stderr string) string {
	stderr = strings.TrimSpace(stderr)
	return strings.TrimSpace(stderr[max(strings.LastIndexByte(stderr, '\n'), strings.LastIndex(stderr, ": "))+1:])
}

// viewParser reads the records of a survey. Within a walk, names are relative to a folder.
type viewParser struct {
	*view
	rest, folder string
	last         []*node // of the latest stat
}

func (p *viewParser) field() (text string) {
	text, p.rest, _ = strings.Cut(p.rest, "\x00")
	return text
}

func (p *viewParser) node(name string) *node {
	if p.folder != "" && strings.HasPrefix(name, "./") {
		name = within(p.folder, name[2:])
	}
	if p.nodes[name] == nil {
		p.nodes[name] = &node{sums: map[string]string{}}
	}
	return p.nodes[name]
}

// maxPaths is more than an honest answer has room for. Each takes far more memory than the shortest mention.
const maxPaths = 2_000_000

func (p *viewParser) full() bool { return len(p.nodes) > maxPaths }

func parseView(ran shell.Result) (*view, error) {
	p := viewParser{rest: ran.Stdout, view: &view{
		nodes: map[string]*node{}, walked: map[string][]string{}, notes: map[string]string{}, status: ran.Status, reason: reasonOf(ran.Stderr),
	}}
	for p.field(); p.rest != ""; {
		if err := p.record(p.field()); err != nil {
			return nil, err
		} else if p.full() {
			return nil, fault.New("the host's answer names more than %d paths", maxPaths)
		}
	}
	return p.view, nil
}

func (p *viewParser) record(kind string) error {
	switch kind {
	case "stat":
		return p.stat(p.field())
	case "link":
		n := p.node(p.field())
		n.realpath, n.readlink = p.field(), strings.TrimSuffix(p.field(), "\n")
		targets, err := parseNodes(p.field())
		if len(targets) > 0 {
			n.target = targets[0]
		}
		return err
	case "flags":
		n := p.node(p.field())
		letters, _, _ := strings.Cut(p.field(), " ")
		n.flags = strings.ReplaceAll(letters, "-", "")
	case "sum":
		tool, n := p.field(), p.node(p.field())
		n.sums[strings.TrimSuffix(tool, "sum")], _, _ = strings.Cut(p.field(), " ")
	case "sums":
		tool := p.field()
		for line := range strings.Lines(p.field()) {
			sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
			if p.node(name).sums[strings.TrimSuffix(tool, "sum")] = sum; p.full() {
				break
			}
		}
	case "in":
		p.folder = p.field()
	case "walked":
		for _, n := range p.last {
			p.walked[p.folder] = append(p.walked[p.folder], strings.TrimPrefix(n.path, "./"))
		}
		p.last = nil
	case "partial":
		p.partial = append(p.partial, p.field())
	case "note":
		name := p.field()
		p.notes[name] = p.field()
	case "content":
		p.content, p.rest = p.rest, ""
	case "lacks":
		return fault.New("the host lacks the program %s", p.field())
	default:
		return fault.New("the host's answer is garbled")
	}
	return nil
}

func (p *viewParser) stat(printed string) error {
	nodes, err := parseNodes(printed)
	if err != nil {
		return err
	} else if len(nodes) == 0 || nodes[len(nodes)-1].path != "/" {
		return Declined{"the program stat does not work on the host as that of coreutils or BusyBox does: " + p.reason}
	}
	p.last = nodes[:len(nodes)-1]
	for _, found := range nodes {
		n := p.node(found.path)
		found.sums, found.flags, found.readlink, found.realpath, found.target = n.sums, n.flags, n.readlink, n.realpath, n.target
		*n = *found
	}
	return nil
}
