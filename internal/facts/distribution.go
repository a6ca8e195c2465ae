package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

var distribution = &family{
	name: "distribution", aliases: "distribution_major_version distribution_release distribution_version os_family", min: true,
	parse: parseDistribution,
	probes: []*probe{lsbProbe, {
		files: `/usr/lib/os-release /etc/debian_version /etc/redhat-release /etc/centos-release /etc/oracle-release
			/etc/alpine-release /etc/openwrt_release`,
		paths:  "/etc/arch-release /etc/products.d/SLES_SAP.prod",
		script: `[ "$_system" = Darwin ] && { _part macos; sw_vers -productVersion; }`,
	}},
}

var osFamilies = map[string][]string{
	"RedHat": {
		"RedHat", "Fedora", "CentOS", "Scientific", "CloudLinux", "OracleLinux", "Amazon", "Virtuozzo", "XenServer", "Alibaba", "EulerOS",
		"openEuler", "AlmaLinux", "Rocky", "TencentOS", "EuroLinux", "Kylin Linux Advanced Server", "MIRACLE",
	},
	"Debian": {
		"Debian", "Ubuntu", "Neon", "KDE neon", "Linux Mint", "Linux Mint Debian Edition", "Devuan", "Kali", "Cumulus Linux", "Pop!_OS",
		"Parrot", "Pardus GNU/Linux", "Uos", "Deepin", "OSMC",
	},
	"Suse":      {"SLES", "SLED", "SLES_SAP", "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed", "openSUSE MicroOS", "SL-Micro"},
	"Archlinux": {"Archlinux", "Antergos", "Manjaro"},
	"Gentoo":    {"Gentoo", "Funtoo"},
	"Darwin":    {"MacOSX"},
}

// debianNames and redHatNames have, by os-release's ID, what Ansible calls a distribution.
var (
	debianNames = map[string]string{
		"debian": "Debian", "raspbian": "Debian", "ubuntu": "Ubuntu", "linuxmint": "Linux Mint", "kali": "Kali", "parrot": "Parrot",
		"devuan": "Devuan", "cumulus-linux": "Cumulus Linux", "deepin": "Deepin", "uos": "Uos",
	}
	redHatNames = map[string]string{"rhel": "RedHat", "centos": "CentOS", "fedora": "Fedora", "rocky": "Rocky", "almalinux": "AlmaLinux"}
)

var (
	releaseLine = lazyregexp.New(`(\d[\d.]*)(?:.*\((.+)\))?`)
	codename    = lazyregexp.New(`\((\D+)\)|,\s*(\D+)`)
	dotted      = lazyregexp.New(`^\d+\.(\d+)`)
	bsdRelease  = lazyregexp.New(`^(\d+\.\d+)`)
)

// system is a distribution as Ansible names it.
type system struct {
	name, version, release, minor string
	path, variety, searched       string // how Ansible came to know
}

func parseDistribution(r *report) {
	var s system
	switch u := r.uname(); u.system {
	case "Linux":
		s = r.linux()
	case "Darwin":
		s = system{name: "MacOSX", version: strings.TrimSpace(r.part("macos")), release: u.release}
	default:
		s = system{name: u.system, version: cmp.Or(bsdRelease().FindString(u.release), u.release), release: u.release}
	}
	s.version = cmp.Or(s.version, "NA")
	r.set("distribution", s.name, "os_family", s.name, "distribution_release", s.release,
		"distribution_version", s.version, "distribution_major_version", upTo(s.version, "."))
	for family, members := range osFamilies {
		if slices.Contains(members, s.name) {
			r.set("os_family", family)
		}
	}
	for name, text := range map[string]string{"minor_version": s.minor, "file_path": s.path, "file_variety": s.variety, "file_search_string": s.searched} {
		if text != "" {
			r.set("distribution_"+name, text)
		}
	}
	if s.path != "" && s.variety != "Archlinux" {
		r.set("distribution_file_parsed", true)
	}
}

