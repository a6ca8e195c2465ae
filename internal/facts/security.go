package facts

import (
	"cmp"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

var selinux = &family{name: "selinux", min: true, parse: parseSELinux, probes: []*probe{{
	files: "/sys/fs/selinux/enforce /sys/fs/selinux/policyvers /etc/selinux/config",
	script: `for _p in /lib64/libselinux.so.1 /lib/libselinux.so.1 /lib/*-linux-*/libselinux.so.1 /usr/lib*/libselinux.so.1 /usr/lib/*-linux-*/libselinux.so.1; do
	[ -e "$_p" ] && { _part libselinux; break; }
done`,
}}}

func parseSELinux(r *report) {
	enforce, config := r.file("/sys/fs/selinux/enforce"), pairs(r.file("/etc/selinux/config"), "=")
	state := value.MapOf("status", "disabled")
	if !r.has("libselinux") {
		state.Put("status", "Missing selinux Python library")
	} else if enforce != "" && r.files["/etc/selinux/config"] != nil {
		mode := "permissive"
		if enforce == "1" {
			mode = "enforcing"
		}
		state = value.MapOf("status", "enabled", "policyvers", number(r.file("/sys/fs/selinux/policyvers")),
			"config_mode", cmp.Or(strings.ToLower(config["SELINUX"]), "unknown"), "type", cmp.Or(config["SELINUXTYPE"], "targeted"),
			"mode", mode)
	}
	r.set("selinux", state, "selinux_python_present", r.has("libselinux"))
}

var apparmor = &family{name: "apparmor", min: true, probes: []*probe{{paths: "/sys/kernel/security/apparmor"}}, parse: func(r *report) {
	status := "disabled"
	if r.present["/sys/kernel/security/apparmor"] {
		status = "enabled"
	}
	r.set("apparmor", value.MapOf("status", status))
}}

var fips = &family{name: "fips", min: true, probes: []*probe{{files: "/proc/sys/crypto/fips_enabled"}}, parse: func(r *report) {
	r.set("fips", r.file("/proc/sys/crypto/fips_enabled") == "1")
}}

var hostKeys = &family{
	name: "ssh_pub_keys", min: true,
	aliases: "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public ssh_host_key_rsa_public",
	probes:  []*probe{{files: "/etc/ssh/ssh_host_*_key.pub /etc/openssh/ssh_host_*_key.pub"}},
	parse: func(r *report) {
		for _, kind := range []string{"dsa", "rsa", "ecdsa", "ed25519"} {
			name := "/ssh_host_" + kind + "_key.pub"
			if key := strings.Fields(cmp.Or(r.file("/etc/ssh"+name), r.file("/etc/openssh"+name))); len(key) > 1 {
				r.set("ssh_host_key_"+kind+"_public", key[1], "ssh_host_key_"+kind+"_public_keytype", key[0])
			}
		}
	},
}
