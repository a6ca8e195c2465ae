// Package wrap makes an unchanged Ansible send its SSH connections through the daemon. It holds the
// Python that runs inside Ansible, and builds the environment that loads it. It may import proxy.
//
// The Python only gathers variables and moves bytes. Every decision is the daemon's.
package wrap

import (
	"crypto/rand"
	"encoding/json"
	"maps"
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

// settings is what the Python needs to know. See settings.py. A standing environment has only Program and Replaced.
type settings struct {
	Program string `json:"program"`
	// Replaced holds, for each variable that wrap set, its value and the user's, if there was one.
	Replaced map[string]unwrap.Replacement `json:"replaced,omitempty"`

	Protocol       int      `json:"protocol,omitempty"`
	Folder         string   `json:"folder,omitempty"` // has the Python
	Socket         string   `json:"socket,omitempty"`
	RunID          string   `json:"run_id,omitempty"`
	RunName        string   `json:"run_name,omitempty"`
	FallbackConfig string   `json:"fallback_config,omitempty"`
	Variables      []string `json:"variables,omitempty"`
	Connections    []string `json:"connections,omitempty"`
}

// Environment returns the caller's environment with what puts a command, and any Ansible that it
// starts, through the daemon.
func Environment(cfg *config.Config, argv []string) ([]string, error) {
	if dropsEnvironment(argv) {
		return nil, fault.New("%s would drop the environment that loads pinhop, and Ansible would use plain ssh", filepath.Base(argv[0])).
			WithHint("put it first, as in `sudo pinhop wrap -- ansible-playbook …`")
	}
	s, err := beginRun(cfg)
	if err != nil {
		return nil, err
	}
	added, err := hooking(cfg, s, s.Folder)
	if inventory := inventoryFor(cfg, argv[0]); inventory != "" {
		added["ANSIBLE_INVENTORY"] = inventory
	}
	env := slices.DeleteFunc(slices.Clone(cfg.Caller.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := added[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(added)) {
		env = append(env, name+"="+added[name])
	}
	return env, err
}

// beginRun installs the Python, and returns the settings of a new run.
func beginRun(cfg *config.Config) (s settings, err error) {
	if _, err := rules.Load(cfg); err != nil { // before a script has done half of its work
		return s, err
	}
	s = settings{
		Protocol: wire.Protocol, RunID: rand.Text(), FallbackConfig: cfg.File.Path, Variables: resolver.Variables(), Connections: resolver.Connections(),
	}
	s.RunName = ledger.RunName(s.RunID)
	if s.Socket, err = proxy.Socket(cfg.Caller); err != nil {
		return s, err
	} else if s.Program, err = os.Executable(); err != nil {
		return s, err
	}
	s.Folder, err = install(s.Socket, s.Program)
	return s, err
}

// hooking returns the variables that make Ansible load the plugins in dir.
func hooking(cfg *config.Config, s settings, dir string) (map[string]string, error) {
	added := map[string]string{
		// Should a script overwrite the plugin paths, Ansible runs this in place of ssh, and it refuses.
		"ANSIBLE_SSH_EXECUTABLE":         filepath.Join(dir, NoSSH),
		"ANSIBLE_PARAMIKO_PROXY_COMMAND": words.Join(filepath.Join(dir, NoSSH)),
	}
	// Ansible imports every plugin of these two kinds before its first task: become plugins for a
	// playbook, callbacks for an ad hoc command too. Once in, the hook puts the user's paths back.
	for _, kind := range []string{"become", "callback"} {
		added["ANSIBLE_"+strings.ToUpper(kind)+"_PLUGINS"] = filepath.Join(dir, kind) + ":" + strings.Join(cfg.Ansible.PluginPath(kind), ":")
	}
	s.Replaced = map[string]unwrap.Replacement{}
	for name, ours := range added {
		replacement := unwrap.Replacement{Ours: ours}
		if theirs, set := cfg.Caller.LookupEnv(name); set {
			replacement.Theirs = &theirs
		}
		s.Replaced[name] = replacement
	}
	if _, set := cfg.Caller.LookupEnv("PINHOP_CONFIG"); set || cfg.Caller.ConfigFile != "" {
		added["PINHOP_CONFIG"] = cfg.File.Path
	}
	encoded, err := json.Marshal(s)
	added[unwrap.Variable] = string(encoded)
	return added, err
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
