package facts

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// sample is a host's answer. A name that starts with a slash is a file's; any other is a part's.
type sample map[string]string

func (s sample) facts(chosen ...*family) (*value.Map, []string) {
	var printed, files, present string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if name[0] != '/' {
			printed += "\nMARK " + name + "\n" + s[name]
			continue
		}
		present += name + "\n"
		for line := range strings.Lines(s[name]) {
			files += name + ":" + strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	var warnings []string
	r := &report{env: new(value.Map), Request: Request{Warn: func(message string) { warnings = append(warnings, message) }}}
	r.read(printed+"\nMARK uname\nLinux web 6.1.0 #1 SMP x86_64\n\nMARK files\n"+files+"\nMARK present\n"+present, "MARK")
	return r.parse(chosen), warnings
}

// expect checks the facts that a YAML map names.
func expect(t *testing.T, got *value.Map, want string) {
	t.Helper()
	wanted, err := value.ParseYAML(want, "want", nil)
	testbed.Must(t, err)
	for _, e := range wanted.(*value.Map).Entries() {
		if !value.Equal(got.Value(e.Key), e.Value) {
			t.Errorf("%s\ngot  %s\nwant %s", e.Key, value.Repr(got.Value(e.Key)), value.Repr(e.Value))
		}
	}
}

func TestDistributionsAreNamedAsAnsibleNamesThem(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/distributions.txtar")
	testbed.Must(t, err)
	host := sample{}
	for _, file := range archive.Files {
		name, path, _ := strings.Cut(file.Name, "/")
		if path != "want" {
			host["/"+path] = string(file.Data)
			continue
		}
		t.Run(name, func(t *testing.T) {
			got, _ := host.facts(distribution)
			if expect(t, got, string(file.Data)); got.Len() != strings.Count(string(file.Data), `": `) {
				t.Errorf("got %s", value.Repr(got))
			}
		})
		host = sample{}
	}
}

var links = sample{
	"interfaces": ".\n..\nlo\nbonding_masters\neth0\nbr-x\n", "devices": sysNet + "eth0/device virtio2\n", sysNet + "br-x/brif/eth1": "",
	sysNet + "lo/mtu": "65536", sysNet + "lo/type": "772", sysNet + "lo/address": "00:00:00:00:00:00",
	sysNet + "eth0/mtu": "1500", sysNet + "eth0/type": "1", sysNet + "eth0/address": "02:00:00:00:00:01", sysNet + "eth0/flags": "0x1103",
	sysNet + "br-x/mtu": "1500", sysNet + "br-x/operstate": "down", sysNet + "br-x/bridge/bridge_id": "8000.0",
}

func (s sample) with(more sample) sample {
	maps.Copy(more, s)
	return more
}

const wantNetwork = `
all_ipv4_addresses: [10.1.0.2, 10.1.0.3]
all_ipv6_addresses: ["fe80::2", "fd01::5"]
default_ipv4: {address: 10.1.0.2, broadcast: 10.1.0.255, netmask: 255.255.255.0, network: 10.1.0.0, prefix: "24",
  gateway: 10.1.0.1, interface: eth0, alias: eth0, macaddress: "02:00:00:00:00:01", mtu: 1500, type: ether}
default_ipv6: {address: "fd01::5", prefix: "64", scope: global, gateway: "fe80::1", interface: eth0, macaddress: "02:00:00:00:00:01", mtu: 1500, type: ether}
lo: {device: lo, mtu: 65536, active: true, promisc: false, type: loopback,
  ipv4: {address: 127.0.0.1, broadcast: "", netmask: 255.0.0.0, network: 127.0.0.0, prefix: "8"}}
br-x: {device: br-x, mtu: 1500, active: false, promisc: false, type: bridge, interfaces: [eth1], id: "8000.0", stp: false}
`

var samples = map[string]struct {
	families []*family
	host     sample
	want     string
}{
	"network with ip": {[]*family{network}, links.with(sample{
		"addresses": `1: lo    inet 127.0.0.1/8 scope host lo\       valid_lft forever
2: eth0    inet 10.1.0.2/24 brd 10.1.0.255 scope global dynamic eth0\       valid_lft 80sec
2: eth0    inet 10.1.0.3 peer 10.9.0.1/32 scope global eth0:1\       valid_lft forever
2: eth0    inet6 fe80::2/64 scope link \       valid_lft forever
2: eth0    inet6 fd01::5/64 scope global nodad \       valid_lft forever`,
		"route4": "8.8.8.8 via 10.1.0.1 dev eth0 src 10.1.0.2 uid 0\n    cache", "route6": "2404::1 from :: via fe80::1 dev eth0 src fd01::5 metric 1024",
	}), wantNetwork + `interfaces: [lo, eth0, br-x, eth0_1]
eth0_1: {ipv4: {address: 10.1.0.3, broadcast: "", netmask: 255.255.255.255, network: 10.1.0.3, prefix: "32"}}`},
	"network without ip": {[]*family{network}, links.with(sample{
		"/proc/net/route": "Iface Destination Gateway Flags RefCnt Use Metric Mask\nbr-x 00000000 0900010A 0003 0 0 600 00000000\n" +
			"eth0 00000000 0100010A 0003 0 0 100 00000000\neth0 0000010A 00000000 0001 0 0 0 00FFFFFF",
		"/proc/net/fib_trie": "Main:\n|-- 10.1.0.0\n/24 link UNICAST\n|-- 10.1.0.2\n/32 host LOCAL\n|-- 10.1.0.3\n/32 host LOCAL\n|-- 10.1.0.255\n/32 link BROADCAST\n" +
			"|-- 127.0.0.0\n/8 host LOCAL\n|-- 127.0.0.1\n/32 host LOCAL\nLocal:\n|-- 10.1.0.2\n/32 host LOCAL",
		"/proc/net/if_inet6":   "fe800000000000000000000000000002 02 40 20 80 eth0\nfd010000000000000000000000000005 02 40 00 82 eth0",
		"/proc/net/ipv6_route": strings.Repeat(strings.Repeat("0", 32)+" 00 ", 2) + "fe800000000000000000000000000001 00000400 00000002 00000000 00000003 eth0",
	}), wantNetwork},
	"no route": {[]*family{network}, links.with(sample{"route4": "", "route6": "unreachable 2404::1 from :: dev lo src ::1"}), `{default_ipv4: {}, default_ipv6: {}}`},
	"names from getent": {[]*family{platform}, sample{"names": "10.0.0.5  short web.example.com\n", "/etc/machine-id": "abc\n"},
		`{fqdn: web.example.com, domain: example.com, hostname: web, kernel_version: "#1 SMP", machine_id: abc, userspace_bits: "64"}`},
	"names from hosts, on 32 bits": {
		[]*family{platform}, sample{"/etc/hosts": "# web\n127.0.0.1 localhost\n127.0.0.1 web", "/proc/self/stat": strings.Repeat("1 ", 27) + "4290000000"},
		`{fqdn: localhost, domain: "", userspace_bits: "32", architecture: x86_64, userspace_architecture: i386}`,
	},
	"macOS": {[]*family{distribution, pkgMgr, serviceMgr, user}, sample{
		"uname": "Darwin mac 23.4.0 Darwin Kernel arm64", "macos": "14.4.1\n", "/opt/homebrew/bin/brew": "",
		"user": "me", "account": "me:*:501:20::0:0:Me:/Users/me:/bin/zsh\n", "ids": "Uid: 501 0\nGid: 20 20\n",
	}, `{distribution: MacOSX, os_family: Darwin, distribution_major_version: "14", pkg_mgr: homebrew, service_mgr: launchd,
  user_uid: 501, user_dir: /Users/me, real_user_id: 501, effective_user_id: 0}`},
	"FreeBSD": {[]*family{distribution, pkgMgr, serviceMgr}, sample{"uname": "FreeBSD b 14.0-RELEASE-p6 FreeBSD 14.0 amd64", "/usr/sbin/pkg": ""},
		`{os_family: FreeBSD, distribution_version: "14.0", distribution_release: 14.0-RELEASE-p6, pkg_mgr: pkgng, service_mgr: bsdinit}`},
	"CentOS 7": {[]*family{distribution, pkgMgr, serviceMgr, selinux}, sample{
		"/etc/redhat-release": "CentOS Linux release 7.9.2009 (Core)", "/usr/bin/yum": "", "/usr/bin/dnf": "", "/proc/1/comm": "systemd", "libselinux": "",
		"/sys/fs/selinux/enforce": "0", "/sys/fs/selinux/policyvers": "31", "/etc/selinux/config": "# SELINUX= can be\nSELINUX=enforcing\nSELINUXTYPE=mls",
	}, `{pkg_mgr: yum, service_mgr: systemd, selinux: {status: enabled, policyvers: 31, config_mode: enforcing, mode: permissive, type: mls}}`},
	"Rocky 9": {[]*family{distribution, pkgMgr, serviceMgr}, sample{
		"/etc/redhat-release": "Rocky Linux release 9.3", "/usr/bin/yum": "", "/usr/bin/dnf": "", "/proc/1/comm": "bash", "/etc/init.d": "",
	}, `{pkg_mgr: dnf, service_mgr: sysvinit}`},
	"summer in January": {[]*family{dateTime}, sample{"date": "1720000000 -0330 XST 5000\n1 +1100 AEDT\n2 +1000 AEST\n"}, `date_time: {
  year: "2024", month: "07", day: "03", hour: "06", minute: "16", second: "40", date: "2024-07-03", time: "06:16:40", epoch: "1720000000", epoch_int: "1720000000",
  weekday: Wednesday, weekday_number: "3", weeknumber: "27", tz: XST, tz_dst: AEDT, tz_offset: "-0330", iso8601: "2024-07-03T09:46:40Z",
  iso8601_micro: "2024-07-03T09:46:40.000005Z", iso8601_basic: 20240703T061640000005, iso8601_basic_short: 20240703T061640}`},
	"hardware": {[]*family{hardware}, sample{
		"/proc/cpuinfo":     "processor : 0\nphysical id : 0\nsiblings : 2\ncpu cores : 1\n\nprocessor : 1\nphysical id : 0\n\nprocessor : 2\nphysical id : 1\n\nprocessor : 3\n",
		"/proc/self/status": "Cpus_allowed_list:\t0,2-127", "/proc/meminfo": "MemTotal: 2097151 kB\nSwapTotal: 1024 kB", "/proc/uptime": "12.9 3.1",
		"mounts": "/dev/sda1 /a\\040b ext4 rw 0 0\nsrv:/x /n nfs4 ro 0 0\n30 1 8:1 /sub /a\\040b rw - ext4 /dev/sda1 rw", "sizes": "512 4096 10 4 8 3 /a b\n", "uuids": "/dev/sda1 U\n",
	}, `{processor_count: 2, processor_cores: 1, processor_threads_per_core: 2, processor_vcpus: 4, processor_nproc: 3, memtotal_mb: 2047, swaptotal_mb: 1, uptime_seconds: 12,
  mounts: [{mount: /a b, device: /dev/sda1, fstype: ext4, options: "rw,bind", dump: 0, passno: 0, uuid: U, size_total: 5120, size_available: 2048,
    block_size: 4096, block_total: 10, block_available: 4, block_used: 6, inode_total: 8, inode_available: 3, inode_used: 5},
    {mount: /n, device: "srv:/x", fstype: nfs4, options: ro, dump: 0, passno: 0, uuid: N/A}]}`},
	"a container in a virtual machine": {[]*family{virtual}, sample{"hints": "container=podman\nkvm \n", dmi + "product_name": "VMware7,1"},
		`{virtualization_type: podman, virtualization_role: guest, virtualization_tech_guest: [VMware, container, podman], virtualization_tech_host: [kvm]}`},
	"bare metal": {[]*family{virtual}, sample{}, `{virtualization_type: NA, virtualization_role: NA}`},
	"settings": {[]*family{cmdline, dns, lsb}, sample{
		"/proc/cmdline": `a=1 a=2 ro "e f"`, "/etc/resolv.conf": "# no\nnameserver ::1\nnameserver 10.0.0.1\nsearch a b\noptions ndots:2 rotate",
		"lsb": "Distributor ID:\tGentoo\nRelease:\t2.14\n",
	}, `{cmdline: {a: "2", ro: true, '"e f"': true}, proc_cmdline: {a: ["1", "2"], ro: true, '"e f"': true}, lsb: {id: Gentoo, release: "2.14", major_release: "2"},
  dns: {nameservers: ["::1", 10.0.0.1], search: [a, b], options: {ndots: "2", rotate: true}}}`},
}

func TestFactsFromSamples(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			got, _ := s.host.facts(s.families...)
			expect(t, got, s.want)
		})
	}
}

