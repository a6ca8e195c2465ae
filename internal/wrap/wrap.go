// Package wrap makes an unchanged Ansible send its SSH connections through the daemon. It holds the
// Python that runs inside Ansible, and builds the environment that loads it. It may import proxy.
//
// The Python only gathers variables and moves bytes. Every decision is the daemon's.
package wrap

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/internal/unwrap"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/proxy"
	"github.com/pinhop/pinhop/resolver"
)

const (
	// TicketVariable names the route that rsync's remote shell is to take.
	TicketVariable = "PINHOP_WRAP_TICKET"
)

// settings is what the Python needs to know. See settings.py.
type settings struct {
	Protocol       int    `json:"protocol"`
	Program        string `json:"program"`
	Socket         string `json:"socket"`
	RunID          string `json:"run_id"`
	RunName        string `json:"run_name"`
	FallbackConfig string `json:"fallback_config"`
	// Replaced holds, for each variable that wrap set, its value and the user's, if there was one.
	Replaced    map[string]unwrap.Replacement `json:"replaced"`
	Variables   []string                      `json:"variables"`
	Connections []string                      `json:"connections"`
}

// Environment returns the caller's environment with what puts a command, and any Ansible that it
// starts, through the daemon.
func Environment(cfg *config.Config, argv []string) ([]string, error) {
	if dropsEnvironment(argv) {
		return nil, fault.New("%s would drop the environment that loads pinhop, and Ansible would use plain ssh", filepath.Base(argv[0])).
			WithHint("put it first, as in `sudo pinhop wrap -- ansible-playbook …`")
	}
	if _, err := rules.Load(cfg); err != nil { // before a script has done half of its work
		return nil, err
	}
	socket, err := proxy.Socket(cfg.Caller)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := install(socket, self)
	if err != nil {
		return nil, err
	}

	env := environment(slices.Clone(cfg.Caller.Env))
	s := settings{
		Protocol: wire.Protocol, Program: self, Socket: socket, RunID: rand.Text(), FallbackConfig: cfg.File.Path,
		Replaced: map[string]unwrap.Replacement{}, Variables: resolver.Variables(), Connections: resolver.Connections(),
	}
	s.RunName = ledger.RunName(s.RunID)
	replace := func(name, ours string) {
		s.Replaced[name] = unwrap.Replacement{Ours: ours, Theirs: env.get(name)}
		env.set(name, &ours)
	}
	// Ansible imports every plugin of these two kinds before its first task: become plugins for a
	// playbook, callbacks for an ad hoc command too. Once in, the hook puts the user's paths back.
	for _, kind := range []string{"become", "callback"} {
		name := "ANSIBLE_" + strings.ToUpper(kind) + "_PLUGINS"
		replace(name, filepath.Join(dir, kind)+":"+strings.Join(cfg.Ansible.PluginPath(kind), ":"))
	}
	// Should a script overwrite those, Ansible runs this in place of ssh, and it refuses.
	replace("ANSIBLE_SSH_EXECUTABLE", filepath.Join(dir, NoSSH))
	replace("ANSIBLE_PARAMIKO_PROXY_COMMAND", words.Join(filepath.Join(dir, NoSSH)))

	if cfg.Caller.ConfigFile != "" || env.get("PINHOP_CONFIG") != nil {
		env.set("PINHOP_CONFIG", &cfg.File.Path)
	}
	if inventory := inventoryFor(cfg, argv[0]); inventory != "" {
		env.set("ANSIBLE_INVENTORY", &inventory)
	}
	encoded, err := json.Marshal(s)
	env.set(unwrap.Variable, new(string(encoded)))
	return env, err
}

func dropsEnvironment(argv []string) bool {
	program := filepath.Base(argv[0])
	return slices.Contains([]string{"sudo", "doas", "pkexec", "su", "runuser"}, program) ||
		program == "env" && len(argv) > 1 && slices.Contains([]string{"-", "-i", "--ignore-environment"}, argv[1])
}

// inventoryFor returns pinhop.yaml's inventory for an Ansible command that has none of its own by
// default. It never replaces Ansible's choice, nor guesses at where a script will run Ansible.
func inventoryFor(cfg *config.Config, program string) string {
	if !strings.HasPrefix(filepath.Base(program), "ansible") || cfg.Ansible.NamesInventory() {
		return ""
	}
	var paths []string
	for _, f := range cfg.Inventories {
		if f.Path == "" || strings.Contains(f.Path, ",") {
			return "" // ANSIBLE_INVENTORY cannot say this
		}
		paths = append(paths, f.Path)
	}
	return strings.Join(paths, ",")
}

type environment []string

func (e environment) get(name string) *string {
	if text, set := (config.Caller{Env: e}).LookupEnv(name); set {
		return &text
	}
	return nil
}

// set removes the variable if text is nil.
func (e *environment) set(name string, text *string) {
	*e = slices.DeleteFunc(*e, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	if text != nil {
		*e = append(*e, name+"="+*text)
	}
}
