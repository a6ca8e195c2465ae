package e2e_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// sideBySide runs two commands in turn, and reports the median time and the peak memory of ours as a share
// of theirs. The daemon is in neither.
func sideBySide(bench *testing.B, b *bed, name string, theirs, ours []string) {
	bench.Run(name, func(bench *testing.B) {
		var took [2]timings
		var memory [2]float64
		for bench.Loop() {
			for i, argv := range [][]string{theirs, ours} {
				cmd, began := b.Command(argv...), time.Now()
				testbed.Must(bench, cmd.Run())
				took[i] = append(took[i], time.Since(began))
				memory[i] = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
		}
		bench.ReportMetric(0, "ns/op")
		bench.ReportMetric(took[0].median().Seconds(), "theirs-s")
		bench.ReportMetric(took[1].median().Seconds()/took[0].median().Seconds(), "ours/theirs")
		bench.ReportMetric(memory[0]/1024, "theirs-MiB")
		bench.ReportMetric(memory[1]/memory[0], "memory-ours/theirs")
	})
}

// BenchmarkBridge times fifty tasks that change nothing, of a module that is not native.
func BenchmarkBridge(bench *testing.B) {
	b := testbed.WithAnsible(bench, benchAnsible(bench))
	b.Hosts("bastion", "web")
	b.Write("hosts", "web ansible_host=<web> ansible_ssh_common_args='-J <bastion>'")
	b.Native = true
	b.Setenv("ANSIBLE_PIPELINING", "true")
	b.Write("<hosts>/web/x.ini", "[s]\no = 1\n")
	b.Playbook("- hosts: web\n  tasks:\n" + strings.Repeat("    - community.general.ini_file: {path: ~/x.ini, section: s, option: o, value: 1}\n", 50))
	sideBySide(bench, b, "against Ansible", []string{"ansible-playbook", "-i", "hosts", "site.yml"}, b.PlayLine())
}

// writeFleet writes an inventory of n hosts in 100 groups, each with its group_vars.
func writeFleet(b *bed, n int) (name string) {
	var text strings.Builder
	name = fmt.Sprint("fleet-", n)
	for g := range 100 {
		fmt.Fprintf(&text, "[g%d]\n", g)
		for i := g; i < n; i += 100 {
			fmt.Fprintf(&text, "host%d.corp.test ansible_host=10.%d.%d.%d rack=%d\n", i, i>>16, i>>8&255, i&255, i%40)
		}
		b.Write(fmt.Sprintf("%s/group_vars/g%d.yml", name, g), fmt.Sprintf("role: r%d\nports: [80, 443]\nlimits: {files: 1024}", g))
	}
	b.Write(name+"/hosts", text.String()+"[all:vars]\nansible_user=deploy")
	return name
}

func BenchmarkInventory(bench *testing.B) {
	b := testbed.WithAnsible(bench, benchAnsible(bench))
	small, large := writeFleet(b, 10_000), writeFleet(b, 100_000)
	list := func(fleet string) []string { return []string{"pinhop", "inventory", "--list", "-i", fleet} }
	sideBySide(bench, b, "against Ansible", []string{"ansible-inventory", "--list", "-i", small}, list(small))
	sideBySide(bench, b, "ten times the hosts", list(small), list(large))
}
