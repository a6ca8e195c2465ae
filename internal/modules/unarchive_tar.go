package modules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/words"
)

const hasGNUTar = `_tar=$(command -v gtar || command -v tar) && "$_tar" --version 2>&1 | grep -q 'GNU tar'`

var (
	// plainTarOption matches those that change neither what tar prints nor where it writes.
	plainTarOption = lazyregexp.New(`^(?:-p|--(?:strip(?:-components?)?|transform|xform|exclude|(?:no-)?(?:same-owner|same-permissions|wildcards|anchored)|` +
		`show-(?:stored|transformed)-names|numeric-owner|preserve-permissions|overwrite|no-overwrite-dir)(?:=.*)?)$`)
	// highByte is how tar lists a byte of a name that the locale cannot show.
	highByte = lazyregexp.New(`\\[23][0-7]{2}`)
	// Of what tar --diff says, some is a reason to unpack and some is idle.
	tarMismatch = lazyregexp.New(`: (?:Mod time differs|Size differs|Contents differ|Symlink differs|Warning: Cannot stat: No such file or directory)$`)
	tarChatter  = lazyregexp.New(`: : Warning: Cannot stat: No such file or directory$|: Ignoring unknown extended header keyword |: Exiting with failure status`)
)

// tarOptions returns those that go between the compression and the archive.
func (u *unpacking) tarOptions() (options []string) {
	if extra := u.Args.Texts("extra_opts"); len(extra) > 0 {
		options = append([]string{"--show-transformed-names"}, extra...)
	}
	for _, who := range identities {
		if name := u.Args.Text(who.option); name != "" {
			options = append(options, "--"+who.option+"="+name)
		}
	}
	if u.Args.Flag("keep_newer") {
		options = append(options, "--keep-newer-files")
	}
	for _, pattern := range u.Args.Texts("exclude") {
		options = append(options, "--exclude="+pattern)
	}
	return options
}

func (u *unpacking) surveyTar(s *survey) {
	s.require(hasGNUTar, "the host lacks GNU tar")
	s.note("tar", `printf %s "$_tar"`)
	s.note("gzip", `_gzip=; case $_magic in ' 1f 8b'*) _gzip=-z; esac; printf %s "$_gzip"`)
	run := func(action string) string {
		return archiveLocale + `"$_tar" ` + action + " $_gzip " + words.Join(append(u.tarOptions(), "-f")...) + ` "$_src" ` + words.Join(u.Args.Texts("include")...)
	}
	s.require(run("--list")+` >"$_work/names" && [ -s "$_work/names" ]`, "tar finds nothing to unpack in src")
	if s.note("names", `cat "$_work/names"`); u.Check {
		return
	}
	s.note("differences", run("--diff")+` >"$_work/differences" 2>&1; cat "$_work/differences"`)
	if u.setsAttributes() {
		u.lookAtMembers(s)
	}
}

func (u *unpacking) planTar(v *view) (*archivePlan, error) {
	plan, command := &archivePlan{handler: "TarArchive"}, []string{v.notes["tar"], "--extract", "-C", u.dest}
	if v.notes["gzip"] != "" {
		plan.handler, command = "TgzArchive", append(command, "-z")
	}
	excluded := anyWildcard(u.Args.Texts("exclude"))
	for line := range strings.Lines(v.notes["names"]) {
		name := highByte().ReplaceAllStringFunc(strings.TrimSuffix(line, "\n"), func(escape string) string {
			code, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern has seen to that
			return string([]byte{byte(code)})
		})
		if name == "/" { // all that --strip-components has left of a folder
			name = ""
		}
		// A backslash or a control character is listed with an escape, which matters only if the name is used.
		if !staysInside(name) || strings.Contains(name, `\`) && (u.setsAttributes() || u.Args.Flag("list_files")) {
			return nil, declinef("the archive holds the name %q", name)
		}
		if !excluded(name) { // tar keeps a folder whose contents alone are excluded
			plan.names = append(plan.names, name)
		}
	}

	// What the task sets is not compared with the archive, and only root gives files the archive's owners.
	root, unknown := strings.TrimSpace(v.notes["uid"]) == "0", ""
	counts := map[string]bool{"Mode differs": !u.Args.Has("mode"), "Uid differs": root && !u.Args.Has("owner"), "Gid differs": root && !u.Args.Has("group")}
	for line := range strings.Lines(v.notes["differences"]) {
		line = strings.TrimSuffix(line, "\n")
		switch counted, known := counts[reasonOf(line)]; {
		case tarChatter().MatchString(line):
		case counted || tarMismatch().MatchString(line):
			plan.command = slices.Concat(command, u.tarOptions(), []string{"-f", u.src}, u.Args.Texts("include"))
			return plan, nil
		case !known:
			unknown = line
		}
	}
	if unknown != "" {
		return nil, declinef("tar says %q", unknown)
	}
	return plan, nil
}
