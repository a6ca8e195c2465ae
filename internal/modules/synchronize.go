package modules

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// synchronize never declines, since Ansible's own would reach the host by plain ssh.
func init() {
	options := []argspec.Option{
		{Name: "src"}, {Name: "dest"}, {Name: "mode", Default: "push", Choices: []any{"pull", "push"}},
		{Name: "dest_port", Type: argspec.Int}, {Name: "private_key"}, {Name: "rsync_path"}, {Name: "rsync_timeout", Type: argspec.Int},
		{Name: "rsync_opts", Type: argspec.List, Elements: argspec.Str}, {Name: "link_dest", Type: argspec.List, Elements: argspec.Str},
	}
	for _, name := range []string{"archive", "compress", "delay_updates", "set_remote_user"} {
		options = append(options, argspec.Option{Name: name, Type: argspec.Bool, Default: true})
	}
	for _, name := range slices.Concat(archiveParts, strings.Fields(`checksum copy_links delete dirs existing_only partial quiet
		ssh_connection_multiplexing use_ssh_args verify_host`)) {
		options = append(options, argspec.Option{Name: name, Type: argspec.Bool})
	}
	register(&Module{Name: "synchronize", run: synchronize, Spec: argspec.Spec{Options: options}})
}

// archiveParts are the options that follow archive unless they are given.
var archiveParts = []string{"recursive", "links", "perms", "times", "owner", "group"}

// itemMark starts each line in which rsync tells of a file.
const itemMark = "<<CHANGED>>"

// rsyncRun is one run of rsync.
type rsyncRun struct {
	*Call
	on *shell.Host
	// ends holds src and dest as rsync is to get them.
	ends map[string]string
	// rsh is the command that reaches the far end, and program what starts rsync there. Either may be empty.
	rsh, program string
	// held says that rsh takes the daemon's route.
	held bool
	// front is what starts rsync here, and secrets are the variables that it or rsh needs.
	front, secrets []string
}

func synchronize(c *Call) error {
	if c.Args.Text("src") == "" || c.Args.Text("dest") == "" {
		return failf("synchronize requires both src and dest parameters are set")
	}
	peer, err := c.Way.Peer(c.Ctx, c.connectionOverrides())
	if err != nil {
		return err
	}
	r := &rsyncRun{Call: c, on: c.Host, program: c.Args.Text("rsync_path"), ends: map[string]string{}}
	for _, end := range []string{"src", "dest"} {
		r.ends[end] = c.nearPath(c.Args.Text(end))
	}
	if peer == nil {
		if namesServer(r.ends["src"]) || namesServer(r.ends["dest"]) {
			r.usePlainSSH(&Peer{Port: c.Args.Text("dest_port"), KeyFile: c.Args.Text("private_key")})
		}
		return r.run()
	}
	if peer.Controller != nil {
		r.on = peer.Controller
		r.on.Env, r.on.MaxOutput = c.Host.Env, c.Host.MaxOutput
		defer r.on.Release()
	}
	release, err := r.reach(peer)
	if err != nil {
		return err
	}
	defer release()
	return r.run()
}

// connectionOverrides returns the variables that the task's arguments stand for.
func (c *Call) connectionOverrides() map[string]string {
	overrides := map[string]string{}
	if port := c.Args.Text("dest_port"); port != "" {
		overrides["ansible_port"], overrides["ansible_ssh_port"] = port, port
	}
	if key := c.Args.Text("private_key"); key != "" {
		overrides["ansible_ssh_private_key_file"] = key
	}
	if !c.Args.Flag("set_remote_user") {
		overrides["ansible_ssh_user"] = ""
	}
	return overrides
}

// namesServer reports whether rsync reads a path as HOST:PATH or as a URL.
func namesServer(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return strings.Contains(first, ":") && !strings.HasPrefix(first, "-")
}

