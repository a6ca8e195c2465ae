package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// sideBySide runs two commands in turn, and reports the time of ours as a share of theirs.
func sideBySide(bench *testing.B, b *bed, name string, theirs, ours []string) {
	bench.Run(name, func(bench *testing.B) {
		var took [2]time.Duration
		for bench.Loop() {
			for i, argv := range [][]string{theirs, ours} {
				began := time.Now()
				b.Run(argv...).Succeeds()
				took[i] += time.Since(began)
			}
		}
		bench.ReportMetric(0, "ns/op")
		bench.ReportMetric(took[0].Seconds()/float64(bench.N), "theirs-s")
		bench.ReportMetric(took[1].Seconds()/took[0].Seconds(), "ours/theirs")
	})
}

func behindBastion(bench *testing.B) *bed {
	b := testbed.WithAnsible(bench, testbed.Program(bench, "ansible-playbook"))
	b.Hosts("bastion", "web", "db")
	b.Write("hosts", "web ansible_host=<web>\ndb ansible_host=<db>\n[all:vars]\nansible_ssh_common_args=-J <bastion>")
	return b
}

func BenchmarkPlaybook(bench *testing.B) {
	b := behindBastion(bench)
	b.Playbook("- hosts: web\n  tasks:\n" + strings.Repeat("    - ping:\n    - {ping: , delegate_to: db}\n", 10))
	for _, setting := range []string{"ANSIBLE_PIPELINING=false", "ANSIBLE_PIPELINING=true"} {
		sideBySide(bench, b, setting, []string{setting, "ansible-playbook", "-i", "hosts", "site.yml"}, append([]string{setting}, testbed.PlayLine()...))
	}
}

func BenchmarkSSH(bench *testing.B) {
	b := behindBastion(bench)
	withBlock(b)
	jump := []string{"ssh", "-J", "<bastion>", "<db>", "true"}
	master := append([]string{"ssh", "-oControlMaster=auto", "-oControlPersist=60", "-S<dir>/master"}, jump[1:]...)
	tunnel, pinned := []string{"ssh", proxyCommand, "<db>", "true"}, []string{"ssh", "db", "true"}
	for _, warming := range [][]string{master, pinned} {
		b.Run(warming...).Succeeds()
	}
	sideBySide(bench, b, "tunnel against -J", jump, tunnel)
	sideBySide(bench, b, "block against -J", jump, pinned)
	sideBySide(bench, b, "block against ControlMaster", master, pinned)
}
