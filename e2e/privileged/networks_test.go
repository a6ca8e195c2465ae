package privileged_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

var sites atomic.Int64

// site starts a network of its own, with the hosts NAME-gate, which can be reached, and NAME, which
// can be reached only from there. NAME has the same address in every site.
func site(b *bed, name string) {
	n := sites.Add(1)
	b.Run("sh", "-ec", fmt.Sprintf(`
		ip netns add site%[1]d
		ip link add site%[1]d up type veth peer name eth0 netns site%[1]d
		ip address add 10.99.%[1]d.1/24 dev site%[1]d
		ip -n site%[1]d address add 10.99.%[1]d.2/24 dev eth0
		ip -n site%[1]d link set eth0 up
		ip -n site%[1]d link set lo up`, n)).Succeeds()
	enter := []string{"nsenter", fmt.Sprint("--net=/run/netns/site", n)}
	start(b, host{Name: name + "-gate", Address: fmt.Sprintf("10.99.%d.2", n), Enter: enter})
	start(b, host{Name: name, Address: "127.0.0.5", Enter: enter})
}

func TestOneAddressInTwoSitesIsTwoHosts(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		site(b, "east")
		site(b, "west")
		b.Write("hosts", `
			east ansible_ssh_common_args='-J deploy@<east-gate>'
			west ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p -q app@<west-gate>"'
			[all:vars]
			ansible_host=127.0.0.5
			ansible_user=deploy
			`)
		playbook(b, `
			- hosts: all
			  serial: 1
			  tasks:
			    - mark: {{ inventory_hostname }} to {{ item }}
			      delegate_to: "{{ item }}"
			      loop: [east, west]
			- hosts: localhost
			  tasks:
			    - mark: by address
			      delegate_to: 127.0.0.5
			`)
		b.Play().Fails(`"127.0.0.5" is ambiguous`, "<east-gate>", "<west-gate>")
		b.Holds(marks{"east": "east to east deploy, west to east deploy", "west": "east to west deploy, west to west deploy"})
	})
}
