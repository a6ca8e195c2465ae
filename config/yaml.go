package config

import (
	"cmp"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// FileName is what the configuration file is called when nobody names another.
const FileName = "pinhop.yaml"

// Guards returns the names of the checks that keep work from a wrong host. The key allow: accepts them.
func Guards() []string {
	return []string{"captured-delegate", "local-delegate", "empty-delegate", "near-miss", "two-addresses", "swapped-key"}
}

func (c *Config) findFile() File {
	if name := cmp.Or(c.Caller.ConfigFile, c.Caller.Getenv("PINHOP_CONFIG")); name != "" {
		return c.given(name)
	}
	for _, name := range []string{FileName, filepath.Join(c.Caller.xdg("XDG_CONFIG_HOME", ".config"), "pinhop", FileName)} {
		if f := c.given(name); exists(f.Path) {
			return f
		}
	}
	return File{}
}

func (c *Config) loadFile() error {
	if c.File = c.findFile(); c.File.Path == "" {
		return nil
	}
	text, err := textfile.Read(c.File.Path, c.File.Name)
	if err != nil {
		return err
	}
	var repeated error
	document, err := value.ParseYAML(text, c.File.Name, func(twice error) { repeated = twice })
	if err := cmp.Or(err, repeated); err != nil {
		return err
	}
	return readKeys(value.Entry{Key: FileName, Value: document, Pos: value.Pos{File: c.File.Name, Line: 1}}, readers{
		"version": one(func(text string) *fault.Error {
			if text != "1" {
				return fault.New("this pinhop reads version 1, not %s", text).WithHint("upgrade pinhop")
			}
			return nil
		}),
		"inventory": each(func(name string) *fault.Error {
			c.Inventories = append(c.Inventories, c.named(name, c.File).orHostList(name))
			return nil
		}),
		"hosts_files":     each(c.addFile(&c.HostsFiles)),
		"rules":           each(c.addFile(&c.Rules)),
		"pins":            one(c.setPins),
		"domains":         each(c.addDomain),
		"allow":           each(c.addAllow),
		"idle_timeout":    one(duration(&c.IdleTimeout)),
		"inventory_cache": one(duration(&c.InventoryCache)),
		"max_output":      one(size(&c.MaxOutput)),
		"max_fetch":       one(size(&c.MaxFetch)),
		"dns": func(e value.Entry) error {
			return readKeys(e, readers{"use": one(c.DNS.setUse), "servers": each(c.DNS.addServer), "prefer": each(c.DNS.addPrefer)})
		},
		"check": func(e value.Entry) error { return readKeys(e, readers{"ignore": each(c.addIgnored)}) },
	})
}

type readers map[string]func(value.Entry) error

func readKeys(parent value.Entry, known readers) error {
	m, ok := parent.Value.(*value.Map)
	if !ok && parent.Value != nil {
		return fault.At(parent.Pos, "%s must be a map", parent.Key).WithHint(`write each setting as "key: value", with an ordinary space after the colon`)
	}
	for _, e := range m.Entries() {
		read := known[e.Name()]
		if read == nil {
			return fault.At(e.Pos, "unknown key %q", e.Name()).Suggest(e.Name(), slices.Sorted(maps.Keys(known)))
		}
		if e.Value != nil {
			if err := read(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// one reads a key that holds a single value.
func one(set func(text string) *fault.Error) func(value.Entry) error {
	return func(e value.Entry) error {
		text, ok := value.Text(e.Value)
		if !ok || text == "" {
			return fault.At(e.Pos, "%s: expected a word or a number", e.Key)
		}
		if err := set(text); err != nil {
			return fault.At(e.Pos, "%s: %s", e.Key, err.Summary).WithHint("%s", err.Hint)
		}
		return nil
	}
}

// each reads a key that holds a list, or a single value in place of one.
func each(add func(text string) *fault.Error) func(value.Entry) error {
	return func(e value.Entry) error {
		items, isList := value.Items(e.Value)
		if !isList {
			items = []any{e.Value}
		}
		for _, e.Value = range items {
			if err := one(add)(e); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Config) addFile(files *[]File) func(string) *fault.Error {
	return func(name string) *fault.Error {
		f := c.named(name, c.File)
		if *files = append(*files, f); !exists(f.Path) {
			return fault.New("there is no file %q", f.Name).WithHint("paths are relative to %s", c.File.Name)
		}
		return nil
	}
}

func (c *Config) setPins(name string) *fault.Error {
	f := c.named(name, c.File)
	if !exists(filepath.Dir(f.Path)) {
		return fault.New("there is no folder %q", filepath.Dir(f.Name)).WithHint("paths are relative to %s", c.File.Name)
	} else if f.Trusted { // a stranger's project must not choose a file to be written
		c.Pins = f
	}
	return nil
}

func (c *Config) addIgnored(kind string) *fault.Error {
	kinds := strings.Fields("outside-delegate dns same-route control-path misspelt spellings unused-vars unresolved undefined allowed same-machine")
	if !slices.Contains(kinds, kind) {
		return fault.New("there is no warning %q that can be ignored", kind).Suggest(kind, kinds)
	}
	c.CheckIgnores = append(c.CheckIgnores, kind)
	return nil
}

func (c *Config) addDomain(domain string) *fault.Error {
	if strings.ContainsAny(domain, " \t,*/") {
		return fault.New("%q is not a domain", domain).WithHint("write a list, such as [corp.example, lab.example]")
	}
	c.Domains = append(c.Domains, strings.ToLower(strings.Trim(domain, ".")))
	return nil
}

func (c *Config) addAllow(guard string) *fault.Error {
	if !slices.Contains(Guards(), guard) {
		return fault.New("there is no guard %q", guard).Suggest(guard, Guards())
	}
	c.Allow = append(c.Allow, guard)
	return nil
}

func duration(setting *time.Duration) func(string) *fault.Error {
	return func(text string) *fault.Error {
		length, err := time.ParseDuration(text)
		if err != nil || length < 0 {
			return fault.New("%q is not a length of time", text).WithHint("write it with a unit, such as 90s or 10m")
		}
		*setting = length
		return nil
	}
}

func size(setting *int64) func(string) *fault.Error {
	return func(text string) *fault.Error {
		for unit, shift := range map[string]int{"KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40} {
			digits, found := strings.CutSuffix(text, unit)
			if n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64-shift); found && err == nil && n > 0 {
				*setting = n << shift
				return nil
			}
		}
		return fault.New("%q is not a size", text).WithHint("write a whole number of KiB, MiB, GiB or TiB, such as 512MiB")
	}
}

func (d *DNS) setUse(text string) *fault.Error {
	if choices := []string{"fallback", "never"}; !slices.Contains(choices, text) {
		return fault.New("unknown value %q", text).Suggest(text, choices)
	}
	d.Never = text == "never"
	return nil
}

func (d *DNS) addServer(text string) *fault.Error {
	server, err := netip.ParseAddrPort(text)
	if err != nil {
		address, err := netip.ParseAddr(text)
		if err != nil {
			return fault.New("%q is not an IP address", text).WithHint("write 10.0.0.53, or 10.0.0.53:5353")
		}
		server = netip.AddrPortFrom(address, 53)
	}
	d.Servers = append(d.Servers, server)
	return nil
}

func (d *DNS) addPrefer(text string) *fault.Error {
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return fault.New("%q is not a network", text).WithHint("write it as 172.16.2.0/24")
	}
	d.Prefer = append(d.Prefer, network)
	return nil
}
