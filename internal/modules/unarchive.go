package modules

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func init() {
	register(&Module{Name: "unarchive", run: unarchive, Spec: argspec.Spec{
		Options: withAttributes([]argspec.Option{
			{Name: "src", Required: true}, {Name: "dest", Type: argspec.Path, Required: true}, {Name: "creates", Type: argspec.Path},
			{Name: "remote_src", Type: argspec.Bool}, {Name: "copy", Type: argspec.Bool},
			{Name: "include", Type: argspec.List, Elements: argspec.Str}, {Name: "exclude", Type: argspec.List, Elements: argspec.Str},
			{Name: "extra_opts", Type: argspec.List, Elements: argspec.Str}, {Name: "io_buffer_size", Type: argspec.Int},
			{Name: "keep_newer", Type: argspec.Bool}, {Name: "list_files", Type: argspec.Bool},
			{Name: "decrypt", Type: argspec.Bool, Default: true}, {Name: "validate_certs", Type: argspec.Bool, Default: true},
		}...),
		Exclusive: [][]string{{"include", "exclude"}, {"copy", "remote_src"}},
	}})
}

// archiveLocale has tar and unzip take names as UTF-8, where the host can.
const archiveLocale = "LC_ALL=C.UTF-8 "

// unpacking is a run of unarchive.
type unpacking struct {
	*Call
	// dest is clean. Src is the archive on the host, once it is there.
	dest, src string
}

// archivePlan is what an archive holds, and how it is unpacked.
type archivePlan struct {
	handler string
	names   []string
	// command is nil if nothing needs to be unpacked. Itemized is the diff.
	command  []string
	itemized string
}

func unarchive(c *Call) error {
	u := &unpacking{Call: c, dest: path.Clean(c.Args.Text("dest")), src: c.Args.Text("src")}
	if err := u.checkOptions(); err != nil {
		return err
	}
	defer c.Run.Lock(u.dest)()
	switch {
	case !c.Args.Flag("remote_src") && c.Args.Value("copy") != false:
		return u.fromController()
	case strings.Contains(u.src, "://"):
		return u.fromServer()
	}
	var err error
	if u.src, err = c.Host.Expand(c.Ctx, u.src); err != nil {
		return err
	} else if !path.IsAbs(u.src) {
		return declinef("a relative src on the host")
	}
	return u.unpack(nil)
}

func (u *unpacking) checkOptions() error {
	if !path.IsAbs(u.dest) || slices.Contains(strings.Split(u.Args.Text("dest"), "/"), "..") {
		return declinef("a dest that is not plain and absolute")
	} else if u.Args.Has("attributes") {
		return declinef("the option attributes")
	}
	if mode := u.Args.Value("mode"); mode != nil {
		if _, wrong := applyMode(mode, new(node), 0); wrong != "" {
			return declinef("the mode %s", u.Args.Text("mode"))
		}
	}
	for _, name := range []string{"TZ", "TAR_OPTIONS", "UNZIP", "UNZIPOPT", "ZIPINFO", "ZIPINFOOPT"} {
		if _, set := shell.Variable(u.Host.Env, name); set {
			return declinef("%s in the task's environment", name)
		}
	}
	for _, word := range slices.Concat(u.Args.Texts("extra_opts"), u.Args.Texts("include"), u.Args.Texts("exclude")) {
		if strings.HasPrefix(word, "-") && (!plainTarOption().MatchString(word) || !slices.Contains(u.Args.Texts("extra_opts"), word)) {
			return declinef("%s in extra_opts, include or exclude", word)
		}
	}
	return nil
}

// surveyDest starts a survey, and ends it with the note "needless" if the archive does not matter.
func (u *unpacking) surveyDest() *survey {
	s := u.surveyAttributes(u.dest)
	if creates := u.Args.Text("creates"); creates != "" {
		s.addf("[ ! -e %s ] || {", operand(creates))
		s.note("needless", "printf created; exit; }")
	}
	s.addf("_header=; [ -d %s ] || {", operand(u.dest))
	s.note("needless", "printf nowhere; exit; }")
	return s
}

