package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// list is --syntax-check, --list-hosts, --list-tasks and --list-tags. In JSON, each play is one line.
func (r *run) list(books []*playbook.Playbook) error {
	for _, book := range books {
		if !r.JSON {
			fmt.Fprintf(r.Stdout, "\nplaybook: %s\n", book.Name)
		}
		for i, loaded := range book.Plays {
			p := r.unstarted(loaded)
			if !r.ListHosts && !r.ListTasks && !r.ListTags {
				if err := p.scope(nil, p.Root).err; err != nil {
					return err
				}
				continue
			}
			listed, err := p.listing()
			if err != nil {
				return err
			}
			if r.JSON {
				line := value.MapOf("event", "listing", "playbook", book.Name)
				line.Update(listed)
				r.printJSON(line)
			} else {
				r.printListing(i+1, listed)
			}
		}
	}
	return nil
}

func (r *run) printJSON(line *value.Map) {
	fmt.Fprintf(r.Stdout, "%s\n", value.JSON{Comma: ",", Colon: ":"}.Append(nil, line))
}

func (p *play) listing() (*value.Map, error) {
	patterns, err := p.open()
	tags, tagsErr := p.tags(p.Root)
	if err := cmp.Or(err, tagsErr); err != nil {
		return nil, err
	}
	listed := value.MapOf("name", p.name, "pattern", value.ListOf(patterns), "tags", value.ListOf(tags))
	if p.ListHosts {
		listed.Put("hosts", p.hostList("ansible_play_hosts_all"))
	}
	tasks, all := new(value.List), []string{}
	for t := range playbook.Leaves(slices.Concat(p.Sections[:]...)) {
		tags, err := p.tags(t)
		if err != nil {
			return nil, err
		} else if p.wanted(tags) {
			name := t.Action
			if t.Name() != "" {
				name = fullName(t, t.Name())
			}
			tasks.Items, all = append(tasks.Items, value.MapOf("name", name, "source", t.At.String(), "tags", value.ListOf(tags))), append(all, tags...)
		}
	}
	if slices.Sort(all); p.ListTags {
		listed.Put("task_tags", value.ListOf(slices.Compact(all)))
	}
	if p.ListTasks {
		listed.Put("tasks", tasks)
	}
	return listed, nil
}

func (r *run) printListing(number int, listed *value.Map) {
	joined := func(list any, between string) string {
		var all []string
		for _, item := range value.AsList(list) {
			all = append(all, fault.Printable(value.Str(item)))
		}
		return strings.Join(all, between)
	}
	out := r.Stdout
	fmt.Fprintf(out, "\n  play #%d (%s): %s\tTAGS: [%s]\n", number, joined(listed.Value("pattern"), ","), joined(listed.Value("name"), ""), joined(listed.Value("tags"), ","))
	if r.ListHosts {
		hosts := value.AsList(listed.Value("hosts"))
		fmt.Fprintf(out, "    pattern: %s\n    hosts (%d):\n", value.Repr(listed.Value("pattern")), len(hosts))
		for _, name := range hosts {
			fmt.Fprintf(out, "      %s\n", joined(name, ""))
		}
	}
	if r.ListTasks {
		fmt.Fprintln(out, "    tasks:")
		for _, item := range value.AsList(listed.Value("tasks")) {
			task := item.(*value.Map)
			fmt.Fprintf(out, "      %s\tTAGS: [%s]\n", joined(task.Value("name"), ""), joined(task.Value("tags"), ", "))
		}
	}
	if r.ListTags {
		fmt.Fprintf(out, "      TASK TAGS: [%s]\n", joined(listed.Value("task_tags"), ", "))
	}
}
