package peer_test

import (
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/testbed"
)

func TestCommandLineIsReadAsSSHReadsIt(t *testing.T) {
	b := testbed.New(t)
	for line, wantsF := range map[string]bool{
		"db -f true": true, "-vfl me db true": true, "-oForkAfterAuthentication=yes db true": true,
		"-lf db": false, "-l f me@db tail -f log": false, "-- db -f": false, "db -- -f": false,
		"-o ForkAfterAuthentication=no ssh://me@db:2222": false,
	} {
		args := append([]string{"ssh", "-F", "/dev/null"}, strings.Fields(line)...)
		p := &peer.Process{Program: testbed.Program(t, "ssh"), Args: args, Caller: b.Caller()}
		options, err := p.Options(t.Context())
		testbed.Must(t, err)
		if got := p.CommandLine(); got.Host != "db" || got.Mentions("f", "ForkAfterAuthentication") != wantsF || options.Background != wantsF {
			t.Errorf("%s: got %+v and %+v", line, got, options)
		}
	}
}

func TestPermitRemoteOpen(t *testing.T) {
	b := testbed.New(t)
	p := &peer.Process{Program: testbed.Program(t, "ssh"), Caller: b.Caller()}
	p.Args = []string{"ssh", "-F", "/dev/null", "-oPermitRemoteOpen=mirror:* *:443", "db"}
	options, err := p.Options(t.Context())
	testbed.Must(t, err)
	for address, want := range map[string]bool{"mirror:80": true, "other:443": true, "other:80": false} {
		if options.PermitsRemoteOpen(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
