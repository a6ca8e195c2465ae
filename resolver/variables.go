package resolver

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Inventory is what the resolver needs to know of the hosts. Under `pinhop wrap`, Ansible answers.
type Inventory interface {
	// Has reports whether a host of exactly this name is listed.
	Has(ctx context.Context, name string) (bool, error)
	// Vars returns the definitions, for a listed or unlisted name, of the variables that
	// Variables lists, rendered as that host. Facts must be left out.
	Vars(ctx context.Context, name string) ([]Var, error)
	// Hosts returns every listed host.
	Hosts(ctx context.Context) ([]Listing, error)
}

// Listing is a host and the address that the inventory gives it, if any.
type Listing struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Scope says for whom a definition was meant.
type Scope string

const (
	// Listed is the inventory, host_vars, group_vars and add_host.
	Listed Scope = "listed"
	// Learned is set_fact and include_vars: one host's, but not the inventory's.
	Learned Scope = "learned"
	// Shared is what reaches every host alike: the play, a role, -e, flags and configuration.
	Shared Scope = "shared"
	// OnTask is a task, block or include.
	OnTask Scope = "task"
)

// Var is one definition of a variable.
type Var struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
	Scope  Scope  `json:"scope"`
	// Rank is the precedence: the higher wins. Ranks from -9 to -1 are for flags and keywords,
	// which lose to a variable of any spelling.
	Rank int `json:"rank"`
	// Problem says why there is no Value. It is an error only if the variable is needed.
	Problem string `json:"problem,omitempty"`
	// Untrusted is set when programs that Value names must not be run.
	Untrusted bool `json:"-"`

	cause *fault.Error // of Problem, if there is more to say
}

const rankConfig = -10

// Each list holds the spellings of one setting. As in Ansible, a later spelling beats an earlier
// one whatever their precedence. Those with "paramiko" count only under that connection type.
var (
	hostVars         = []string{"ansible_host", "ansible_ssh_host", "ansible_paramiko_host"}
	portVars         = []string{"ansible_port", "ansible_ssh_port", "ansible_paramiko_port"}
	userVars         = []string{"ansible_user", "ansible_ssh_user", "ansible_paramiko_user"}
	passwordVars     = []string{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password", "ansible_paramiko_pass", "ansible_paramiko_password"}
	keyFileVars      = []string{"ansible_private_key_file", "ansible_ssh_private_key_file", "ansible_paramiko_private_key_file"}
	keyVars          = []string{"ansible_private_key", "ansible_ssh_private_key"}
	passphraseVars   = []string{"ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"}
	hostKeyCheckVars = []string{"ansible_host_key_checking", "ansible_ssh_host_key_checking", "ansible_paramiko_host_key_checking"}
	timeoutVars      = []string{"ansible_timeout", "ansible_ssh_timeout", "ansible_paramiko_timeout"}

	// Every transfer takes the route of the commands, and the daemon does the sharing.
	noEffectVars = []string{
		"ansible_scp_extra_args", "ansible_sftp_extra_args", "ansible_scp_executable", "ansible_sftp_executable",
		"ansible_control_path", "ansible_control_path_dir",
	}
	otherVars = []string{
		"ansible_connection", "ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args",
		"ansible_ssh_executable", "ansible_ssh_retries", "ansible_ssh_transfer_method", "ansible_ssh_use_tty",
		"ansible_ssh_password_mechanism", "ansible_sshpass_prompt", "ansible_ssh_pkcs11_provider", "ansible_shell_type",
		"ansible_paramiko_proxy_command", "ansible_paramiko_host_key_auto_add", "pinhop_allow",
		"container_name", "container_user", "container_tech", "physical_host", "physical_host_addr", "pinhop_container_sudo",
	}
)

// Variables returns the names of all the variables that bear on a route.
func Variables() []string {
	return slices.Concat(hostVars, portVars, userVars, passwordVars, keyFileVars, keyVars, passphraseVars,
		hostKeyCheckVars, timeoutVars, noEffectVars, otherVars)
}

// Connections returns the connection types that mean pinhop.
func Connections() []string {
	names := []string{"openstack.osa.ssh"}
	for _, name := range []string{"ssh", "smart", "paramiko", "paramiko_ssh"} {
		names = append(names, name, "ansible.builtin."+name, "ansible.legacy."+name)
	}
	return names
}

func meansSSH(connection string) bool {
	return connection == "" || slices.Contains(Connections(), connection)
}

type variables []Var

// pick returns the definition that wins among some spellings.
func (vars variables) pick(spellings ...string) (winner Var, found bool) {
	// Among flags and configuration, precedence comes first; among variables, the spelling.
	beats := func(a, b Var) bool {
		return cmp.Or(min(a.Rank, 0)-min(b.Rank, 0),
			slices.Index(spellings, a.Name)-slices.Index(spellings, b.Name), a.Rank-b.Rank) >= 0
	}
	for _, v := range vars {
		if !slices.Contains(spellings, v.Name) || strings.Contains(v.Name, "paramiko") && !vars.paramiko() {
			continue
		}
		if !found || beats(v, winner) {
			winner, found = v, true
		}
	}
	return winner, found
}

func (vars variables) paramiko() bool {
	connection, _ := vars.pick("ansible_connection")
	return strings.Contains(connection.Value, "paramiko")
}

// get is pick for a value that is needed. The result is zero if nothing sets it.
func (vars variables) get(spellings ...string) (Var, error) {
	v, _ := vars.pick(spellings...)
	if v.Problem != "" {
		err := fault.At(v.Source, "%s: %s", v.Name, v.Problem)
		if v.cause != nil {
			err.Details, err.Hint = v.cause.Details, v.cause.Hint
		}
		return v, err
	}
	return v, nil
}

// within returns the definitions that have one of these scopes.
func (vars variables) within(scopes ...Scope) variables {
	return slices.DeleteFunc(slices.Clone(vars), func(v Var) bool { return !slices.Contains(scopes, v.Scope) })
}

// own returns what the host's variables would be without the play, the task and the command line.
func (vars variables) own() variables { return vars.within(Listed, Learned) }

func (v Var) sourceOr(fallback string) string {
	if v.Value == "" {
		return fallback
	}
	return v.Source
}

func (v Var) number(least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(v.Value), ".0"))
	if err != nil || n < least || n > most {
		return 0, fault.At(v.Source, "%s: %q is not a number from %d to %d", v.Name, v.Value, least, most)
	}
	return n, nil
}

func (v Var) truth() (bool, error) {
	truth, ok := value.Bool(v.Value)
	if !ok {
		return false, fault.At(v.Source, "%s: %q is neither true nor false", v.Name, v.Value)
	}
	return truth, nil
}
