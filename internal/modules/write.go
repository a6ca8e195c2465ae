package modules

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// withWriting adds the options of every module that writes content.
func withWriting(options ...argspec.Option) []argspec.Option {
	return withAttributes(append(options, argspec.Option{Name: "backup", Type: argspec.Bool}, argspec.Option{Name: "validate"})...)
}

// A write gives a path new content. That goes to a temporary file beside it, which takes its place only
// when it is whole, has its owner and mode, and has passed the option validate.
type write struct {
	*source
	old   *node // what is at the path now
	mode  any   // as in the option
	delta *delta
	// keepTime gives it the time of its remote source.
	keepTime bool
	// alias is the link by which the task names the file, if the backup is to be named after that.
	alias string
	// invalid words the failure of validate.
	invalid func(status int, stdout, stderr string) error
	// valid, if set, hears a write whose validate has passed. What that printed is the output up to a NUL.
	valid func(shell.Result)

	// backup is the copy of the old file, if one was made. Temp is the temporary file.
	backup, temp string
	// handle is shell text for the temporary file, whose name may be chosen on the host.
	handle string
}

const (
	// maxPrinted is the largest file that travels in the script. A larger one is its input.
	maxPrinted = 256 << 10
	// One script holds so many files, and so many bytes of them.
	batchFiles, batchBytes = 200, 1 << 20
)

func (w *write) streamed() bool { return w.remote == "" && w.size > maxPrinted }

// write carries out the steps so far and then writes, in as few round trips as will hold them. Afterwards
// the view shows what is at shown.
func (ch *change) write(shown string, writes ...*write) error {
	if ch.Check && len(writes) > 0 {
		ch.any, writes = true, nil
	}
	for len(writes) > 0 {
		count, size, streams := 0, int64(0), 0
		for _, w := range writes[:min(len(writes), batchFiles)] {
			if w.streamed() {
				streams++
			} else if w.remote == "" {
				size += w.size
			}
			if streams > 1 || size > batchBytes {
				break
			}
			count++
		}
		var after []string
		if count == len(writes) {
			after = []string{shown}
		}
		if err := ch.writeBatch(writes[:count], after); err != nil {
			return err
		}
		writes = writes[count:]
	}
	return ch.commit(shown)
}

func (ch *change) writeBatch(writes []*write, after []string) error {
	for i, w := range writes {
		ch.create(w, "_temp"+strconv.Itoa(i))
		failure := "cannot write " + w.old.path
		switch {
		case w.remote != "":
			ch.step("cannot copy "+w.remote+" to "+w.old.path, "cat "+operand(w.remote)+" >>"+w.handle)
		case w.streamed():
			content, err := w.open()
			if err != nil {
				return err
			}
			defer content.Close()
			ch.input, ch.size = w.summing(content), w.size
			ch.step(failure, "cat >>"+w.handle)
		default:
			data, err := w.all()
			if err != nil {
				return err
			}
			// To dash's printf, a full disk is an "I/O error". A real program that fails in turn gives the reason.
			ch.step(failure, "{ { "+shell.Print(data)+"} || { head -c 65536 /dev/zero; false; }; } >>"+w.handle)
		}
	}
	ch.verify(writes)
	for _, stage := range []func(*write) error{ch.dress, ch.validate, ch.replace} {
		for _, w := range writes {
			if err := stage(w); err != nil {
				return err
			}
		}
	}
	for _, w := range writes {
		if err := ch.flag(w.successor(ch.view), w.delta); err != nil {
			return err
		}
	}
	err := ch.commit(after...)
	for _, w := range writes {
		if err == nil && w.valid != nil && ch.Args.Text("validate") != "" {
			w.valid(ch.ran)
		}
	}
	return err
}

// successor returns the new file as it would be without the task's attributes.
func (w *write) successor(v *view) *node {
	if w.old.kind != kindRegular {
		return v.planned(w.old.path, kindRegular)
	}
	n := *w.old
	n.planned = true
	return &n
}

// create makes the temporary file, which others cannot open. The umask sees to that without a fork, except
// in a folder with a default ACL, so it is relied on only for a file that will be open to all.
func (ch *change) create(w *write, variable string) {
	w.temp, w.handle = ch.temporary(w.old.path), `"$`+variable+`"`
	n := w.successor(ch.view)
	if w.mode != nil {
		n.mode, _ = applyMode(w.mode, n, ch.view.umask()) // dress reports a wrong one
	}
	text := fmt.Sprintf("%s=$(mktemp %s.XXXXXX)", variable, operand(w.temp))
	if n.mode&0o004 != 0 {
		text = fmt.Sprintf("{ %s=%s; umask 077; set -C; true >%s; _status=$?; set +C; umask %03o; [ $_status = 0 ]; }",
			variable, operand(w.temp), w.handle, ch.view.umask())
	}
	if ch.Args.Flag("unsafe_writes") {
		text += fmt.Sprintf(` || { %s=$(mktemp "${TMPDIR:-/tmp}"/%s.XXXXXX) && %[1]s_far=1; }`, variable, ch.prefix)
	}
	// A program that validates may tell a file's format from its name.
	if extension := path.Ext(w.old.path); ch.Args.Text("validate") != "" && len(extension) > 1 && len(extension) < 32 {
		text += fmt.Sprintf(" && mv %s %[1]s%s && %s=%[1]s%[2]s", w.handle, words.Join(extension), variable)
	}
	ch.step("Destination "+folderOf(w.old.path)+" not writable", text)
}

