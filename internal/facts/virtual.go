package facts

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

const dmi = "/sys/devices/virtual/dmi/id/"

var virtual = &family{
	name: "virtual", aliases: "virtualization_role virtualization_type virtualization_tech_guest virtualization_tech_host",
	linuxOnly: true, parse: parseVirtual,
	probes: []*probe{cpuProbe, {
		files: "/proc/1/cgroup /run/systemd/container /proc/xen/capabilities " + dmi + "product_name " + dmi + "product_family " + dmi + "sys_vendor " + dmi + "bios_vendor",
		paths: "/.dockerenv /.dockerinit /proc/vz /proc/bc /proc/lve /dev/kvm",
		// The first process's environment may hold secrets, so only this much of it leaves the host.
		script: `_part hints; grep -ahoE 'container=[a-z-]+|^(kvm|vboxdrv|virtio) ' /proc/1/environ /proc/modules`,
	}},
}

var (
	dockerGroup = lazyregexp.New(`/docker(/|-[0-9a-f]+\.scope)`)
	kvmModel    = lazyregexp.New(`(?m)^model name.*QEMU Virtual CPU`)
)

// parseVirtual goes from the innermost layer outwards. The first that it finds is the type; the lists have all.
func parseVirtual(r *report) {
	found := map[string][]string{}
	r.set("virtualization_type", "NA", "virtualization_role", "NA")
	note := func(role, kind string, holds bool) {
		if holds && len(found) == 0 {
			r.set("virtualization_type", kind, "virtualization_role", role)
		}
		if holds && !slices.Contains(found[role], kind) {
			found[role] = append(found[role], kind)
		}
	}
	guest := func(kind string, holds bool) { note("guest", kind, holds) }
	among := func(text string, choices ...string) bool { return slices.Contains(choices, text) }

	groups, hints := r.file("/proc/1/cgroup"), strings.Fields(r.part("hints"))
	openVZ := r.present["/proc/vz"] && !r.present["/proc/lve"]
	guest("docker", dockerGroup().MatchString(groups))
	guest("lxc", strings.Contains(groups, "/lxc/") || strings.Contains(groups, "/machine.slice/machine-lxc"))
	guest("containerd", strings.Contains(groups, "/system.slice/containerd.service"))
	guest("lxc", among("container=lxc", hints...) || among("container=lxc-libvirt", hints...))
	guest("podman", among("container=podman", hints...))
	guest("container", strings.Contains(r.part("hints"), "container="))
	guest("openvz", openVZ && !r.present["/proc/bc"])
	guest(r.file("/run/systemd/container"), r.file("/run/systemd/container") != "")
	guest("docker", r.present["/.dockerenv"] || r.present["/.dockerinit"])
	guest("container", len(found) > 0)
	note("host", "openvz", openVZ && r.present["/proc/bc"])
	xen := "guest"
	if strings.Contains(r.file("/proc/xen/capabilities"), "control_d") {
		xen = "host"
	}
	note(xen, "xen", r.present["/proc/xen"])

	product, vendor, bios := r.file(dmi+"product_name"), r.file(dmi+"sys_vendor"), r.file(dmi+"bios_vendor")
	guest("kvm", among(product, "KVM", "KVM Server", "Bochs", "AHV", "CloudStack KVM Hypervisor"))
	guest("oVirt", vendor == "oVirt")
	guest("RHV", vendor == "Red Hat" && r.file(dmi+"product_family") == "RHV")
	guest("RHEV", vendor == "Red Hat" && product == "RHEV Hypervisor")
	guest("VMware", strings.HasPrefix(product, "VMware"))
	guest("openstack", among(product, "OpenStack Compute", "OpenStack Nova"))
	guest("xen", bios == "Xen")
	guest("virtualbox", bios == "innotek GmbH")
	guest("kvm", among(bios, "Amazon EC2", "DigitalOcean", "Hetzner") || among(vendor, "QEMU", "Amazon EC2", "DigitalOcean", "Google", "Scaleway", "Nutanix"))
	guest("KubeVirt", vendor == "KubeVirt")
	guest("VirtualPC", vendor == "Microsoft Corporation")
	guest("parallels", strings.HasPrefix(vendor, "Parallels"))
	guest("openstack", vendor == "OpenStack Foundation")
	guest("kvm", kvmModel().MatchString(r.file("/proc/cpuinfo")))

	note("host", "kvm", among("kvm", hints...))
	note("host", "virtualbox", among("vboxdrv", hints...))
	note("host", "kvm", r.present["/dev/kvm"])
	guest("kvm", among("virtio", hints...) && len(found["guest"]) == 0)
	for _, role := range []string{"guest", "host"} {
		r.set("virtualization_tech_"+role, value.ListOf(slices.Sorted(slices.Values(found[role]))))
	}
}
