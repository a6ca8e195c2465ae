package modules

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// launch returns text that becomes a program, or says why it cannot. A status alone would not tell
// that from the program's own.
func launch(argv []string) string {
	return "set -- " + words.Join(argv...) + "\n" + launchArguments(argv[0])
}

// launchArguments is launch for the shell's own arguments, of which program is the first.
func launchArguments(program string) string {
	search := `_why=missing; _ifs=$IFS; IFS=:; set -f; for _dir in $PATH; do _file=${_dir:-.}/$1; `
	if strings.Contains(program, "/") || program == "" {
		search = `_why=missing; for _file in "$1"; do `
	}
	return search +
		`if [ -f "$_file" ] && [ -x "$_file" ]; then case $1 in -*) shift; exec "$_file" "$@";; esac; exec "$@"; ` +
		`elif [ -e "$_file" ]; then _why=denied; fi; done; say $_why`
}

// launchFailure reports a program that launch could not start, with the errno that Python would have had. Otherwise it returns nil.
func (c *Call) launchFailure(ran shell.Result, line string) error {
	errno := int64(13)
	if slices.Contains(ran.Said, "missing") {
		errno = 2
	} else if !slices.Contains(ran.Said, "denied") {
		return nil
	}
	c.set("cmd", line, "rc", errno, "stdout", "", "stderr", "")
	return failf("Error executing command.")
}

// exited records how a user's program ended.
func (c *Call) exited(ran shell.Result) error {
	if c.set("changed", true, "rc", int64(ran.Status), "stdout", ran.Stdout, "stderr", ran.Stderr); ran.Status != 0 {
		return failf("non-zero return code")
	}
	return nil
}

// preconditions returns text that enters chdir, and ends the request, saying why, if the command is not to run.
func preconditions(args argspec.Values) (text string) {
	if dir := args.Text("chdir"); dir != "" {
		text = "cd -P " + operand(dir) + " 2>/dev/null || { say chdir; exit; }\n"
	}
	for _, test := range [][2]string{{"creates", "&&"}, {"removes", "||"}} {
		pattern := args.Text(test[0])
		if pattern == "" {
			continue
		}
		if strings.ContainsAny(pattern, "*?[") { // a variable's value is matched against files, and is not shell text
			text += "_pattern=" + words.Join(strings.ReplaceAll(pattern, `\`, `[\\]`)) + "; _ifs=$IFS; IFS=; set -- $_pattern; IFS=$_ifs\n"
		} else {
			text += "set -- " + words.Join(pattern) + "\n"
		}
		text += `{ [ -e "$1" ] || [ -L "$1" ]; } ` + test[1] + " { say " + test[0] + "; exit; }\n"
	}
	return text
}
