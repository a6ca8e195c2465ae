package modules

import (
	"fmt"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// universalNewlines gives text the line ends that Python reads it with.
var universalNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// textEdit is a change to the text of the file that the option path names.
type textEdit struct {
	*change
	old           *node
	before, after string
	// message says what was edited, and is empty if nothing was.
	message string
	// alias is as in a write. Backup and delta are what save has done.
	alias, backup string
	delta         *delta
}

// planEdit surveys a path along with its content, if it leads to a regular file.
func (c *Call) planEdit(path string) (*change, error) {
	s := c.surveyAttributes(path)
	s.read(fmt.Sprintf("[ ! -f %s ] || cat %[1]s", operand(path)))
	return c.plan(s)
}

// openText reads the file, which may be missing only if it is optional. The caller holds the path's lock.
func (c *Call) openText(optional bool) (*textEdit, error) {
	path := c.Args.Text("path")
	if _, err := c.charset("encoding"); err != nil {
		return nil, declinef("the encoding %q", c.Args.Text("encoding"))
	}
	ch, err := c.planEdit(path)
	if err != nil {
		return nil, err
	}
	named := ch.view.at(path)
	e := &textEdit{change: ch, old: named.followed(), alias: path}
	switch {
	case e.old.kind == kindFolder:
		c.set("rc", int64(256))
		return nil, failf("Path %s is a directory !", path)
	case !e.old.exists() && !optional:
		c.set("rc", int64(257))
		return nil, failf("Path %s does not exist !", path)
	case e.old.path == "" || e.old.exists() && e.old.kind != kindRegular:
		return nil, declinef("%s is not a regular file", path)
	case ch.view.status != 0:
		return nil, failf("cannot read %s: %s", path, ch.view.reason)
	case named.kind == kindLink && c.setsAttributes():
		return nil, declinef("attributes for %s, which is a link", path)
	}
	e.before, err = c.decode("encoding", ch.view.content)
	return e, err
}

// rejectedText words the failure of validate as the modules that edit text do.
func rejectedText(status int, _, stderr string) error {
	return failf("failed to validate: rc:%d error:%s", status, stderr)
}

// save writes the file if it was edited, sets its attributes, and reports changed and msg.
func (e *textEdit) save() error {
	e.delta = newDelta()
	w := &write{old: e.old, alias: e.alias, mode: e.Args.Value("mode"), delta: e.delta, invalid: rejectedText}
	encoded, err := e.encode("encoding", e.after)
	switch {
	case err != nil:
	case e.message != "" && !e.Check:
		if w.source = textSource(encoded); !e.old.exists() {
			e.step("Error creating "+folderOf(e.old.path), fmt.Sprintf("[ -d %s ] || mkdir -p %[1]s", operand(folderOf(e.old.path))))
		}
		err = e.write(e.old.path, w)
	case e.old.exists():
		if err = e.attribute(e.old, w.mode, e.delta); err == nil {
			err = e.commit()
		}
	}
	if err != nil {
		return err
	}
	message := e.message
	if e.delta.after.Len() > 0 {
		message = strings.TrimPrefix(message+" and ownership, perms or SE linux context changed", " and ")
	}
	e.backup = w.backup
	e.set("changed", e.message != "" || e.any, "msg", message)
	return nil
}

// diffs returns those of the content and of the attributes, after save.
func (e *textEdit) diffs() any {
	path := e.Args.Text("path")
	content := value.MapOf("before", "", "after", "", "before_header", path+" (content)", "after_header", path+" (content)")
	if e.Diff {
		content.Update(value.MapOf("before", e.before, "after", e.after))
	}
	if e.Check && !e.old.exists() {
		return content
	}
	attributes := value.MapOf("before_header", path+" (file attributes)", "after_header", path+" (file attributes)")
	if e.delta.after.Len() > 0 {
		attributes.Update(e.delta.diff())
	}
	return value.ListOf([]any{content, attributes})
}