func (r *report) osRelease() (path string, fields map[string]string) {
	if path = "/etc/os-release"; r.files[path] == nil {
		path = "/usr/lib/os-release"
	}
	return path, pairs(r.file(path), "=")
}

// linux starts from what os-release says, and then makes the exceptions that Ansible makes.
func (r *report) linux() system {
	path, os := r.osRelease()
	id, lsb := os["ID"], r.lsb()
	redHat := cmp.Or(r.file("/etc/oracle-release"), r.file("/etc/centos-release"), r.file("/etc/redhat-release"))
	line := row(releaseLine().FindStringSubmatch(redHat))
	s := system{name: os["NAME"], version: cmp.Or(os["VERSION_ID"], lsb["release"], line.at(1)), path: path, variety: "NA"}
	var named bool
	if s.release, named = os["VERSION_CODENAME"]; !named {
		inVersion := row(codename().FindStringSubmatch(os["VERSION"]))
		if id == "ubuntu" {
			s.release = cmp.Or(os["UBUNTU_CODENAME"], lsb["codename"])
		}
		s.release = cmp.Or(s.release, inVersion.at(1), inVersion.at(2), line.at(2), "NA")
	}

	switch _, servicePack, _ := strings.Cut(s.version, "."); {
	case r.files["/etc/oracle-release"] != nil:
		s.name, s.path, s.variety, s.searched = "OracleLinux", "/etc/oracle-release", "OracleLinux", "Oracle Linux"
	case strings.HasPrefix(redHat, "CentOS Stream"):
		s.name, s.release, s.path, s.variety = "CentOS", "Stream", "/etc/centos-release", "CentOS"
	case redHat != "":
		s.name, s.path, s.variety = upTo(redHat, " "), "/etc/redhat-release", "RedHat"
		if strings.Contains(redHat, "Red Hat") {
			s.name, s.searched = "RedHat", "Red Hat"
		} else if s.name == "CentOS" {
			s.version = cmp.Or(dotted().FindString(line.at(1)), s.version)
		}
	case redHatNames[id] != "":
		s.name = redHatNames[id]
	case id == "amzn":
		s.name, s.variety, s.minor = "Amazon", "Amazon", cmp.Or(servicePack, "NA")
	case r.files["/etc/openwrt_release"] != nil:
		s.name, s.path, s.variety = "OpenWrt", "/etc/openwrt_release", "OpenWrt"
	case r.files["/etc/alpine-release"] != nil:
		s.name, s.version, s.path, s.variety = "Alpine", r.file("/etc/alpine-release"), "/etc/alpine-release", "Alpine"
	case r.present["/etc/arch-release"] || strings.Contains(s.name, "Arch Linux"):
		s.name, s.path, s.variety = "Archlinux", "/etc/arch-release", "Archlinux"
	case strings.Contains(strings.ToLower(r.file(path)), "suse"):
		if s.variety, s.release = "SUSE", servicePack; strings.HasPrefix(id, "sle") {
			s.release = cmp.Or(servicePack, "0")
		}
		if r.present["/etc/products.d/SLES_SAP.prod"] {
			s.name = "SLES_SAP"
		}
	case debianNames[id] != "":
		r.debian(&s, id)
	case id == "flatcar":
		s.name, s.variety = "Flatcar", "Flatcar"
	case s.name == "":
		s.name, s.path, s.variety = "OtherLinux", "", ""
	}
	return s
}

func (r *report) debian(s *system, id string) {
	exact := r.file("/etc/debian_version")
	if s.variety = "Debian"; s.name == "LMDE" {
		s.name = "Linux Mint Debian Edition"
	} else if s.name = debianNames[id]; s.name == "Debian" {
		s.minor = row(dotted().FindStringSubmatch(exact)).at(1)
	}
	if id == "debian" && (s.minor != "" || s.version == "") {
		s.version = exact
	}
}
