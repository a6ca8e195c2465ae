package e2e_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// Plain Ansible runs a stand-in for ssh, which records what ssh -G makes of its arguments.
func TestExplainAgreesWithAnsibleAndSSH(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.SSHConfig("Host alias\n  HostName 10.0.0.99\n  User from-config\n  Port 99")
		b.Write("ansible.cfg", "[defaults]\ninventory = inventory\nremote_port = 5 ; a comment\n")
		b.Write("inventory/1", `
			10.0.0.1:1001
			old ansible_ssh_host=10.0.0.2 ansible_ssh_port=1002 ansible_ssh_user=old ansible_user=new
			early ansible_host=10.0.0.3 ansible_user=var ansible_ssh_args='-l arg -o Port=1003'
			late ansible_host=10.0.0.4 ansible_port=1004 ansible_ssh_common_args='-p 4 -o User="late"'
			aliased ansible_host=alias
			at ansible_host=someone@10.0.0.5

			[b]
			10.0.1.[8:10:2]
			tied ansible_host=10.0.0.6
			[a]
			tied
			weighed ansible_host=10.0.0.7
			[heavy]
			weighed
			[parent:children]
			a
			[parent:vars]
			ansible_user=parent
			ansible_port=1
			[a:vars]
			ansible_port=2
			[b:vars]
			ansible_port="3"
			[heavy:vars]
			ansible_port=4
			`)
		b.Write("inventory/2.yml", `
			all:
			  hosts:
			    merged: {<<: &base {ansible_host: 10.0.0.20, ansible_port: 020}, ansible_user: 0123}
			    filed: *base
			  children:
			    zz: {children: {deep: {hosts: {weighed: }, vars: {ansible_user: deep}}}}
			`)
		b.Write("inventory/group_vars/b/1.yml", "ansible_user: first")
		b.Write("inventory/group_vars/b/2.yml", "ansible_user: second")
		b.Write("inventory/host_vars/filed.yml", "ansible_port: 21")
		b.Write("host_vars/filed.yml", "ansible_user: beside-the-playbook")
		b.Script("record", `for last; do :; done; ssh -G "$@" > "<dir>/seen.$last"`)
		b.Playbook(`
			- hosts: all
			  tasks:
			    - raw: "{{ inventory_hostname }}"
			`)
		b.Run("ANSIBLE_SSH_EXECUTABLE=<dir>/record", "ansible-playbook", "site.yml").Succeeds()

		for _, name := range []string{"10.0.0.1", "old", "early", "late", "aliased", "at", "10.0.1.8", "10.0.1.10", "tied", "weighed", "merged", "filed"} {
			var route struct {
				User, Address string
				Port          int
			}
			testbed.Must(t, json.Unmarshal([]byte(b.Run("pinhop", "explain", "--json", name).Succeeds().Stdout), &route))
			testbed.Says(t, b.Read("seen."+name), fmt.Sprintf("user %s\nhostname %s\nport %d\n", route.User, route.Address, route.Port))
		}
	})
}
