package resolver

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestAddresses(t *testing.T) {
	const etc = "<home>/etc/hosts"
	wrong := []string{"db. A 10.6.6.6"}
	check(t, []example{
		{
			name: "hosts files in order", hosts: "db", dns: wrong,
			files: files{"pinhop.yaml": "hosts_files: [a, b, c]", "a": "10.0.0.1 web", "b": "# note\n10.0.0.8 DB # ours", "c": "10.6.6.6 db", etc: "10.6.6.6 db"},
			route: "db: me@10.0.0.8:22", from: map[string]string{"address": "b:2"},
		},
		{
			name: "then the system's", hosts: "db", dns: wrong, files: files{etc: "nonsense\n10.0.0.8 db"},
			route: "db: me@10.0.0.8:22", from: map[string]string{"address": etc + ":2"},
		},
		{name: "a bad line", hosts: "db", dns: wrong, files: files{"pinhop.yaml": "hosts_files: [map]", "map": "db 10.0.0.8"}, fails: []string{"map:1", "hint:"}},
		{
			name: "then DNS, IPv4 first", hosts: "db ansible_host=pg", dns: []string{"pg. AAAA fd00::8", "pg. A 10.0.0.8"},
			route: "db: me@10.0.0.8:22 or fd00::8", from: map[string]string{"address": "dns"},
		},
		{name: "one family", hosts: "db ansible_ssh_args=-6", dns: []string{"db. AAAA fd00::8", "db. A 10.0.0.8"}, route: "db: me@[fd00::8]:22"},
		{name: "a chain of CNAMEs", hosts: "db", dns: []string{"db. CNAME a.", "a. CNAME b.", "b. A 10.0.0.8"}, route: "db: me@10.0.0.8:22"},
		{name: "a loop of CNAMEs", hosts: "db", dns: []string{"db. CNAME a.", "a. CNAME db."}, fails: []string{"DNS", "loop"}},
		{
			name: "search domains", hosts: "db", files: files{"<home>/etc/resolv.conf": "search one.test two.test"},
			dns: append([]string{"db.two.test. A 10.0.0.8"}, wrong...), route: "db: me@10.0.0.8:22",
		},
		{
			name: "domains before those", hosts: "db", files: files{"<home>/etc/resolv.conf": "search one.test", "pinhop.yaml": "domains: corp.test"},
			dns: []string{"db.one.test. A 10.6.6.6", "db.corp.test. A 10.0.0.8"}, route: "db: me@10.0.0.8:22",
		},
		{
			name: "prefer", hosts: "db", files: files{"pinhop.yaml": "dns: {servers: ['<dns>'], prefer: [172.16.2.0/24, 10.1.0.0/16]}"},
			dns: []string{"db. A 10.0.0.8", "db. A 10.1.0.8", "db. A 172.16.2.8"}, route: "db: me@172.16.2.8:22 or 10.1.0.8 or 10.0.0.8",
		},
		{name: "never", hosts: "db", files: files{"pinhop.yaml": "dns: {servers: ['<dns>'], use: never}"}, dns: wrong, fails: []string{"dns.use is never"}},
		{name: "no such name", hosts: "db", fails: []string{`cannot reach "db": DNS`, "asked 127.0.0.1:", "for db."}},
	})
}

func TestTruncatedAnswerIsAskedForOverTCP(t *testing.T) {
	t.Parallel()
	e := example{hosts: "db"}
	for i := range 100 {
		e.dns = append(e.dns, fmt.Sprint("db. A 10.0.0.", i))
	}
	route, err := resolve(New(), e.bed(t), Request{})
	testbed.Must(t, err)
	if n := len(route.Target.Addresses); n != 100 {
		t.Errorf("%d addresses", n)
	}
}

func TestSilentServerIsPassedOver(t *testing.T) {
	t.Parallel()
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer silent.Close()
	settings := func(servers string) string {
		return fmt.Sprintf("inventory: hosts\ndns: {servers: ['%s'%s]}", silent.LocalAddr(), servers)
	}
	b := example{hosts: "db", dns: []string{"db. A 10.0.0.8"}}.bed(t)
	r := New()
	r.dns.timeout = 300 * time.Millisecond

	b.Write("pinhop.yaml", settings(", '<dns>'"))
	route, err := resolve(r, b, Request{})
	testbed.Must(t, err)
	testbed.Says(t, sketch(route), "10.0.0.8")

	b.Write("pinhop.yaml", settings(""))
	_, err = resolve(r, b, Request{})
	testbed.Fails(t, err, "no answer from any name server", silent.LocalAddr().String())
}

func TestAnswerIsKeptForItsTTL(t *testing.T) {
	t.Parallel()
	b := example{hosts: "db"}.bed(t)
	server := b.DNS("db. 60 A 10.0.0.1")
	b.Write("pinhop.yaml", "inventory: hosts\ndns: {servers: ['<dns>']}")
	r, began := New(), time.Now()
	for _, step := range []struct {
		after time.Duration
		want  string
	}{{0, "10.0.0.1"}, {59 * time.Second, "10.0.0.1"}, {61 * time.Second, "10.0.0.2"}} {
		r.dns.now = func() time.Time { return began.Add(step.after) }
		route, err := resolve(r, b, Request{})
		testbed.Must(t, err)
		testbed.Says(t, sketch(route), step.want)
		testbed.Must(t, server.Set("db. 60 A 10.0.0.2"))
	}
	if n := server.Queries(); n != 4 {
		t.Errorf("%d queries, where A and AAAA twice would do", n)
	}
}
