// Package e2e_test runs the pinhop binary with real ssh, sshd and Ansible, and judges by what the
// hosts hold afterwards. It needs no root; the tests that do are in privileged.
package e2e_test

import (
	"os"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

type (
	bed   = testbed.Bed
	host  = testbed.Host
	marks = testbed.Marks
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// webAndDB starts two hosts, and lists them with their addresses.
func webAndDB(b *bed) {
	b.Hosts("web", "db")
	b.Write("hosts", "web ansible_host=<web>\ndb ansible_host=<db>\n")
}

func wantLogins(t *testing.T, h *host, want int) {
	t.Helper()
	if got := h.Logins(); got != want {
		t.Errorf("%s had %d logins, not %d", h.Name, got, want)
	}
}
