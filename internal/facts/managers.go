package facts

import (
	"cmp"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// packageManagers has paths and what they betray. Of two on one host, the earlier counts.
var packageManagers = rows(`/usr/bin/swupd swupd
	/usr/local/sbin/pkg pkgng
	/usr/bin/xbps-install xbps
	/usr/bin/emerge portage
	/usr/sbin/pkg pkgng
	/sbin/apk apk
	/opt/homebrew/bin/brew homebrew
	/usr/local/bin/brew homebrew
	/opt/local/bin/port macports
	/usr/pkg/bin/pkgin pkgin
	/bin/opkg opkg
	/usr/bin/pacman pacman
	/usr/sbin/urpmi urpmi
	/usr/bin/zypper zypper
	/usr/bin/apt-get apt
	/usr/bin/dnf5 dnf5
	/usr/bin/dnf dnf
	/usr/bin/yum yum`)

var pkgMgr = &family{name: "pkg_mgr", min: true, brings: []*family{distribution}, parse: parsePkgMgr, probes: []*probe{func() *probe {
	p := &probe{
		paths:  "/run/ostree-booted /usr/bin/microdnf",
		script: `for _p in /usr/bin/dnf /usr/bin/microdnf; do [ -e $_p ] && { [ $_p -ef /usr/bin/dnf5 ] && _part dnf5; break; }; done`,
	}
	for _, manager := range packageManagers {
		p.paths += " " + manager[0]
	}
	return p
}()}}

func parsePkgMgr(r *report) {
	name := "unknown"
	switch family := r.facts.Value("os_family"); {
	case family == "Debian":
		name = "apt"
	case family == "OpenBSD":
		name = "openbsd_pkg"
	case family != "RedHat":
		for _, manager := range packageManagers {
			if r.present[manager[0]] {
				name = manager[1]
				break
			}
		}
	case r.present["/run/ostree-booted"]:
		name = "atomic_container"
	case r.has("dnf5"):
		name = "dnf5"
	case r.present["/usr/bin/yum"] && (!r.present["/usr/bin/dnf"] || number(value.Str(r.facts.Value("distribution_major_version"))) < 8):
		name = "yum"
	case r.present["/usr/bin/dnf"] || r.present["/usr/bin/microdnf"]:
		name = "dnf"
	}
	r.set("pkg_mgr", name)
}

var serviceMgr = &family{name: "service_mgr", min: true, brings: []*family{platform, distribution}, parse: parseServiceMgr, probes: []*probe{{
	files: "/proc/1/comm", paths: "/run/systemd/system /etc/init /sbin/openrc /etc/init.d /etc/dinit.d", programs: "systemctl initctl",
	script: `[ /sbin/init -ef /lib/systemd/systemd ] && _part systemd`,
}}}

func parseServiceMgr(r *report) {
	name := "service"
	switch system, first := r.uname().system, r.file("/proc/1/comm"); {
	case first != "" && first != "init" && !strings.HasSuffix(first, "sh"):
		name = cmp.Or(map[string]string{"procd": "openwrt_init", "runit-init": "runit", "svscan": "svc", "openrc-init": "openrc"}[first], first)
	case system == "Darwin":
		name = "launchd"
	case strings.HasSuffix(system, "BSD") || system == "DragonFly":
		name = "bsdinit"
	case r.facts.Value("distribution") == "OpenWrt":
		name = "openwrt_init"
	case system != "Linux":
	case r.present["systemctl"] && r.present["/run/systemd/system"]:
		name = "systemd"
	case r.present["initctl"] && r.present["/etc/init"]:
		name = "upstart"
	case r.present["/sbin/openrc"]:
		name = "openrc"
	case r.present["systemctl"] && r.has("systemd"):
		name = "systemd"
	case r.present["/etc/init.d"]:
		name = "sysvinit"
	case r.present["/etc/dinit.d"]:
		name = "dinit"
	}
	r.set("service_mgr", name)
}
