package resolver

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/value"
)

const fromSSHConfig = "ssh_config"

// sshValues is the output of `ssh -G`, by option in lower case. It is shared and must not be changed.
type sshValues map[string][]string

func (v sshValues) one(key string) string {
	if values := v[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (v sshValues) yes(key string) bool {
	truth, _ := value.Bool(v.one(key))
	return truth
}

func (v sshValues) list(key string) []string {
	if v.one(key) == "" {
		return nil
	}
	return strings.Split(v.one(key), ",")
}

func (v sshValues) sessionEnv(env []string) []string {
	var sent []string
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(v["sendenv"], func(pattern string) bool {
			matches, _ := filepath.Match(pattern, name)
			return matches
		}) {
			sent = append(sent, entry)
		}
	}
	return append(sent, v["setenv"]...)
}

// isSSH reports whether path is OpenSSH's client, rather than a wrapper that may add to it.
func isSSH(path string) bool {
	dir, name := filepath.Split(path)
	return name == "ssh" && slices.Contains([]string{"", "/usr/bin/", "/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir)
}

// account is the local user as ssh sees it: its home is the password file's, not $HOME.
var account = sync.OnceValue(func() *user.User {
	if me, err := user.Current(); err == nil {
		return me
	}
	return new(user.User)
})

func (j *job) sshHome() string { return cmp.Or(account().HomeDir, j.cfg.Caller.ExpandHome("~")) }

// sshDefaults returns what ssh would do with no configuration at all.
func (j *job) sshDefaults() (sshValues, error) {
	return j.sshConfig("host", &sshArgs{configFile: option{value: "none"}})
}

// sshConfig returns every option as ssh would have it for a host and a command line.
func (j *job) sshConfig(host string, args *sshArgs) (sshValues, error) {
	argv := []string{"-G", "-v"}
	if f := args.configFile; f.value == "none" {
		argv = append(argv, "-F", f.value)
	} else if f.value != "" {
		if f.by.Untrusted || j.cfg.Caller.Wary && !filepath.IsAbs(j.cfg.Caller.ExpandHome(f.value)) {
			return nil, program.Untrusted("an ssh_config file (-F)").At(f.by.Source)
		}
		argv = append(argv, "-F", j.cfg.Caller.Abs(f.value))
	}
	for _, o := range args.options {
		switch {
		case o.key == "proxycommand" || o.key == "proxyjump": // read from args; this keeps ssh_config's out
			argv = append(argv, "-o", "proxycommand=none")
		case sshOptions[o.key].treatment == honoured, sshOptions[o.key].treatment == bySystem, o.cancels():
			argv = append(argv, "-o", o.key+"="+o.value)
		}
	}

	ssh := program.Find(j.cfg.Caller, "ssh")
	if ssh == "" {
		return j.withoutSSH(host, args)
	}
	line := newCommandLine(ssh, argv)
	if values, found := j.common.valuesFor(line, host); found {
		return values, nil
	}
	return j.sshConfigs.Get(line.exact+host, func(read *stamp.Set) (sshValues, error) {
		defer j.common.takeTurn(line.general)()
		if values, found := j.common.valuesFor(line, host); found {
			read.Volatile()
			return values, nil
		}
		ctx, cancel := context.WithTimeout(j.ctx, time.Minute) // Match exec may take its time
		defer cancel()
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, ssh, slices.Concat(argv, []string{"--", host})...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = j.cfg.Caller.Dir, &stdout, &stderr
		cmd.WaitDelay = 20 * time.Second // with hundreds at once, reading the output can lag by seconds
		cmd.Env = append(slices.Clone(j.cfg.Caller.Env), sshblock.InsideVariable+"=1")
		if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() > 0 {
			return nil, sshRejects(host, args, stderr.String(), err)
		} else if err != nil {
			return nil, fault.New("cannot run `ssh -G` for the settings of %q: %v", host, cmp.Or(ctx.Err(), err))
		}
		read.Add(ssh)
		read.Add(filepath.Join(j.sshHome(), ".ssh/config"))
		read.Add("/etc/ssh/ssh_config")
		if varies().MatchString(strings.Join(argv, "\n")) {
			read.Volatile()
		}
		var texts []string
		for _, match := range readingConfig().FindAllStringSubmatch(stderr.String(), -1) {
			texts = append(texts, j.watchConfig(match[1], read))
		}
		values := sshValues{}
		for line := range strings.Lines(stdout.String()) {
			key, text, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
			key = strings.ToLower(key)
			values[key] = append(values[key], text)
		}
		// An ssh that has given neither a file nor its version may have been kept from saying what it read.
		if hosts, logins := treatsAlike(ssh); hosts && (len(texts) > 0 || strings.Contains(stderr.String(), "OpenSSH_")) {
			if !logins {
				line.general = line.exact
			}
			j.common.learn(line, host, values, append(texts, argv...), read)
		}
		return values, nil
	})
}

var (
	readingConfig = lazyregexp.New(`debug1: Reading configuration data ([^\r\n]+)`)
	includeLine   = lazyregexp.New(`(?im)^\s*include[\s=]+(.*)$`)
	// varies matches what makes ssh's answer depend on more than files.
	varies = lazyregexp.New(`(?im)\$\{|^\s*match\b.*\b(exec|localnetwork)\b|^\s*canonicalizehostname[\s=]+(yes|always|true)`)
)

// watchConfig adds to read a file that ssh read, and the folders where new files would be included.
// It returns the file's text, less the block's own tests.
func (j *job) watchConfig(path string, read *stamp.Set) string {
	read.Add(path)
	data, err := os.ReadFile(path)
	text := sshblock.WithoutOwnTests(string(data))
	if err != nil || varies().MatchString(text) {
		read.Volatile()
	}
	base := filepath.Join(j.sshHome(), ".ssh")
	if strings.HasPrefix(path, "/etc/ssh/") {
		base = "/etc/ssh"
	}
	for _, match := range includeLine().FindAllStringSubmatch(text, -1) {
		for _, pattern := range (option{value: match[1]}).fields() {
			if rest, found := strings.CutPrefix(pattern, "~/"); found {
				read.Add(filepath.Dir(filepath.Join(j.cfg.Caller.ExpandHome("~"), rest)))
				pattern = filepath.Join(j.sshHome(), rest)
			} else if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(base, pattern)
			}
			if read.Add(filepath.Dir(pattern)); strings.ContainsAny(filepath.Dir(pattern), "*?[%") {
				read.Volatile()
			}
		}
	}
	return text
}

func sshRejects(host string, args *sshArgs, stderr string, cause error) error {
	err := fault.New("ssh rejects the settings for %q", host)
	if strings.Contains(stderr, "jumphost loop") {
		err = fault.New("jump loop: ssh_config sends %q through itself", host).
			WithHint("exclude it from the Host line that sets ProxyJump, as in `Host * !%s`", host)
	}
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") {
			err = err.WithDetail("%s", line)
		}
	}
	if len(err.Details) == 0 {
		err = err.WithDetail("%v", cause)
	}
	if strings.Contains(stderr, "command-line") || strings.Contains(stderr, "Can't open user config") {
		var sources []string
		for _, o := range append(slices.Clone(args.options), args.configFile) {
			if o.by.Source != "" {
				sources = appendNew(sources, o.by.Source)
			}
		}
		err = err.WithHint("see the ssh arguments from %s", strings.Join(sources, ", "))
	}
	return err
}