// settled reports whether such a survey has ended the task, and how.
func (u *unpacking) settled(v *view) (bool, error) {
	switch v.notes["needless"] {
	case "created":
		u.set("skipped", true, "msg", fmt.Sprintf("skipped, since %s exists", u.Args.Text("creates")))
		return true, nil
	case "nowhere":
		return true, failf("dest '%s' must be an existing dir", u.Args.Text("dest"))
	}
	return false, nil
}

func (u *unpacking) fromController() error {
	if u.Args.Text("creates") != "" { // it is there to save the transfer
		v, err := u.survey(u.surveyDest())
		if err != nil {
			return err
		} else if done, err := u.settled(v); done {
			return err
		}
	}
	local, err := u.findSource(u.src)
	if err != nil {
		return err
	} else if info, err := os.Stat(local); err != nil || !info.Mode().IsRegular() {
		return declinef("src is not a regular file")
	}
	content, err := u.localSource(local)
	if err != nil {
		return err
	}
	return u.unpack(content)
}

func (u *unpacking) fromServer() error {
	address, zipped := u.src, strings.HasSuffix(strings.ToLower(urlFileName(u.src)), ".zip")
	if zipped {
		if err := u.checkZipOptions(); err != nil {
			return err
		}
	}
	u.Args.Update(value.MapOf("timeout", int64(10), "http_agent", "ansible-httpget", "use_proxy", true, "use_netrc", true, "decompress", true))
	client, err := u.newHTTPClient("urllib2")
	if err != nil {
		return err
	}
	before := func() *survey {
		s := u.surveyDest()
		if s.require(hasGNUTar, "the host lacks GNU tar"); zipped {
			s.require(hasInfoZip, "the host lacks Info-ZIP's unzip")
		}
		return s
	}
	reply, err := client.fetch(httpRequest{url: address, method: http.MethodGet, before: before, after: func(s *survey) { s.keepScratch(`[ "$_code" = 200 ]`) }})
	if err != nil {
		return err
	}
	defer reply.dropScratch()
	if done, err := u.settled(reply.view); done {
		return err
	} else if reply.status != http.StatusOK {
		return failf("Failure downloading %s, %s", address, reply.message)
	}
	u.src = reply.saved().remote
	var declined Declined
	if err = u.unpack(nil); errors.As(err, &declined) {
		return failf("cannot unpack what was downloaded: %s; fetch it with get_url first", declined.Reason)
	}
	return err
}

// surveyArchive asks what the archive holds and what of that is in place. It is sent along if content is set.
func (u *unpacking) surveyArchive(content *source) *survey {
	s := u.surveyDest()
	if s.openScratch(""); content != nil {
		s.receive(content, "source")
		s.addf(`_src=$_work/source`)
	} else {
		s.addf(`_src=%s; [ -e "$_src" ] || exit`, operand(u.src))
	}
	s.note("src", `printf %s "$_src"`)
	s.require(`[ -f "$_src" ] && [ -s "$_src" ] && cd `+operand(u.dest), "src is empty or not a regular file, or dest cannot be entered")
	s.note("uid", "id -u")
	s.addf(`_magic=$(od -An -N4 -tx1 "$_src"); case $_magic in *'50 4b 03 04')`)
	u.surveyZip(s)
	s.addf(";; *)")
	u.surveyTar(s)
	if s.addf("esac"); content != nil && !u.Check {
		s.keepScratch(`[ ! -e "$_work/differences" ] || [ -s "$_work/differences" ]`)
	}
	return s
}

