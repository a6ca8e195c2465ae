package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/ini"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Ansible is ansible.cfg together with the ANSIBLE_* environment.
type Ansible struct {
	File File // zero if there is none

	caller Caller
	keys   map[string]value.Entry // by "section.key"
}

// Setting is a default that ansible.cfg or the environment gives to a variable.
type Setting struct {
	Variable string // the variable that would override it, such as ansible_user
	Value    string
	Source   string // FILE:LINE, or $NAME
	Trusted  bool   // as in [File]
}

// A spelling lists the ways to make one setting. The environment beats the file, and within each
// list the last beats the others.
type spelling struct {
	variable string
	env      string
	keys     string
}

var connectionSettings = []spelling{
	{"ansible_connection", "ANSIBLE_TRANSPORT", "defaults.transport"},
	{"ansible_user", "ANSIBLE_REMOTE_USER", "defaults.remote_user"},
	{"ansible_port", "ANSIBLE_REMOTE_PORT", "defaults.remote_port"},
	{"ansible_private_key_file", "ANSIBLE_PRIVATE_KEY_FILE", "defaults.private_key_file"},
	{"ansible_private_key", "ANSIBLE_PRIVATE_KEY", ""},
	{"ansible_private_key_passphrase", "ANSIBLE_PRIVATE_KEY_PASSPHRASE", ""},
	{"ansible_host_key_checking", "ANSIBLE_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING", "defaults.host_key_checking ssh_connection.host_key_checking"},
	{"ansible_timeout", "ANSIBLE_TIMEOUT ANSIBLE_SSH_TIMEOUT", "defaults.timeout ssh_connection.timeout"},
	{"ansible_ssh_retries", "ANSIBLE_SSH_RETRIES", "connection.retries ssh_connection.retries"},
	{"ansible_ssh_args", "ANSIBLE_SSH_ARGS", "ssh_connection.ssh_args"},
	{"ansible_ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS", "ssh_connection.ssh_common_args"},
	{"ansible_ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args"},
	{"ansible_scp_extra_args", "ANSIBLE_SCP_EXTRA_ARGS", "ssh_connection.scp_extra_args"},
	{"ansible_sftp_extra_args", "ANSIBLE_SFTP_EXTRA_ARGS", "ssh_connection.sftp_extra_args"},
	{"ansible_ssh_executable", "ANSIBLE_SSH_EXECUTABLE", "ssh_connection.ssh_executable"},
	{"ansible_scp_executable", "ANSIBLE_SCP_EXECUTABLE", "ssh_connection.scp_executable"},
	{"ansible_sftp_executable", "ANSIBLE_SFTP_EXECUTABLE", "ssh_connection.sftp_executable"},
	{"ansible_ssh_transfer_method", "ANSIBLE_SSH_TRANSFER_METHOD", "ssh_connection.transfer_method"},
	{"ansible_ssh_use_tty", "ANSIBLE_SSH_USETTY", "ssh_connection.usetty"},
	{"ansible_ssh_password_mechanism", "ANSIBLE_SSH_PASSWORD_MECHANISM", "ssh_connection.password_mechanism"},
	{"ansible_sshpass_prompt", "ANSIBLE_SSHPASS_PROMPT", "ssh_connection.sshpass_prompt"},
	{"ansible_ssh_pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER", "ssh_connection.pkcs11_provider"},
	{"ansible_control_path", "ANSIBLE_SSH_CONTROL_PATH", "ssh_connection.control_path"},
	{"ansible_control_path_dir", "ANSIBLE_SSH_CONTROL_PATH_DIR", "ssh_connection.control_path_dir"},
	{"ansible_paramiko_user", "ANSIBLE_PARAMIKO_REMOTE_USER", "paramiko_connection.remote_user"},
	{"ansible_paramiko_host_key_checking", "ANSIBLE_PARAMIKO_HOST_KEY_CHECKING", "paramiko_connection.host_key_checking"},
	{"ansible_paramiko_host_key_auto_add", "ANSIBLE_PARAMIKO_HOST_KEY_AUTO_ADD", "paramiko_connection.host_key_auto_add"},
	{"ansible_paramiko_proxy_command", "ANSIBLE_PARAMIKO_PROXY_COMMAND", "paramiko_connection.proxy_command"},
}

// Settings returns the connection settings that were made.
func (a Ansible) Settings() []Setting {
	var made []Setting
	for _, s := range connectionSettings {
		setting, inFile, ok := a.lookup(s)
		if !ok {
			continue
		}
		if inFile && s.variable == "ansible_private_key_file" && setting.Value != "" {
			setting.Value = a.path(setting.Value)
		}
		made = append(made, setting)
	}
	return made
}

// Lookup returns a setting that has no variable, given its name in the environment and its
// SECTION.KEY. Either may list several, with spaces between; the last wins.
func (a Ansible) Lookup(env, keys string) (Setting, bool) {
	setting, _, ok := a.lookup(spelling{env: env, keys: keys})
	return setting, ok
}

// PluginPath returns the folders in which Ansible looks for plugins of a kind, such as "callback".
func (a Ansible) PluginPath(kind string) []string {
	return a.SearchPath("ANSIBLE_"+strings.ToUpper(kind)+"_PLUGINS", "defaults."+kind+"_plugins", "plugins/"+kind)
}

