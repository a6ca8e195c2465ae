// Package config reads pinhop.yaml and the Ansible settings that bear on connections, and says
// where sockets and state live.
//
// Start with a [Caller], most often from [Self], and give it to [Load]. The [Config] that comes back is what
// the package resolver needs to turn a name into a route.
//
// Of pinhop's packages, it may import only fault, textfile, value and ini.
package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// File is a file that the configuration names. For an inventory given as a list of hosts, Path is
// empty and Name is the list.
type File struct {
	Path string // absolute
	Name string // as the user gave it, for messages
	// Trusted says whether programs that the file names may be run.
	Trusted bool
}

// Config is everything that decides routes, apart from the inventory's contents and ssh_config.
type Config struct {
	// Caller is who asked. For a wary caller with a trusted inventory, its Dir is that
	// inventory's project, so that relative paths cannot reach into a stranger's folder.
	Caller Caller
	File   File // pinhop.yaml; zero if there is none

	// Inventories are the caller's, else those of pinhop.yaml, else Ansible's.
	Inventories []File
	// FileNamesInventory says that Inventories are those of pinhop.yaml.
	FileNamesInventory bool
	// InventoryCache is how long the output of an inventory script or plugin is used again.
	InventoryCache time.Duration
	// HostsFiles give names their addresses, in the format of /etc/hosts.
	HostsFiles []File
	// Domains are those with or without which a name means the same host. They are in lower case.
	Domains []string
	DNS     DNS
	// Allow holds those of [Guards] that only warn.
	Allow []string
	// IdleTimeout is how long a connection that nobody uses stays open.
	IdleTimeout time.Duration
	// Rules are the files of inventory rules.
	Rules []File
	// Pins is the file in which the project keeps its pins. It is zero if they are in the state folder.
	Pins File
	// CheckIgnores are the kinds of warning that `pinhop check` leaves out.
	CheckIgnores []string
	// MaxOutput limits each stream of a task's command, and MaxFetch a fetched file. Both are in bytes.
	MaxOutput, MaxFetch int64

	Ansible Ansible
}

// DNS says how names are looked up once the hosts files have no answer.
type DNS struct {
	Never   bool             // no name server is asked
	Servers []netip.AddrPort // empty: those of resolv.conf
	Prefer  []netip.Prefix   // networks whose addresses come first
}

// Load finds and reads the configuration that applies to caller. Its pinhop.yaml is the caller's
// ConfigFile, else $PINHOP_CONFIG, else the one in the caller's folder, else the one in
// $XDG_CONFIG_HOME/pinhop. There need be none. Load does not read the inventories.
func Load(caller Caller) (*Config, error) {
	c := &Config{Caller: caller, IdleTimeout: time.Minute, InventoryCache: 5 * time.Minute}
	c.MaxOutput, c.MaxFetch = 256<<20, 16<<30
	if err := c.loadFile(); err != nil {
		return nil, err
	}
	if c.FileNamesInventory = len(c.Inventories) > 0; len(caller.Inventories) > 0 {
		c.Inventories, c.FileNamesInventory = nil, false
		for _, name := range caller.Inventories {
			c.Inventories = append(c.Inventories, c.given(name).orHostList(name))
		}
	}
	c.leaveStrangersFolder()
	if err := c.loadAnsible(); err != nil {
		return nil, err
	}
	if len(c.Inventories) == 0 {
		c.Inventories = c.ansibleInventories()
		c.leaveStrangersFolder()
	}
	return c, nil
}

func (c *Config) leaveStrangersFolder() {
	if !c.Caller.Wary {
		return
	}
	for _, f := range c.Inventories {
		if f.Trusted && f.Path != "" {
			c.Caller.Dir, c.Caller.Wary = c.Caller.Project(f.Path), false
			return
		}
	}
}

// given returns the file that name means on the command line or in the environment.
func (c *Config) given(name string) File {
	trusted := !c.Caller.Wary || filepath.IsAbs(c.Caller.ExpandHome(name))
	return c.named(name, File{Path: filepath.Join(c.Caller.Dir, "-"), Trusted: trusted})
}

// named returns the file that name means in the file by, whose trust it takes.
func (c *Config) named(name string, by File) File {
	path := c.Caller.ExpandHome(name)
	if filepath.IsAbs(path) {
		return File{filepath.Clean(path), name, by.Trusted}
	}
	if dir := filepath.Dir(by.Name); dir != "." {
		name = filepath.Join(dir, name)
	}
	return File{filepath.Join(filepath.Dir(by.Path), path), name, by.Trusted}
}

// orHostList returns f, unless what was written for it is a list of hosts.
func (f File) orHostList(written string) File {
	if strings.Contains(written, ",") && !exists(f.Path) {
		return File{Name: written, Trusted: true}
	}
	return f
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
