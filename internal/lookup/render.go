package lookup

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

const maxDepth = 30

// Template is a template file to render.
type Template struct {
	Name   string     // as it was written
	Path   string     // where it was found
	Dest   string     // where the result will go, if anywhere
	Syntax *value.Map // as in jinja.Env
}

// Render returns a template file's text, with the variables that Ansible adds for one.
func (c Controller) Render(t Template, vars jinja.Vars) (string, error) {
	return render(c, t, vars, (*jinja.Env).Text)
}

func render[T any](c Controller, t Template, vars jinja.Vars, as func(*jinja.Env, string, string, jinja.Vars) (T, error)) (none T, _ error) {
	if c.depth++; c.depth > maxDepth {
		return none, fault.At(t.Name, "templates look one another up more than %d deep", maxDepth)
	}
	info, err := os.Stat(t.Path)
	if err != nil {
		return none, textfile.Failure(t.Name, err)
	}
	source, err := c.Read(t.Path)
	if err != nil {
		return none, err
	}
	env := c.Env()
	env.Syntax, env.File = t.Syntax, func(name string) (string, error) {
		beside := Controller{Config: c.Config, Path: append(c.Path[:len(c.Path):len(c.Path)], filepath.Dir(t.Path))}
		path, err := beside.Find("templates", strings.TrimPrefix(name, "/"))
		if err != nil {
			return "", fs.ErrNotExist
		}
		return c.Read(path)
	}
	return as(env, source, t.Path, jinja.Over(c.about(t, info, vars), vars))
}

func (c Controller) about(t Template, info fs.FileInfo, vars jinja.Vars) *value.Map {
	host, _ := os.Hostname() // a machine without a name is called nothing
	uid := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
	if owner, err := user.LookupId(uid); err == nil {
		uid = owner.Username
	}
	about := value.MapOf(
		"template_host", host, "template_uid", uid, "template_path", t.Name, "template_fullpath", t.Path, "template_destpath", nil,
		"template_mtime", value.LocalTime(info.ModTime()), "template_run_date", value.LocalTime(time.Now()))
	if t.Dest != "" {
		about.Put("template_destpath", t.Dest)
	}
	about = value.MarkUnsafe(about).(*value.Map)
	if _, set, _ := jinja.Over(nil, vars).Get("ansible_managed"); !set { // an error comes again when the template reads a variable
		setting, _ := c.Config.Ansible.Lookup("", "defaults.ansible_managed")
		fields := strings.NewReplacer("{{", "{", "}}", "}", "{host}", "{{ template_host }}", "{uid}", "{{ template_uid }}", "{file}", "{{ template_path }}")
		about.Put("ansible_managed", timefmt.Format(info.ModTime(), fields.Replace(cmp.Or(setting.Value, "Ansible managed"))))
	}
	return about
}