// SearchPath returns a setting that lists folders, named as for Lookup. Its default is a folder in
// Ansible's home and in /usr/share/ansible. A leading ~ may be left in them.
func (a Ansible) SearchPath(env, keys, folder string) []string {
	setting, inFile, ok := a.lookup(spelling{env: env, keys: keys})
	if !ok {
		home := "~/.ansible"
		if setting, _, ok := a.lookup(spelling{env: "ANSIBLE_HOME", keys: "defaults.home"}); ok {
			home = setting.Value
		}
		return []string{home + "/" + folder, "/usr/share/ansible/" + folder}
	}
	folders := filepath.SplitList(setting.Value)
	if inFile {
		for i, folder := range folders {
			folders[i] = a.path(folder)
		}
	}
	return folders
}

func (a Ansible) lookup(s spelling) (setting Setting, inFile, ok bool) {
	for _, name := range slices.Backward(strings.Fields(s.env)) {
		if text, ok := a.caller.LookupEnv(name); ok {
			return Setting{s.variable, text, "$" + name, true}, false, true
		}
	}
	for _, key := range slices.Backward(strings.Fields(s.keys)) {
		if e, ok := a.keys[key]; ok {
			text, _ := value.Text(e.Value)
			return Setting{s.variable, text, e.Pos.String(), a.File.Trusted}, true, true
		}
	}
	return Setting{}, false, false
}

// path makes a path that ansible.cfg gives absolute.
func (a Ansible) path(written string) string {
	path := a.expand(written)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(a.File.Path), path)
}

// Absolute returns what a path in a setting means: it starts from ansible.cfg if that made the setting, else from the caller's folder.
func (a Ansible) Absolute(s Setting, written string) string {
	if s.Source != "" && !strings.HasPrefix(s.Source, "$") {
		return filepath.Clean(a.path(written))
	}
	if written = a.expand(written); filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(a.caller.Dir, written)
}

func (a Ansible) expand(path string) string {
	return a.caller.ExpandHome(os.Expand(path, func(name string) string {
		if text, ok := a.caller.LookupEnv(name); ok {
			return text
		}
		return "$" + name
	}))
}

var inventorySetting = spelling{env: "ANSIBLE_INVENTORY", keys: "defaults.inventory"}

// NamesInventory reports whether ansible.cfg or the environment chooses an inventory.
func (a Ansible) NamesInventory() bool {
	_, _, ok := a.lookup(inventorySetting)
	return ok
}

func (c *Config) ansibleInventories() []File {
	setting, inFile, ok := c.Ansible.lookup(inventorySetting)
	if !ok {
		if path := c.Caller.EtcFile("ansible/hosts"); exists(path) {
			return []File{{path, path, true}}
		}
		return nil
	}
	var files []File
	for name := range strings.SplitSeq(setting.Value, ",") {
		switch name = c.Ansible.expand(strings.TrimSpace(name)); {
		case name == "":
		case inFile:
			files = append(files, c.named(name, c.Ansible.File))
		default:
			files = append(files, c.given(name))
		}
	}
	return files
}

// PlaybookDir returns the folder that stands in for a playbook's: name if it is not empty, else Ansible's
// playbook_dir, else, with chosen false, the caller's.
func (c *Config) PlaybookDir(name string) (dir File, chosen bool) {
	setting, inFile, _ := c.Ansible.lookup(spelling{env: "ANSIBLE_PLAYBOOK_DIR", keys: "defaults.playbook_dir"})
	if name == "" && inFile {
		return c.named(c.Ansible.expand(setting.Value), c.Ansible.File), true
	}
	name = cmp.Or(name, setting.Value)
	return c.given(cmp.Or(name, ".")), name != ""
}

func (c *Config) findAnsibleFile() File {
	var names []string
	if name := c.Caller.Getenv("ANSIBLE_CONFIG"); name != "" {
		names = append(names, filepath.Join(name, "ansible.cfg"), name)
	}
	// Ansible passes over the file in a folder that anyone can write to.
	if info, err := os.Stat(c.Caller.Dir); err == nil && info.Mode()&0o002 == 0 {
		names = append(names, "ansible.cfg")
	}
	for _, name := range append(names, "~/.ansible.cfg", c.Caller.EtcFile("ansible/ansible.cfg")) {
		f := c.given(name)
		if info, err := os.Stat(f.Path); err == nil && !info.IsDir() {
			return f
		}
	}
	return File{}
}

func (c *Config) loadAnsible() error {
	c.Ansible = Ansible{File: c.findAnsibleFile(), caller: c.Caller}
	if c.Ansible.File.Path == "" {
		return nil
	}
	text, err := textfile.Read(c.Ansible.File.Path, c.Ansible.File.Name)
	if err == nil {
		c.Ansible.keys, err = parseINI(text, c.Ansible.File.Name)
	}
	return err
}

// parseINI returns the values of ansible.cfg by "section.key".
func parseINI(text, file string) (map[string]value.Entry, error) {
	sections, err := ini.Dialect{TrailingComments: true, Repeats: true}.Parse(text, file)
	keys := map[string]value.Entry{}
	for _, section := range sections.Entries() {
		for _, e := range section.Value.(*value.Map).Entries() {
			keys[section.Name()+"."+e.Name()] = value.Entry{Value: unquote(e.Value.(string)), Pos: e.Pos}
		}
	}
	return keys, err
}

func unquote(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') && text[n-2] != '\\' {
		return text[1 : n-1]
	}
	return text
}
