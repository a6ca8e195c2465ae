package inventory

import (
	"context"
	"fmt"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/vault"
)

// A Reader keeps what it has read until the files change. It is safe for concurrent use.
type Reader struct {
	inventories *stamp.Cache[*Inventory]
	folders     *stamp.Cache[map[string]bool]
	files       *stamp.Cache[*varsFile]
	passwords   vault.Memory
}

// NewReader returns a Reader with empty caches.
func NewReader() *Reader {
	return &Reader{
		inventories: stamp.NewCache[*Inventory](16), folders: stamp.NewCache[map[string]bool](64), files: stamp.NewCache[*varsFile](16384),
	}
}

// Options are what one request adds to its configuration.
type Options struct {
	// Ask asks for a vault's password. It may be nil.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// PlaybookDir has further group_vars and host_vars. As for ansible-inventory, the default is
	// playbook_dir or else the caller's folder, since projects often keep them beside their playbooks.
	PlaybookDir string
	// Fresh runs scripts and plugins even if their last output is recent.
	Fresh bool
	// NoLookups makes every lookup fail, for a command that renders more than a run would.
	NoLookups bool
	// Passive runs nothing and opens no vault. Such sources become Doubts.
	Passive bool
}

// Open reads the inventory that cfg names. It fails if no source can be read.
func (r *Reader) Open(ctx context.Context, cfg *config.Config, options Options) (*View, error) {
	s, err := readSettings(cfg.Ansible)
	if err != nil {
		return nil, err
	}
	v := newView(ctx, r, cfg, options)
	v.Inventory, err = r.inventories.Get(fmt.Sprintf("%#v %#v %v", cfg.Inventories, *s, options.Passive), func(read *stamp.Set) (*Inventory, error) {
		l := loader{View: v, inv: newInventory(s), read: read}
		return l.inv, l.load()
	})
	if err != nil {
		return nil, err
	}
	return v, v.findVarsDirs()
}
