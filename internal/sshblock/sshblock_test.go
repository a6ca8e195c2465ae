package sshblock_test

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestBlockAppliesOnlyOutsidePinhop(t *testing.T) {
	for client, folder := range testbed.SSHClients(t) {
		b := testbed.New(t)
		b.UseSSH(folder, "-T")
		for writtenFor, needsProgram := range map[string]bool{"": false, "/bin/bash": false, "/bin/tcsh": true} {
			block := sshblock.Text([]string{"db"}, []string{"pinhop"}, config.Caller{Dir: b.Dir, Env: append([]string{"SHELL=" + writtenFor}, b.Env...)})
			if strings.Contains(block, "printenv") != needsProgram || strings.Contains(sshblock.WithoutOwnTests(block), "exec") {
				t.Errorf("for the shell %q, the block is:\n%s", writtenFor, block)
			}
			b.SSHConfig(block)
			for _, shell := range []string{"dash", "bash"} {
				for variable, want := range map[string]int{"OTHER=1": 1, sshblock.InsideVariable + "=1": 0, sshblock.InsideVariable + "=2": 0} {
					said := b.Run("SHELL="+testbed.Program(t, shell), variable, "ssh", "-G", "db").Succeeds()
					if got := said.Count("user " + sshblock.User); got != want || said.Stderr != "" {
						t.Errorf("with ssh %s, %s and %s, the block for %q applies %d times: %s", client, shell, variable, writtenFor, got, said.Stderr)
					}
				}
			}
		}
	}
}