// nearPath finds a relative path as copy finds its src, and keeps the final slash, which matters to rsync.
func (c *Call) nearPath(written string) string {
	if namesServer(written) || filepath.IsAbs(written) {
		return written
	}
	found, err := c.Controller.Find("files", written)
	if err != nil {
		candidates := c.Controller.Candidates("files", written)
		found = candidates[len(candidates)-1]
	}
	if strings.HasSuffix(written, "/") {
		return strings.TrimSuffix(found, "/") + "/"
	}
	return found
}

// reach makes one end the peer's. That goes through the daemon, unless rsync runs on a delegate or the task
// names a server or a remote shell of its own.
func (r *rsyncRun) reach(peer *Peer) (release func(), err error) {
	far, near := "dest", "src"
	if r.Args.Text("mode") == "pull" {
		far, near = near, far
	}
	if b := peer.Become; b != nil && r.program == "" {
		if b.Method != "sudo" {
			return nil, failf("synchronize can become another user only by sudo, not by %s; rsync_path can name another way", b.Method)
		}
		r.program = cmp.Or(b.Program, "sudo") + " " + words.Join("-u", b.User, "rsync")
	}
	written := r.Args.Text(far)
	if peer.Hold != nil && !namesServer(written) && !r.hasOwnShell() {
		program, env, release, err := peer.Hold(r.Ctx)
		if r.ends[far], r.rsh, r.secrets, r.held = "pinhop:"+written, program, env, true; !words.Plain(program) {
			r.rsh = "'" + strings.ReplaceAll(program, "'", "''") + "'" // as rsync quotes
		}
		return release, err
	}

	address := peer.Address
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	if r.ends[far] = written; !namesServer(written) {
		r.ends[far] = address + ":" + written
	}
	if server, _, _ := strings.Cut(r.ends[far], ":"); peer.User != "" && !strings.Contains(server, "@") && !strings.HasPrefix(written, "rsync://") {
		r.ends[far] = peer.User + "@" + r.ends[far]
	}
	if strings.HasPrefix(r.ends[far], "-") {
		return nil, failf("rsync would take %q for an option", r.ends[far])
	} else if !strings.HasPrefix(written, "rsync://") && !strings.HasPrefix(r.ends[near], "rsync://") {
		r.usePlainSSH(peer)
	}
	return func() {}, nil
}

func (r *rsyncRun) hasOwnShell() bool {
	return slices.ContainsFunc(r.Args.Texts("rsync_opts"), func(option string) bool { return strings.Contains(option, "--rsh") })
}

