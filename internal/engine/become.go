package engine

import (
	"cmp"
	"os/user"
	"strconv"
	"time"

	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// becomeSettings are the settings that stand in for variables of the host that a task runs on.
var becomeSettings = map[string]string{
	"ansible_become": "BECOME privilege_escalation.become", "ansible_become_method": "BECOME_METHOD privilege_escalation.become_method",
	"ansible_become_user": "BECOME_USER privilege_escalation.become_user", "ansible_become_password": "BECOME_PASS",
	"ansible_become_exe": "BECOME_EXE privilege_escalation.become_exe", "ansible_become_flags": "BECOME_FLAGS privilege_escalation.become_flags",
	"ansible_sudo_user": "SUDO_USER sudo_become_plugin.user", "ansible_sudo_pass": "SUDO_PASS sudo_become_plugin.password",
	"ansible_sudo_exe": "SUDO_EXE sudo_become_plugin.executable", "ansible_sudo_flags": "SUDO_FLAGS sudo_become_plugin.flags",
	"ansible_su_user": "SU_USER su_become_plugin.user", "ansible_su_pass": "SU_PASS su_become_plugin.password",
	"ansible_su_exe": "SU_EXE su_become_plugin.executable", "ansible_su_flags": "SU_FLAGS su_become_plugin.flags",
	"ansible_shell_executable": "EXECUTABLE defaults.executable", "ansible_async_dir": "ASYNC_DIR defaults.async_dir",
}

// option returns the first that is set of: a variable of the host that is meant, a keyword, a flag, a setting, and a default.
// Of several spellings, the first is that of the flag, and the last wins.
func (t *target) option(keyword, otherwise string, spellings ...string) string {
	text, set, err := t.variable(t.host(), spellings...)
	if t.k.problem = cmp.Or(t.k.problem, err); set {
		return text
	} else if v := t.k.value(keyword); v != nil {
		return value.Str(v)
	}
	for _, name := range spellings {
		if v := t.become.Value(name); v != nil {
			otherwise = value.Str(v)
		}
	}
	return cmp.Or(t.Variables[spellings[0]], otherwise)
}

// shell returns the host as a module sees it, and the folder for jobs.
func (t *target) shell() (h *shell.Host, jobs string, err error) {
	h = &shell.Host{Open: t.open, Executable: t.option("", "/bin/sh", "ansible_shell_executable"), Patience: 10 * time.Second, MaxOutput: t.cfg.MaxOutput}
	if h.Env, err = t.k.environment(); err != nil {
		return nil, "", err
	}
	if h.Become, err = t.escalation(); h.Become != nil {
		timeout, _ := t.setting("ansible_timeout", "ansible_ssh_timeout") // the daemon reports what is wrong with it
		if seconds, err := strconv.Atoi(timeout); err == nil && seconds > 0 {
			h.Patience = time.Duration(seconds) * time.Second
		}
	}
	return h, t.option("", "~/.ansible_async", "ansible_async_dir"), err
}

// escalation returns how to become another user, or nil if the task does not.
func (t *target) escalation() (*shell.Become, error) {
	wanted, err := playbook.Convert(value.Entry{Key: "become", Value: t.option("become", "false", "ansible_become"), Pos: t.task.At})
	if wanted != true {
		return nil, err
	}
	method, err := playbook.Choose(value.Entry{Key: "become_method", Value: t.option("become_method", "sudo", "ansible_become_method"), Pos: t.task.At})
	if err != nil {
		return nil, err
	}
	own := "ansible_" + method
	b := &shell.Become{
		Method: method, User: cmp.Or(t.option("become_user", "", "ansible_become_user", own+"_user"), "root"),
		Password: t.option("", "", "ansible_become_password", "ansible_become_pass", own+"_pass"),
		Program:  t.option("become_exe", "", "ansible_become_exe", own+"_exe"),
		Flags:    t.option("become_flags", map[string]string{"sudo": "-H -S -n"}[method], "ansible_become_flags", own+"_flags"),
	}
	if t.becomeSameUser {
		return b, nil
	}
	if login, err := t.login(); login == b.User || err != nil {
		return nil, err
	}
	return b, nil
}

// login returns the user that commands run as without become, if Ansible would know it.
func (t *target) login() (string, error) {
	if !t.overSSH() {
		me, err := user.Current()
		if err != nil {
			return "", nil //nolint:nilerr // one without a name is nobody that a task could become
		}
		return me.Username, nil
	}
	if _, contained, _ := t.variable(t.host(), "physical_host"); contained {
		if route, err := t.resolve(t.ctx); err != nil {
			return "", err
		} else if route.Container != nil {
			return route.Container.User, nil
		}
	}
	return t.setting("ansible_user", "ansible_ssh_user")
}
