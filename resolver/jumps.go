package resolver

import (
	"crypto/sha256"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/words"
)

const (
	maxJumps = 64
	// maxNesting bounds ProxyCommands that reach pinhop again by way of a script or another ssh.
	maxNesting = 4
)

// proxy is step four.
func (b *hopBuilder) proxy() error {
	o, given := b.spec.args.first("proxycommand", "proxyjump")
	if !given {
		o = option{key: "proxycommand", value: b.values.one("proxycommand"), by: Var{Source: fromSSHConfig}}
		if jump := b.values.one("proxyjump"); jump != "" {
			o.key, o.value = "proxyjump", jump
		}
	}
	b.From["jumps"] = "default"
	if o.value == "" || strings.EqualFold(o.text(), "none") || runsPinhop(o.fields()) {
		return nil
	}
	b.From["jumps"] = o.by.Source
	if o.key == "proxyjump" {
		return b.proxyJump(o)
	}

	line, err := b.expandTokens(o.value, b.Host, o.by.Source)
	if err != nil {
		return err
	}
	if args := b.asJump(line, o.by); args != nil {
		return b.jumpThrough(args.operands[0], args, o.by)
	}
	return b.proxyProcess(o)
}

func (b *hopBuilder) proxyJump(o option) error {
	chain, err := b.expandTokens(o.text(), b.Host, o.by.Source)
	if err != nil {
		return err
	}
	args := &sshArgs{configFile: b.spec.args.configFile}
	last := chain
	if comma := strings.LastIndex(chain, ","); comma >= 0 {
		last = chain[comma+1:]
		args.add("proxyjump", quoteOption(strings.ReplaceAll(chain[:comma], "%", "%%")), o.by)
	}
	return b.jumpThrough("ssh://"+strings.TrimPrefix(last, "ssh://"), args, o.by)
}

// asJump returns the command line of a ProxyCommand of the form `ssh -W %h:%p … HOST`, and nil for
// one that has to run as a process.
func (b *hopBuilder) asJump(line string, by Var) *sshArgs {
	argv, err := words.Split(strings.TrimPrefix(line, "exec "))
	if err != nil || len(argv) == 0 || !isSSH(argv[0]) || strings.ContainsAny(line, "$`;|&<>()*?#\n") {
		return nil
	}
	for i, word := range argv {
		argv[i] = b.cfg.Caller.ExpandHome(word)
	}
	args, port := new(sshArgs), ":"+strconv.Itoa(b.Port)
	if args.parse(argv[1:], by) != nil || len(args.operands) != 1 || args.stdio != b.Host+port && args.stdio != "["+b.Host+"]"+port {
		return nil
	}
	return args
}

// jumpThrough resolves a jump host, written [USER@]HOST or ssh://[USER@]HOST[:PORT].
func (b *hopBuilder) jumpThrough(destination string, args *sshArgs, by Var) error {
	host, isURI := strings.CutPrefix(destination, "ssh://")
	if at := strings.LastIndex(host, "@"); at >= 0 {
		args.add("user", quoteOption(host[:at]), by)
		host = host[at+1:]
	}
	if name, port, err := net.SplitHostPort(host); isURI && err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return about(by.Source, "the jump host %q has a bad port", host)
		}
		args.add("port", port, by)
		host = name
	}
	host = strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")

	// With no further jumps of its own, a host is always reached the same way, so meeting it again is a loop.
	step := host + " " + args.configFile.value
	if further, ok := args.first("proxyjump", "proxycommand"); ok {
		step += " " + further.value
	}
	if slices.Contains(b.jumping, step) || len(b.jumping) == maxJumps {
		var names []string
		for _, step := range append(b.jumping, step) {
			names = append(names, strings.Fields(step)[0])
		}
		return about(by.Source, "jump loop: %q is reached through %s", b.route.Name, strings.Join(names, ", through ")).
			WithHint("give one of them `ProxyJump none`")
	}
	b.jumping = append(b.jumping, step)

	spec := hopSpec{name: host, host: Var{Value: host, Source: by.Source}, args: args, jump: true}
	var err error
	if spec.address, err = b.listedAddress(host); err != nil {
		return err
	}
	b.Via, _, err = b.hop(spec)
	return err
}

// listedAddress returns the address that the inventory gives to the host of exactly this name, if any.
func (j *job) listedAddress(name string) (Var, error) {
	if listed, err := j.inv.Has(j.ctx, name); err != nil || !listed {
		return Var{}, err
	}
	vars, err := j.inv.Vars(j.ctx, name)
	if err != nil {
		return Var{}, err
	}
	return variables(vars).own().get(hostVars...)
}

func (b *hopBuilder) proxyProcess(o option) error {
	depth, _ := strconv.Atoi(b.cfg.Caller.Getenv(sshblock.InsideVariable))
	switch {
	case o.by.Untrusted:
		return program.Untrusted("a ProxyCommand").At(o.by.Source)
	case b.values.yes("proxyusefdpass"):
		return about(b.source("proxyusefdpass"), "pinhop does not support ProxyUseFdpass for the ProxyCommand of %q", b.Name)
	case depth >= maxNesting:
		return about(o.by.Source, "jump loop: the ProxyCommand of %q keeps leading back to pinhop", b.Name).
			WithHint("write it as `ssh -W %%h:%%p JUMP`, or keep the jump host out of `pinhop connect`")
	case strings.Contains(o.value, "%r") && !words.Plain(b.User):
		return about(o.by.Source, "the user name %q cannot go into a ProxyCommand, which a shell reads", b.User)
	}
	b.commandAsWritten = o.value
	b.Command = &Command{
		Program: "ProxyCommand", Dir: b.cfg.Caller.Dir, digest: sha256.Sum256([]byte(o.value)),
		Env: append(slices.Clone(b.cfg.Caller.Env), sshblock.InsideVariable+"="+strconv.Itoa(depth+1)),
	}
	if argv := programAndArguments(o.fields()); len(argv) > 0 && words.Plain(argv[0]) {
		b.Command.Program = argv[0]
	}
	return nil
}

// expandCommand completes the ProxyCommand, once the address that it is to get is known.
func (b *hopBuilder) expandCommand() error {
	b.Addresses = b.Addresses[:1]
	line, err := b.expandTokens(b.commandAsWritten, b.Addresses[0], b.From["jumps"])
	b.Command.Line = Secret(line)
	return err
}

func programAndArguments(argv []string) []string {
	for len(argv) > 0 && (argv[0] == "exec" || filepath.Base(argv[0]) == "env" || strings.Contains(argv[0], "=")) {
		argv = argv[1:]
	}
	return argv
}

func runsPinhop(argv []string) bool {
	if argv = programAndArguments(argv); !slices.Contains(argv, "connect") {
		return false
	}
	self, _ := os.Executable()
	return argv[0] == self || strings.HasPrefix(filepath.Base(argv[0]), "pinhop")
}