func (r *rsyncRun) usePlainSSH(peer *Peer) {
	if peer.Password != "" {
		r.front, r.secrets = []string{"sshpass", "-e"}, []string{"SSHPASS=" + peer.Password}
	}
	if r.hasOwnShell() || strings.HasPrefix(r.ends["src"], "rsync://") || strings.HasPrefix(r.ends["dest"], "rsync://") {
		return
	}
	argv := []string{"ssh"}
	if !r.Args.Flag("ssh_connection_multiplexing") {
		argv = append(argv, "-S", "none")
	}
	if peer.KeyFile != "" {
		argv = append(argv, "-i", peer.KeyFile)
	}
	if peer.Port != "" {
		argv = append(argv, "-o", "Port="+peer.Port)
	}
	if !r.Args.Flag("verify_host") {
		argv = append(argv, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
	}
	if r.rsh = words.Join(argv...); r.Args.Flag("use_ssh_args") {
		r.rsh = strings.TrimSpace(r.rsh + " " + strings.TrimSpace(peer.Args))
	}
}

// options returns rsync's options as shell text, since each of rsync_opts may be several words.
func (r *rsyncRun) options() (options []string, err error) {
	add := func(wanted bool, text ...string) {
		if wanted {
			options = append(options, text...)
		}
	}
	flag := r.Args.Flag
	add(flag("delay_updates"), "--delay-updates", "-F")
	add(flag("compress"), "--compress")
	add(r.Args.Int("rsync_timeout") != 0, "--timeout="+r.Args.Text("rsync_timeout"))
	add(r.Check, "--dry-run")
	add(flag("delete"), "--delete-after")
	add(flag("existing_only"), "--existing")
	add(flag("checksum"), "--checksum")
	add(flag("copy_links"), "--copy-links")
	add(flag("archive"), "--archive")
	for _, part := range archiveParts {
		add(flag("archive") && r.Args.Has(part) && !flag(part), "--no-"+part)
		add(!flag("archive") && flag(part), "--"+part)
	}
	add(flag("dirs"), "--dirs")
	add(flag("quiet"), "--quiet")
	if slices.Contains(r.Args.Texts("rsync_opts"), "") {
		r.Run.Warn("rsync_opts holds an empty string")
	}
	add(r.rsh != "" && !r.held, "--rsh="+words.Join(r.rsh))
	add(r.program != "", "--rsync-path="+words.Join(r.program))
	add(true, r.Args.Texts("rsync_opts")...)
	add(r.held, "--rsh="+words.Join(r.rsh)) // last, so that no -e takes its place
	add(flag("partial"), "--partial")
	add(len(r.Args.Texts("link_dest")) > 0, "-H", "-vv")
	for _, folder := range r.Args.Texts("link_dest") {
		if folder, err = r.absolute(folder); err != nil {
			return nil, err
		}
		if above := path.Dir(r.ends["dest"]); path.IsAbs(above) && strings.HasPrefix(above+"/", folder+"/") {
			return nil, failf("Hardlinking into a subdirectory of the source would cause recursion. %s and %s", above, r.ends["dest"])
		}
		add(true, "--link-dest="+words.Join(folder))
	}
	return append(options, "--out-format="+words.Join(itemMark+"%i %n%L")), nil
}

// absolute returns a path as it is meant where rsync runs.
func (r *rsyncRun) absolute(name string) (string, error) {
	name, err := r.on.Expand(r.Ctx, name)
	if err != nil || path.IsAbs(name) {
		return path.Clean(name), err
	}
	found, err := r.on.Script(r.Ctx, shell.Request{Text: "pwd -P"})
	return path.Join(strings.TrimSuffix(found.Stdout, "\n"), name), err
}

func (r *rsyncRun) run() error {
	rsync, err := r.Run.Setting("ansible_rsync_path")
	if err != nil {
		return err
	}
	options, err := r.options()
	if err != nil {
		return err
	}
	line := strings.Join(append(options, words.Join(r.ends["src"], r.ends["dest"])), " ")
	argv, err := words.Split(line)
	if err != nil {
		return failf("cannot split rsync_opts into words: %v", err)
	}
	argv = append([]string{cmp.Or(rsync, "rsync")}, argv...)
	for i := range argv {
		if argv[i], err = r.on.Expand(r.Ctx, argv[i]); err != nil {
			return err
		}
	}

	text := ""
	if r.secrets != nil {
		text = "export " + words.Join(r.secrets...) + "\n"
	}
	text += `_rsync=$(command -v ` + words.Join(argv[0]) + `) || { say missing; exit; }; say "found $_rsync"` + "\n" +
		"exec " + strings.TrimSpace(words.Join(r.front...)+` "$_rsync" `) + " " + words.Join(argv[1:]...)
	ran, err := r.on.Command(r.Ctx, shell.Request{Text: text})
	if err != nil {
		return err
	}
	found, ok := strings.CutPrefix(strings.Join(ran.Said, ""), "found ")
	if !ok {
		r.set("rc", int64(2))
		return failf("Failed to find required executable %q", argv[0])
	}
	if r.set("cmd", words.Join(append(r.front, found)...)+" "+line, "rc", int64(ran.Status)); ran.Status != 0 {
		return failf("%s", ran.Stderr)
	}
	r.report(ran.Stdout)
	return nil
}

func (r *rsyncRun) report(printed string) {
	items := strings.Count(printed, itemMark)
	if len(r.Args.Texts("link_dest")) > 0 { // -vv lists what stays as it is, too
		items -= strings.Count(printed, itemMark+".")
	}
	printed = strings.ReplaceAll(printed, itemMark, "")
	lines := strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' })
	if r.set("changed", items > 0, "msg", printed, "stdout_lines", value.ListOf(lines)); r.Diff {
		r.set("diff", value.MapOf("prepared", printed))
	}
}