// withoutSSH stands in for `ssh -G` on a machine that has no ssh, and so should have no ssh_config.
func (j *job) withoutSSH(host string, args *sshArgs) (sshValues, error) {
	files := []string{args.configFile.value}
	if files[0] == "" {
		files = []string{filepath.Join(j.sshHome(), ".ssh/config"), j.cfg.Caller.EtcFile("ssh/ssh_config")}
	}
	for _, file := range files {
		if _, err := os.Stat(j.absolute(file)); file != "none" && (err == nil || args.configFile.value != "") {
			return nil, fault.At(file, "reading this needs ssh, which is not on PATH").WithHint("install the OpenSSH client")
		}
	}
	values := sshValues{}
	for _, o := range args.options {
		switch o.key {
		case "sendenv", "setenv":
			values[o.key] = append(values[o.key], o.fields()...)
		default:
			if strings.IndexAny(o.value, "+-^") == 0 {
				return nil, fault.At(o.by.Source, "changing a default list in %s needs ssh, which is not on PATH", sshOptions[o.key].name)
			}
			if sshOptions[o.key].treatment == honoured {
				values[o.key] = append(values[o.key], o.text())
			}
		}
	}
	for key, defaults := range (sshValues{
		"hostname": {strings.ToLower(host)}, "port": {"22"}, "user": {cmp.Or(account().Username, j.cfg.Caller.Getenv("USER"))},
		"identityfile":         {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"},
		"userknownhostsfile":   {"~/.ssh/known_hosts"},
		"globalknownhostsfile": {j.cfg.Caller.EtcFile("ssh/ssh_known_hosts")},
		"pubkeyauthentication": {"yes"}, "passwordauthentication": {"yes"}, "kbdinteractiveauthentication": {"yes"},
	}) {
		if values[key] == nil {
			values[key] = defaults
		}
	}
	return values, nil
}

func (j *job) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(j.cfg.Caller.Dir, path)
}
