package config

import (
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// Caller is the process on whose behalf the configuration is read. The daemon serves many, so
// nothing is ever taken from its own folder or environment.
type Caller struct {
	Dir         string   `json:"dir"` // absolute
	Env         []string `json:"env"`
	ConfigFile  string   `json:"config,omitempty"`      // as --config gives it
	Inventories []string `json:"inventories,omitempty"` // as -i gives them
	// VaultIDs are --vault-id and its kin, each as [LABEL@]FILE or [LABEL@]prompt.
	VaultIDs []string `json:"vault_ids,omitempty"`
	// Wary is set when Dir may be a stranger's, so that what is found through it is not Trusted.
	Wary bool `json:"wary,omitempty"`
}

// Self returns the running process as a Caller. After an error, that has all but its folder.
func Self() (Caller, error) {
	dir, err := os.Getwd()
	if err != nil {
		return Caller{Env: os.Environ()}, fault.New("cannot tell the current folder: %v", err)
	}
	return Caller{Dir: dir, Env: os.Environ()}, nil
}

// Getenv returns the caller's value of an environment variable, or "".
func (c Caller) Getenv(name string) string {
	text, _ := c.LookupEnv(name)
	return text
}

// LookupEnv is Getenv that also says whether the variable is set.
func (c Caller) LookupEnv(name string) (string, bool) {
	for i := len(c.Env) - 1; i >= 0; i-- {
		if key, text, _ := strings.Cut(c.Env[i], "="); key == name {
			return text, true
		}
	}
	return "", false
}

// LastingEnv returns the environment, sorted, without what varies from one shell, terminal or run to the next.
func (c Caller) LastingEnv() []string {
	names := strings.Fields(`_ PWD OLDPWD SHLVL TERM COLORTERM COLUMNS LINES LS_COLORS PS1 GPG_TTY WINDOWID STY WINDOW
		SSH_TTY SSH_CLIENT SSH_CONNECTION INVOCATION_ID JOURNAL_STREAM ANSIBLE_BECOME_PLUGINS ANSIBLE_CALLBACK_PLUGINS GIT_PROTOCOL`)
	prefixes := strings.Fields(`PINHOP_WRAP TERM_ TMUX XDG_SESSION_ ITERM_ KITTY_ VSCODE_ GNOME_TERMINAL_ KONSOLE_ WEZTERM_`)
	lasting := make(map[string]string, len(c.Env)) // of two entries for one name, the last counts
	for _, entry := range c.Env {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.Contains(names, name) && !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			lasting[name] = entry
		}
	}
	return slices.Sorted(maps.Values(lasting))
}

// ExpandHome replaces a leading ~ with the caller's $HOME.
func (c Caller) ExpandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return c.home() + path[1:]
	}
	return path
}

// Abs returns where a path leads for the caller, with a leading ~ expanded.
func (c Caller) Abs(path string) string {
	if path = c.ExpandHome(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

func (c Caller) home() string {
	if home := c.Getenv("HOME"); home != "" {
		return home
	}
	if me, err := user.Current(); err == nil {
		return me.HomeDir
	}
	return "/"
}