// verify checks that all has arrived: to cat, a connection that was cut is the end of the file.
func (ch *change) verify(writes []*write) {
	var handles, sizes []string
	for _, w := range writes {
		if w.remote == "" {
			handles, sizes = append(handles, w.handle), append(sizes, strconv.FormatInt(w.size, 10))
		}
		if want := ch.Args.Text("checksum"); want != "" {
			ch.stepOr(fmt.Sprintf(`[ "$(sha1sum <%s)" = %s ]`, w.handle, words.Join(want+"  -")), func(shell.Result) error {
				ch.set("checksum", w.sha1, "expected_checksum", want)
				return failf("Copied file does not match the expected checksum. Transfer failed.")
			})
		}
	}
	if handles != nil {
		ch.step("the file did not reach the host in full", fmt.Sprintf(`[ "$(stat -c %%s %s)" = '%s' ]`, strings.Join(handles, " "), strings.Join(sizes, "\n")))
	}
}

// dress gives the temporary file what the old one has, as far as the user may, and then the task's attributes.
func (ch *change) dress(w *write) error {
	n, mode := w.successor(ch.view), w.mode
	if mode == nil {
		mode = n.mode
	}
	if w.old.kind == kindRegular {
		// Where cp can, it brings the ACL along with the mode, unless that would show the content to more than the task does.
		preserve := "mode,xattr"
		if want, _ := applyMode(mode, n, ch.view.umask()); n.mode&^want&0o044 != 0 {
			preserve = "xattr"
		}
		ch.attempt(fmt.Sprintf("[ -O %s ] && [ -G %[1]s ] && [ -G %s ] || chown %d:%d %[2]s || chgrp %[4]d %[2]s", operand(n.path), w.handle, n.uid, n.gid))
		ch.attempt(fmt.Sprintf("cp --attributes-only --preserve=%s %s %s", preserve, operand(n.path), w.handle))
	}
	if ch.inheritContext(n, w.handle); w.keepTime {
		ch.share(phaseTimes, "cannot set the time of "+n.path, "touch -r "+operand(w.remote), w.handle)
	}
	return ch.permit(n, w.handle, mode, w.delta)
}

// validate runs the user's program on the temporary file. What it prints is passed on only if it fails.
func (ch *change) validate(w *write) error {
	line := ch.Args.Text("validate")
	if line == "" {
		return nil
	} else if !strings.Contains(line, "%s") {
		return failf("validate must contain %%s: %s", line)
	}
	argv, err := words.Split(strings.NewReplacer("%%", "%", "%s", ch.prefix).Replace(line))
	for i := 0; i < len(argv) && err == nil; i++ {
		argv[i], err = ch.Host.Expand(ch.Ctx, argv[i])
	}
	if err != nil {
		return failf("cannot split validate into words: %v", err)
	}
	exports, err := ch.Host.Exports()
	if err != nil {
		return err
	}
	// The name is put in last, so that it stays one word whatever it holds.
	quoted := make([]string, len(argv))
	for i, word := range argv {
		pieces := strings.Split(word, ch.prefix)
		for j, piece := range pieces {
			pieces[j] = words.Join(piece)
		}
		quoted[i] = strings.Join(pieces, w.handle)
	}
	ch.foreign = true
	ch.stepOr(fmt.Sprintf("_printed=$( (%sset -- %s\n%s; exit 127) </dev/null; _status=$?; echo .; exit $_status) || "+
		`{ say status $?; printf %%s "${_printed%%.}"; false; }`, exports, strings.Join(quoted, " "), launchArguments(argv[0])),
		func(ran shell.Result) error {
			if err := ch.launchFailure(ran, strings.ReplaceAll(words.Join(argv...), ch.prefix, w.temp)); err != nil {
				return err
			}
			status, _ := strconv.Atoi(strings.TrimPrefix(ran.Said[0], "status ")) // the step said it
			return w.invalid(status, ran.Stdout, ran.Stderr)
		})
	if w.valid != nil {
		ch.raw(`printf %s "${_printed%.}"`)
	}
	return nil
}

func (ch *change) replace(w *write) error {
	dest := operand(w.old.path)
	if ch.Args.Flag("backup") && w.old.followed().kind == kindRegular {
		w.backup = fmt.Sprintf("%s.%d.%s~", cmp.Or(w.alias, w.old.path), 10000+rand.IntN(90000), time.Now().Format("2006-01-02@15:04:05"))
		temp := operand(ch.temporary(w.old.path))
		ch.step("Could not make backup of "+w.old.path+" to "+w.backup, fmt.Sprintf("cp -p %s %s && mv -f %[2]s %s", dest, temp, operand(w.backup)))
	}
	failure, rename := "Unable to replace "+w.old.path, "mv -f "+w.handle+" "+dest
	if !ch.Args.Flag("unsafe_writes") {
		ch.step(failure, rename)
		return nil
	}
	ch.raw(fmt.Sprintf(`if [ %s_far" ] || ! %s; then`, strings.TrimSuffix(w.handle, `"`), rename))
	ch.step(failure, fmt.Sprintf("cat %s >%s && rm -f %[1]s", w.handle, dest))
	kept := w.old.followed()
	if !kept.exists() {
		kept = w.successor(ch.view)
	}
	err := ch.permit(kept, operand(kept.path), w.mode, nil)
	ch.raw("fi")
	return err
}

// setBackup reports a backup, if one was made.
func (c *Call) setBackup(path string) {
	if path != "" {
		c.set("backup_file", path)
	}
}
