package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// Warn is as in modules.Run.
func (a *attempt) Warn(message string) {
	if a.warnings = append(a.warnings, message); !a.secret {
		a.run.Warn(message)
	}
}

// Say is as in modules.Run.
func (a *attempt) Say(line string) {
	a.tell(report.Event{Kind: report.Note, Task: a.shown, Host: a.host.name, Text: line})
}

// Lock is as in modules.Run.
func (a *attempt) Lock(path string) (unlock func()) {
	lock, _ := a.edits.LoadOrStore(fmt.Sprintf("%q %q", a.target.machine(), path), new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	return lock.(*sync.Mutex).Unlock
}

// Setting is as in modules.Run.
func (a *attempt) Setting(name string) (string, error) {
	if name == "ansible_host" {
		address, _, err := a.target.variable(a.target.host(), name, "ansible_ssh_host")
		return cmp.Or(address, a.target.host().name), err
	}
	return a.target.setting(name)
}

// Defaults is as in modules.Run.
func (a *attempt) Defaults(module string) (*value.Map, error) {
	return a.k.defaults(&modules.Module{Name: module})
}

// Delegate is as in modules.Run.
func (a *attempt) Delegate() string { return a.delegate }

// Reset is as in modules.Run.
func (a *attempt) Reset(ctx context.Context) error {
	if !a.target.overSSH() {
		return nil
	}
	return a.client.Reset(ctx, a.target.forDaemon())
}
