package e2e_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

// A workload is a playbook, and the hosts that it needs. On each host it works in the folder $SRV.
type workload struct {
	name, about string
	webs, lbs   int
	serial      int // zero for all at once
	direct      bool
	roundTrip   time.Duration // added on the way to the bastion
	become      bool
	bytes       int // of the one large file that it moves
	// write writes site.yml and its files. Check ends the benchmark unless a run did all its work.
	write func(b *bed, w workload) (check func())
}

const largeFile = 100_000_000

var workloads = []workload{
	{name: "loop", about: "100 commands on one host", webs: 1, direct: true, write: writeLoop},
	{name: "rolling", about: "a rolling update of 4 hosts, 2 at a time, with 2 balancers, behind a bastion", webs: 4, lbs: 2, serial: 2, become: true, write: writeUpdate},
	{name: "rolling-wan", about: "the rolling update, with the bastion 50 ms away", webs: 4, lbs: 2, serial: 2, roundTrip: wanRoundTrip, become: true, write: writeUpdate},
	{name: "fleet", about: "an update of 30 hosts at once, behind a bastion", webs: 30, become: true, write: writeUpdate},
	{name: "copy-wan", about: "100 MB to one host, behind a bastion 50 ms away", webs: 1, roundTrip: wanRoundTrip, bytes: largeFile, write: writeCopy},
	{name: "fetch-wan", about: "100 MB from one host, behind a bastion 50 ms away", webs: 1, roundTrip: wanRoundTrip, bytes: largeFile, write: writeFetch},
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, prefix+strconv.Itoa(i))
	}
	return names
}

// mustHold compares a file with the text that is due, byte for byte.
func mustHold(b *bed, path, want string) {
	b.T.Helper()
	if have := b.Read(path); have != want {
		b.T.Fatalf("%s holds %d bytes, %.200q, and not %d, %.200q", path, len(have), have, len(want), want)
	}
}

func writeLoop(b *bed, _ workload) (check func()) {
	b.Write("site.yml", `
		- hosts: web
		  gather_facts: false
		  tasks:
		    - shell: echo {{ item }} >> "${SRV:?}/marks"
		      loop: "{{ range(100) | list }}"
		`)
	return func() { mustHold(b, "<hosts>/web0/srv/marks", strings.Join(numbered("", 100), "\n")+"\n") }
}

// update keeps its environment through sudo, since that is all that tells the hosts apart.
const update = `
	- hosts: web
	  become: %t
	  become_flags: -E -S -n
	  serial: %d
	  vars: {release: "2.4.1", workers: 4, app: "{{ ansible_facts.env.SRV }}/app"}
	  pre_tasks:
	    - name: Drain
	      shell: echo "out {{ inventory_hostname }}" >> "${SRV:?}/marks"
	      delegate_to: "{{ item }}"
	      loop: "{{ groups.lb }}"
	  tasks:
	    - file: {path: "{{ app }}/{{ item }}", state: directory, mode: "0755"}
	      loop: [conf, releases]
	    - template: {src: app.conf.j2, dest: "{{ app }}/conf/app.conf", mode: "0644"}
	      notify: reload
	    - copy: {content: "{{ release }}\n", dest: "{{ app }}/releases/current", mode: "0644"}
	    - lineinfile: {path: "{{ app }}/conf/limits", line: "workers={{ workers }}", regexp: ^workers=, create: true}
	    - stat: {path: "{{ app }}/conf/app.conf"}
	      register: conf
	    - command: cat {{ app }}/releases/current
	      register: running
	      changed_when: false
	    - assert: {that: [conf.stat.exists, running.stdout == release]}
	  handlers:
	    - name: reload
	      shell: echo reloaded >> "${SRV:?}/marks"
	  post_tasks:
	    - name: Restore
	      shell: echo "in {{ inventory_hostname }}" >> "${SRV:?}/marks"
	      delegate_to: "{{ item }}"
	      loop: "{{ groups.lb }}"
	`

func writeUpdate(b *bed, w workload) (check func()) {
	b.Write("site.yml", fmt.Sprintf(update, w.become, w.batch()))
	b.Write("app.conf.j2", "name={{ inventory_hostname }}\nrelease={{ release }}\n")
	return func() {
		webs := numbered("web", w.webs)
		for _, web := range webs {
			for file, text := range map[string]string{
				"marks": "reloaded\n", "app/conf/app.conf": "name=" + web + "\nrelease=2.4.1\n",
				"app/conf/limits": "workers=4\n", "app/releases/current": "2.4.1\n",
			} {
				mustHold(b, "<hosts>/"+web+"/srv/"+file, text)
			}
		}
		for _, lb := range numbered("lb", w.lbs) {
			lines := b.Host(lb).Read("srv/marks")
			for _, web := range webs {
				out, in := strings.Index(lines, "out "+web+"\n"), strings.Index(lines, "in "+web+"\n")
				if out < 0 || in < out || strings.Count(lines, "\n") != 2*len(webs) {
					b.T.Fatalf("%s did not drain and restore each host once:\n%s", lb, lines)
				}
			}
		}
	}
}

func writeRandom(t testing.TB, path string, size int) string {
	data := make([]byte, size)
	rand.Read(data)
	testbed.Must(t, os.WriteFile(path, data, 0o644))
	return string(data)
}

func writeCopy(b *bed, w workload) (check func()) {
	data := writeRandom(b.T, b.Path("large"), w.bytes)
	b.Write("site.yml", "[{hosts: web, gather_facts: false, tasks: [copy: {src: large, dest: ~/srv/large}]}]")
	return func() { mustHold(b, "<hosts>/web0/srv/large", data) }
}

func writeFetch(b *bed, w workload) (check func()) {
	data := writeRandom(b.T, b.Path("<hosts>/web0/large"), w.bytes)
	b.Write("site.yml", "[{hosts: web, gather_facts: false, tasks: [fetch: {src: ~/large, dest: fetched, flat: true}]}]")
	return func() {
		mustHold(b, "fetched", data)
		testbed.Must(b.T, os.Remove(b.Path("fetched")))
	}
}