func TestOtherSystemsAreToldWhatIsMissing(t *testing.T) {
	if got, warnings := samples["FreeBSD"].host.facts(network, hardware); got.Len() > 0 || len(warnings) != 1 || !strings.Contains(warnings[0], "network, hardware") {
		t.Errorf("got %s, with %q", value.Repr(got), warnings)
	}
}

func TestNoAnswerCausesAPanic(t *testing.T) {
	testbed.Must(t, flag.Set("rapid.nofailfile", "true"))
	names := slices.Sorted(maps.Keys(samples))
	junk := rapid.SampledFrom([]string{"", "\n", "0", "-1", "99999999999999999999", "/", ":", "\xff", `\777`, "::ffff:1.2.3.4/120", "ffffffff"})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range names {
			host := maps.Clone(samples[name].host)
			for _, key := range slices.Sorted(maps.Keys(host)) {
				words := strings.Split(host[key], " ")
				for range 1 + len(words)/8 {
					words[rapid.IntRange(0, len(words)-1).Draw(t, "place")] = junk.Draw(t, "junk")
				}
				host[key] = strings.Join(words, " ")
			}
			got, _ := host.facts(families...)
			if _, err := value.ParseJSON(string(value.JSON{}.Append(nil, got)), ""); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestSubsets(t *testing.T) {
	for subsets, want := range map[string]string{
		"!all,!min":                      "",
		"!min":                           "",
		"!min,mounts,is_chroot":          "platform chroot hardware",
		"!all,!min,network,!network":     "network platform distribution",
		"!hardware,!env,!ohai,!whatever": "platform distribution lsb pkg_mgr service_mgr date_time user selinux apparmor fips ssh_pub_keys cmdline dns local",
		"all,!min,!network,!hardware":    "platform distribution user ssh_pub_keys chroot loadavg iscsi nvme virtual",
		"facter":                         `setup does not gather the subset facter`,
		"netwrk":                         `did you mean "network"`,
	} {
		chosen, err := choose(strings.Split(subsets, ","))
		var names []string
		for _, f := range chosen {
			names = append(names, f.name)
		}
		if err == nil && strings.Join(names, " ") != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, %v", subsets, names, err)
		}
	}
}

func TestAFilterForOnlyWhatIsNeverGatheredIsRefused(t *testing.T) {
	for pattern, refused := range map[string]bool{"ansible_devices": true, "product_*": true, "facter_*": true, "system*": false, "ansible_eth9": false} {
		if _, err := (Request{Filter: []string{pattern}}).named(value.MapOf("system", "Linux")); (err != nil) != refused {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}
