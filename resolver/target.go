package resolver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

const fromCommandLine = "command line"

// target is step two: a host's variables become the command line that Ansible would give to ssh,
// and the settings that no command line carries.
func (j *job) target(s *subject) (*Hop, error) {
	address, err := s.address(s.vars)
	if err != nil {
		return nil, err
	}
	if err := j.guardTwoAddresses(s); err != nil {
		return nil, err
	}
	if err := j.guardCapturedDelegate(s, address); err != nil {
		return nil, err
	}
	t := targetVars{job: j, vars: s.vars}
	args := t.commandLine()
	if t.err != nil {
		return nil, t.err
	}
	hop, values, err := j.hop(hopSpec{name: s.name, host: address, args: args, listed: s.listed})
	if err != nil || j.req.Purpose == ForTunnel {
		return hop, err
	}
	t.login(hop)
	t.session(values)
	return hop, t.err
}

// targetVars reads variables and keeps the first error.
type targetVars struct {
	*job
	vars variables
	err  error
}

func (t *targetVars) fail(err error) { t.err = cmp.Or(t.err, err) }

// get returns a variable, and whether it is set to something.
func (t *targetVars) get(spellings ...string) (Var, bool) {
	v, err := t.vars.get(spellings...)
	t.fail(err)
	return v, v.Value != ""
}

// is reports whether a variable is set to this truth value.
func (t *targetVars) is(want bool, spellings ...string) (Var, bool) {
	v, set := t.get(spellings...)
	if !set {
		return v, false
	}
	truth, err := v.truth()
	t.fail(err)
	return v, truth == want
}

// commandLine lists the options in Ansible's order, which matters because ssh keeps the first value.
func (t *targetVars) commandLine() *sshArgs {
	args := new(sshArgs)
	addArgs := func(name string) {
		if v, set := t.get(name); set {
			t.fail(args.addLine(v))
		}
	}
	addNumber := func(key string, least, most int, spellings []string) {
		if v, set := t.get(spellings...); set {
			n, err := v.number(least, most)
			t.fail(err)
			args.add(key, strconv.Itoa(n), v)
		}
	}

	t.fail(args.addClients(t.req.SSHFlags))
	if t.req.Port != 0 {
		args.add("port", strconv.Itoa(t.req.Port), Var{Source: fromCommandLine})
	}
	if t.req.User != "" {
		args.add("user", quoteOption(t.req.User), Var{Source: fromCommandLine})
	}
	if v, set := t.get("ansible_ssh_executable"); set && !isSSH(v.Value) {
		t.fail(fault.At(v.Source, "ansible_ssh_executable: pinhop logs in by itself and cannot run %q in place of ssh", v.Value).
			WithHint("say what it adds in ssh_config or ansible_ssh_common_args, as a ProxyCommand if need be"))
	}
	if v, set := t.get("ansible_paramiko_proxy_command"); set {
		args.add("proxycommand", v.Value, v)
	}
	if t.req.Purpose != ForTunnel {
		if v, set := t.get("ansible_ssh_pkcs11_provider"); set {
			args.add("preferredauthentications", "publickey", v)
			args.add("pkcs11provider", quoteOption(v.Value), v)
		}
	}
	addArgs("ansible_ssh_args")
	if v, off := t.is(false, hostKeyCheckVars...); off {
		args.add("stricthostkeychecking", "no", v)
	} else if v, on := t.is(true, "ansible_paramiko_host_key_auto_add"); on {
		args.add("stricthostkeychecking", "accept-new", v)
	}
	addNumber("port", 1, 65535, portVars)
	if t.req.Purpose != ForTunnel {
		if v, set := t.get(keyFileVars...); set {
			args.add("identityfile", quoteOption(t.cfg.Caller.ExpandHome(v.Value)), v)
		}
	}
	// A tunnel needs the user only for %r and Match, so it does without one that cannot be read.
	if v, _ := t.vars.pick(userVars...); v.Problem == "" || t.req.Purpose != ForTunnel && t.req.User == "" {
		if v, set := t.get(userVars...); set {
			args.add("user", quoteOption(v.Value), v)
		}
	}
	addNumber("connecttimeout", 0, 86400, timeoutVars)
	addArgs("ansible_ssh_common_args")
	addArgs("ansible_ssh_extra_args")
	return args
}

func (t *targetVars) login(hop *Hop) {
	login := &hop.Login
	key, hasKey := t.get(keyVars...)
	passphrase, _ := t.get(passphraseVars...)
	login.Key, login.Passphrase = Secret(key.Value), Secret(passphrase.Value)
	if hasKey {
		hop.From["key"] = key.Source
	}

	password, hasPassword := t.get(passwordVars...)
	prompt, _ := t.get("ansible_sshpass_prompt")
	mechanism, _ := t.get("ansible_ssh_password_mechanism")
	_, hasToken := t.get("ansible_ssh_pkcs11_provider")
	switch {
	case !hasPassword || mechanism.Value == "disable":
	case login.System != nil && (hasToken || strings.HasPrefix(prompt.Value, "Enter PIN")): // these are ssh's own words
		login.System.PIN = Secret(password.Value)
		hop.From["pin"] = password.Source
	case strings.Contains(strings.ToLower(prompt.Value), "passphrase"): // the way to unlock a key with sshpass
		login.Passphrase = Secret(password.Value)
	default:
		login.Password, login.PasswordPrompt = Secret(password.Value), prompt.Value
		hop.From["password"] = password.Source
	}
	// Ansible never lets ssh ask for the target's password.
	login.AskPassword = login.AskPassword && t.req.Purpose == ForSSH

	if v, set := t.get("ansible_ssh_retries"); set {
		retries, err := v.number(0, 1000)
		t.fail(err)
		for h := hop; h != nil; h = h.Via {
			h.Timing.Attempts = max(h.Timing.Attempts, retries+1)
		}
	}
}

func (t *targetVars) session(values sshValues) {
	if t.req.Purpose != ForTask { // an ssh client asks for its own terminal and environment
		return
	}
	session := &t.route.Session
	session.Env = values.sessionEnv(t.cfg.Caller.Env)
	if _, off := t.is(false, "ansible_ssh_use_tty"); values.one("requesttty") == "force" {
		session.TTY = "force"
	} else if off {
		session.TTY = "no"
	}

	method, _ := t.get("ansible_ssh_transfer_method")
	session.Transfer = cmp.Or(method.Value, "smart")
	if methods := []string{"smart", "sftp", "scp", "piped"}; !slices.Contains(methods, session.Transfer) {
		t.fail(fault.At(method.Source, "ansible_ssh_transfer_method: unknown value %q", method.Value).Suggest(method.Value, methods))
	}
	if session.Transfer == "scp" { // chosen for hosts without SFTP, where a pipe does the same
		session.Transfer = "piped"
	}

	if v, _ := t.get("ansible_shell_type"); v.Value == "powershell" || v.Value == "cmd" {
		t.fail(fault.At(v.Source, "ansible_shell_type: pinhop does not support Windows hosts over SSH").
			WithHint("use the winrm or psrp connection, which pinhop leaves alone"))
	}
	for _, name := range noEffectVars {
		if v, _ := t.vars.pick(name); v.Value != "" {
			t.noEffect(name, v.Source)
		}
	}
}
