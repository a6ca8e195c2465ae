package bridge

import (
	"cmp"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// launch is one run of a module: a task's own, or one that its action plugin asks for.
type launch struct {
	args       *value.Map
	check, job bool
	folder     any  // for temporary files, if the action plugin has made one
	lenient    bool // about options that the module does not have
}

// runModule returns a module's result or, for a job, that it has started.
func (b *Bridge) runModule(c *modules.Call, f *found, l launch) (*value.Map, error) {
	if f.path == "" {
		return nil, fault.New("%s is an action plugin without a module", f.name)
	}
	setting := func(env, key, otherwise string) string {
		made, _ := b.cfg.Ansible.Lookup(env, key)
		return cmp.Or(made.Value, otherwise)
	}
	remoteTmp, err := temporaryFolder(c)
	if err != nil {
		return nil, err
	}
	args := l.args.Clone()
	args.Update(value.MapOf(
		"_ansible_check_mode", l.check, "_ansible_no_log", c.NoLog, "_ansible_debug", false, "_ansible_diff", c.Diff,
		"_ansible_verbosity", int64(c.Verbosity), "_ansible_version", "2.20.0", "_ansible_module_name", f.name,
		"_ansible_syslog_facility", setting("ANSIBLE_SYSLOG_FACILITY", "defaults.syslog_facility", "LOG_USER"),
		"_ansible_selinux_special_fs", value.ListOf(strings.Fields(strings.ReplaceAll(
			setting("ANSIBLE_SELINUX_SPECIAL_FS", "selinux.special_context_filesystems", "fuse,nfs,vboxsf,ramfs,9p,vfat"), ",", " "))),
		"_ansible_socket", nil, "_ansible_shell_executable", c.Host.Executable, "_ansible_keep_remote_files", false,
		"_ansible_tmpdir", l.folder, "_ansible_remote_tmp", cmp.Or(remoteTmp, setting("ANSIBLE_REMOTE_TEMP ANSIBLE_REMOTE_TMP", "defaults.remote_tmp", "~/.ansible/tmp")),
	))
	if quiet, _ := value.Bool(setting("ANSIBLE_NO_TARGET_SYSLOG", "defaults.no_target_syslog", "")); quiet {
		args.Put("_ansible_no_log", true)
	}
	if l.lenient {
		args.Put("_ansible_ignore_unknown_opts", true)
	}
	if f.standalone() {
		return runStandalone(c, f, args, l.job)
	}
	return b.runInPython(c, f, args, l.job)
}

// temporaryFolder returns ansible_remote_tmp, or "". A user that a task becomes may have no home, so it gets the system's.
func temporaryFolder(c *modules.Call) (string, error) {
	if become := c.Host.Become; become != nil && become.User != "root" {
		return "/tmp", nil
	}
	return c.Run.Setting("ansible_remote_tmp")
}

// about returns the version of Ansible, and the Pythons that it looks for on a host.
func (b *Bridge) about() (argspec.Values, error) {
	answer, err := once(b, question{topic: "about"}, func() (any, error) { return b.ask("about") })
	fields, _ := answer.(*value.Map)
	return argspec.Values{Map: fields}, err
}
