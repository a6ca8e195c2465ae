package proxy

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/resolver"
)

// prepare reads the caller's configuration as it is now.
func (c *call) prepare(purpose resolver.Purpose) (*config.Config, resolver.Request, error) {
	req := resolver.Request{Name: c.req.Name, DelegatedBy: c.req.DelegatedBy, Port: c.req.Port, Purpose: purpose, Ask: c.asker().Ask}
	caller := c.req.Caller
	if !filepath.IsAbs(caller.Dir) {
		return nil, req, errors.New("the request does not say which folder it comes from")
	}
	if c.req.FallbackConfig != "" && caller.ConfigFile == "" && caller.Getenv("PINHOP_CONFIG") == "" {
		if _, err := os.Stat(filepath.Join(caller.Dir, config.FileName)); err != nil {
			caller.ConfigFile = c.req.FallbackConfig
		}
	}
	cfg, err := config.Load(caller)
	if err == nil && c.req.HasInventory {
		req.Inventory = c.inventory(cfg)
	}
	return cfg, req, err
}

// route resolves the request's name. User, if set, beats the inventory's.
func (c *call) route(purpose resolver.Purpose, user string) (*resolver.Route, error) {
	cfg, req, err := c.prepare(purpose)
	if err != nil {
		return nil, err
	}
	req.User, req.SSHFlags = user, c.sshFlags
	route, err := c.resolver.Resolve(c.ctx, cfg, req)
	if err != nil {
		return nil, err
	}
	for _, warning := range route.Warnings {
		c.warn(warning)
	}
	return route, nil
}
