package modules

import (
	"fmt"

	"github.com/pinhop/pinhop/internal/words"
)

// link makes a link in the place of a node, which may be missing, or a folder only if that is empty.
// Anything that does not lead to a folder is replaced atomically.
func (ch *change) link(old *node, to string, symbolic bool) {
	command, dest := "ln "+operand(to), operand(old.path)
	if symbolic {
		command = "ln -s -- " + words.Join(to)
	}
	switch {
	case !old.exists():
		ch.step("Error while linking", command+" "+dest)
	case old.kind == kindFolder:
		ch.step("the directory "+old.path+" is not empty, refusing to convert it", "rmdir "+dest)
		ch.step("Error while linking", command+" "+dest)
	case old.leadsToFolder(): // without -T, which an old BusyBox lacks, mv would go into the folder
		ch.step("Error while replacing", fmt.Sprintf("%s %s && { mv -fT %[2]s %s || { [ -L %[3]s ] && rm -f %[3]s && mv -f %[2]s %[3]s; }; }",
			command, operand(ch.temporary(old.path)), dest))
	default:
		ch.step("Error while replacing", fmt.Sprintf("%s %s && mv -f %[2]s %s", command, operand(ch.temporary(old.path)), dest))
	}
}
