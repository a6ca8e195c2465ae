package pool

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/resolver"
)

const klistPatience = 5 * time.Second

// These match MIT's klist and Heimdal's.
var (
	listedPrincipal = lazyregexp.New(`(?i)principal: (\S+)`)
	listedFile      = lazyregexp.New(`cache: FILE:(/.*)|\(filename: (/.*)\)`)
)

// principalOf returns whose Kerberos ticket a login would use, or "" if there is none. It asks klist,
// since only the Kerberos library knows where the cache is.
func (p *Pool) principalOf(hop *resolver.Hop) string {
	system := hop.Login.System
	caller := config.Caller{Env: system.Env}
	keytab, klist := caller.Getenv("KRB5_CLIENT_KTNAME"), program.Find(caller, "klist")
	if klist == "" { // the place of the ticket has to stand for its owner
		usual := fmt.Sprint("/tmp/krb5cc_", os.Getuid())
		if _, err := os.Stat(usual); err != nil {
			usual = ""
		}
		return cmp.Or(caller.Getenv("KRB5CCNAME"), keytab, usual)
	}
	principal, _ := p.principals.Get(fmt.Sprintf("%q %q", klist, credentialEnv(system)), func(read *stamp.Set) (string, error) {
		ctx, cancel := context.WithTimeout(p.ctx, klistPatience)
		defer cancel()
		cmd := exec.CommandContext(ctx, klist)
		cmd.Env, cmd.WaitDelay = append(slices.Clone(system.Env), "LC_ALL=C"), 20*time.Second
		out, _ := cmd.CombinedOutput() // it fails without a ticket
		if file := listedFile().FindStringSubmatch(string(out)); file != nil {
			read.Add(file[1] + file[2])
		} else {
			read.Volatile()
		}
		if listed := listedPrincipal().FindSubmatch(out); listed != nil {
			return string(listed[1]), nil
		}
		return keytab, nil // from which the library gets a ticket by itself
	})
	return principal
}
