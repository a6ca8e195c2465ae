package resolver

import (
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestStrangersInventoryLoadsNoLibraryAndGivesAwayNoTicket(t *testing.T) {
	t.Parallel()
	for flag, option := range map[string]string{
		"-I/p.so": "PKCS11Provider", "-oSecurityKeyProvider=/p.so": "SecurityKeyProvider", "-oGSSAPIDelegateCredentials=yes": "GSSAPIDelegateCredentials",
	} {
		b := example{hosts: `db ansible_host=10.0.0.8 ansible_ssh_args='-o ProxyCommand="ssh ` + flag + ` -W %h:%p 10.0.0.1"'`}.bed(t)
		route, err := resolve(New(), b, Request{Purpose: ForTunnel})
		testbed.Must(t, err)
		if options := route.Target.Via.Login.System.Options; options[option] == "" {
			t.Errorf("%s is not among %q", option, options)
		}

		caller := b.Caller()
		caller.Wary = true
		cfg, err := config.Load(caller)
		testbed.Must(t, err)
		_, err = New().Resolve(t.Context(), cfg, Request{Name: "db", Purpose: ForTunnel})
		testbed.Fails(t, err, "hosts:1", option, "runs nothing")
	}
}