// lookAtMembers asks what is in the place of each name in $_work/names, and of the folder at its top.
func (u *unpacking) lookAtMembers(s *survey) {
	s.addf(`_top=; while IFS= read -r _name; do
	_name=${_name#/}; printf '%%s%%b\0' %[1]s "$_name"; [ "${_name%%%%/*}" = "$_top" ] || { _top=${_name%%%%/*}; printf '%%s%%b\0' %[1]s "$_top"; }
done <"$_work/names" | xargs -0 sh -c %s sh 2>/dev/null`, words.Join(within(u.dest, "")), words.Join(s.functions()+`_look "$@"`))
}

// staysInside reports whether a member's name is one that every tool takes as it is.
func staysInside(name string) bool {
	return !strings.Contains("/"+name, "//") && !slices.Contains(strings.Split(name, "/"), "..")
}

func (u *unpacking) unpack(content *source) error {
	ch, err := u.plan(u.surveyArchive(content))
	if err != nil {
		return err
	}
	defer ch.dropScratch()
	if done, err := u.settled(ch.view); done {
		return err
	} else if ch.view.notes["src"] == "" {
		return failf("Source '%s' does not exist", u.src)
	}
	u.src = ch.view.notes["src"]
	var plan *archivePlan
	switch {
	case ch.view.notes["unzip"] != "":
		plan, err = u.planZip(ch)
	case u.Check:
		u.set("skipped", true, "msg", "remote module (ansible.legacy.unarchive) does not support check mode when using gtar")
		return nil
	default:
		plan, err = u.planTar(ch.view)
	}
	if err != nil {
		return err
	}
	for _, who := range identities {
		if _, found := ch.resolve(who); u.Args.Has(who.option) && !found {
			return declinef("the %s %s does not exist", who.noun, u.Args.Text(who.option))
		}
	}
	return u.carryOut(ch, plan)
}

func (u *unpacking) carryOut(ch *change, plan *archivePlan) error {
	var members []string
	if u.setsAttributes() && !u.Check {
		for _, name := range plan.names {
			top, _, _ := strings.Cut(name, "/")
			members = append(members, within(u.dest, name), within(u.dest, top))
		}
		slices.Sort(members)
		members = slices.Compact(members)
	}
	u.set("handler", plan.handler, "dest", u.Args.Text("dest"), "src", u.src)
	if ch.any = plan.command != nil; ch.any && !u.Check {
		if err := u.extract(ch, plan.command, append(members, u.dest)); err != nil {
			return err
		}
	}
	for _, member := range members {
		if n := ch.view.at(member); !n.exists() {
			return failf("Unexpected error when accessing exploded file: [Errno 2] No such file or directory: '%s'", member)
		} else if err := ch.attribute(n, u.Args.Value("mode"), nil); err != nil {
			return err
		}
	}
	if err := ch.finish(u.dest); err != nil {
		return err
	}
	if plan.itemized != "" {
		u.set("diff", value.MapOf("prepared", plan.itemized))
	}
	if u.Args.Flag("list_files") {
		u.set("files", value.ListOf(plan.names))
	}
	return nil
}

// extract runs the program, and has the view show what it left at paths.
func (u *unpacking) extract(ch *change, command, paths []string) error {
	ch.raw(fmt.Sprintf(`printf '\0note\0out\0'; { _errors=$(cd %s && %s%s 2>&1 >&3; echo ".$?"); } 3>&1
printf '\0note\0err\0%%s\0note\0rc\0%%s' "${_errors%%.*}" "${_errors##*.}"`, operand(u.dest), archiveLocale, words.Join(command...)))
	if err := ch.commit(paths...); err != nil {
		return err
	}
	said, err := parseView(ch.ran)
	if err != nil {
		return err
	}
	status, err := strconv.ParseInt(said.notes["rc"], 10, 64)
	u.set("extract_results", value.MapOf("cmd", value.ListOf(command), "rc", status, "out", said.notes["out"], "err", said.notes["err"]))
	if err != nil || status != 0 {
		u.describe(ch.view.at(u.dest))
		return failf("failed to unpack %s to %s", u.src, u.Args.Text("dest"))
	}
	return nil
}
