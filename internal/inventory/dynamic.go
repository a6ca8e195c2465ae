package inventory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// cached returns what fetch returned within inventory_cache for the same files, folder, environment and
// vault passwords. It is kept beside the daemon's socket, since the daemon may exit between two calls of ssh.
func (l *loader) cached(s config.File, what string, inputs []config.File, fetch func() (*value.Map, error)) error {
	l.varies()
	if !s.Trusted {
		return program.Untrusted(what).At(s.Name)
	} else if l.options.Passive {
		return fault.At(s.Name, "this is %s", what)
	}
	dir, err := l.cfg.Caller.RuntimeDir()
	if err != nil {
		return err
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q", l.cfg.Caller.Dir, l.cfg.Caller.LastingEnv(), l.cfg.Caller.VaultIDs)
	for _, input := range append(slices.Clone(inputs), l.cfg.Ansible.File) {
		if fmt.Fprintf(digest, "%q %q", input.Path, input.Name); input.Path != "" {
			if info, err := os.Stat(input.Path); err == nil {
				fmt.Fprint(digest, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	path := filepath.Join(dir, fmt.Sprintf("inventory-1-%x.json", digest.Sum(nil)[:16]))

	if info, err := os.Stat(path); err == nil && !l.options.Fresh && time.Since(info.ModTime()) < l.cfg.InventoryCache {
		text, _ := os.ReadFile(path) // one that cannot be read is fetched again
		if listed, err := parseListing(string(text), s.Name); err == nil {
			return l.inv.addListing(listed, value.Pos{File: s.Name})
		}
	}
	listed, err := fetch()
	if err != nil {
		return err
	}
	if l.cfg.InventoryCache > 0 {
		clearOld(dir, max(l.cfg.InventoryCache, time.Hour))
		if err := textfile.Replace(path, value.JSON{Marks: true}.Append(nil, listed)); err != nil {
			l.inv.Notes = append(l.inv.Notes, fault.At(s.Name, "cannot cache the hosts: %v", err))
		}
	}
	return l.inv.addListing(listed, value.Pos{File: s.Name})
}

func clearOld(dir string, age time.Duration) {
	paths, _ := filepath.Glob(filepath.Join(dir, "inventory-*.json")) // a folder with an odd name has none
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > age {
			os.Remove(path)
		}
	}
}

func parseListing(text, name string) (*value.Map, error) {
	printed, err := value.ParseJSON(text, "the output of "+name)
	listed, isMap := printed.(*value.Map)
	if err == nil && !isMap {
		err = fault.At(name, "its output is not a JSON object")
	}
	return listed, err
}

func (l *loader) script(s config.File) error {
	run := func(arguments ...string) (*value.Map, error) {
		text, err := program.Output(l.ctx, l.cfg.Caller, s, arguments...)
		if err != nil {
			return nil, err
		} else if strings.TrimSpace(text) == "" && arguments[0] == "--host" {
			return new(value.Map), nil
		}
		return parseListing(text, s.Name)
	}
	return l.cached(s, "an inventory script", []config.File{s}, func() (*value.Map, error) {
		listed, err := run("--list")
		if meta, _ := listed.Value("_meta").(*value.Map); err != nil || meta.Value("hostvars") != nil {
			return listed, err
		}
		alone, hostvars := newInventory(l.inv.settings), new(value.Map)
		err = alone.addListing(listed, value.Pos{File: s.Name})
		for i := 0; i < len(alone.names) && err == nil; i++ {
			var vars *value.Map
			vars, err = run("--host", alone.names[i])
			hostvars.Put(alone.names[i], vars)
		}
		listed.Put("_meta", value.MapOf("hostvars", hostvars))
		return listed, err
	})
}

// plugin has ansible-inventory read a source. It gets the earlier sources too, which `constructed` builds on.
func (l *loader) plugin(s config.File, text string) error {
	sources := append(slices.Clone(l.done), s)
	s.Trusted = l.trusted
	// Unless the plugin needs them, pinhop reads group_vars and host_vars itself, with their lines.
	// If it does, what it gives may come from their vaults.
	needsVars := strings.Contains(text, "use_vars_plugins")
	l.sealed[s.Name] = l.sealed[s.Name] || needsVars && len(l.cfg.VaultIDs()) > 0
	return l.cached(s, "an inventory plugin", sources, func() (*value.Map, error) {
		caller := l.cfg.Caller
		ansible := config.File{Path: program.Find(caller, "ansible-inventory"), Name: s.Name + ": ansible-inventory", Trusted: true}
		if ansible.Path == "" {
			return nil, fault.At(s.Name, "reading this takes ansible-inventory, which is not on PATH").WithHint("install Ansible")
		}
		caller.Env = append(slices.Clone(caller.Env), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1",
			"ANSIBLE_ASK_VAULT_PASS=0", "ANSIBLE_NOCOLOR=1", "ANSIBLE_VERBOSITY=0")
		if !needsVars {
			caller.Env = append(caller.Env, "ANSIBLE_VARS_ENABLED=,")
		}
		arguments := []string{"--list", "--export"}
		for _, source := range sources {
			arguments = append(arguments, "--inventory="+cmp.Or(source.Path, source.Name))
		}
		for _, id := range l.cfg.VaultIDs() {
			if id.File.Trusted {
				arguments = append(arguments, "--vault-id="+id.Label+"@"+id.File.Path)
			}
		}
		printed, err := program.Output(l.ctx, caller, ansible, arguments...)
		if err != nil {
			return nil, err
		}
		listed, err := parseListing(printed, s.Name)
		return withoutTop(listed), err
	})
}

// withoutTop keeps the order of the children of "all", but not that they are: a later source may
// give them another parent.
func withoutTop(listed *value.Map) *value.Map {
	ordered := new(value.Map)
	if all, ok := listed.Value("all").(*value.Map); ok {
		children, _ := value.Items(all.Value("children"))
		for _, name := range children {
			ordered.Put(name, new(value.List))
		}
		all.Put("children", new(value.List))
	}
	ordered.Update(listed)
	return ordered
}
