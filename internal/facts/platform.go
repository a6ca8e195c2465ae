package facts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// unameProbe comes first in every script, and leaves $_system and $_node for the others.
var unameProbe = &probe{script: `_uname=$(uname -snrvm) || exit
_part uname; printf '%s\n' "$_uname"; _system=${_uname%% *} _node=${_uname#* }; _node=${_node%% *}`}

var platform = &family{
	name: "platform", aliases: "architecture kernel kernel_version machine machine_id system", min: true, parse: parsePlatform,
	probes: []*probe{{
		files: "/var/lib/dbus/machine-id /etc/machine-id /proc/self/stat",
		script: `_part names
if _has getent; then _found=$(getent ahosts "$_node") && getent hosts "${_found%%[ 	]*}"; else _files="$_files /etc/hosts"; fi`,
	}},
}

type uname struct{ system, node, release, version, machine string }

func (r *report) uname() uname {
	fields := row(strings.SplitN(strings.TrimSpace(r.part("uname")), " ", 4))
	rest := fields.at(3)
	last := strings.LastIndex(rest, " ") + 1
	return uname{fields.at(0), fields.at(1), fields.at(2), strings.TrimSpace(rest[:last]), rest[last:]}
}

var intel32 = lazyregexp.New(`i[3-6]86|i86pc`)

func parsePlatform(r *report) {
	u := r.uname()
	fqdn := r.fqdn(u.node)
	_, domain, _ := strings.Cut(fqdn, ".")
	r.set("system", u.system, "kernel", u.release, "kernel_version", u.version, "machine", u.machine, "architecture", u.machine,
		"nodename", u.node, "hostname", upTo(u.node, "."), "fqdn", fqdn, "domain", domain)

	// A process with 64 bits has its stack beyond the reach of 32.
	const stackField = 27
	wide := strings.Contains(u.machine, "64") || u.machine == "s390x"
	if stack, _ := strconv.ParseUint(row(strings.Fields(r.file("/proc/self/stat"))).at(stackField), 10, 64); stack != 0 {
		wide = stack >= 1<<32
	}
	bits := "32"
	if wide {
		bits = "64"
	}
	r.set("userspace_bits", bits)
	if intel32().MatchString(u.machine) {
		r.set("architecture", "i386")
	}
	if intel32().MatchString(u.machine) || u.machine == "x86_64" {
		userspace := "i386"
		if wide {
			userspace = "x86_64"
		}
		r.set("userspace_architecture", userspace)
	}
	if id := cmp.Or(r.file("/var/lib/dbus/machine-id"), r.file("/etc/machine-id")); id != "" {
		r.set("machine_id", upTo(id, "\n"))
	}
}

// fqdn is as Python has it: of the names of the node's address, the first with a dot, or else the first.
func (r *report) fqdn(node string) string {
	lines := rows(r.part("names"))
	if lines == nil {
		for _, line := range r.files["/etc/hosts"] {
			lines = append(lines, rows(upTo(line, "#"))...)
		}
		own := slices.IndexFunc(lines, func(w row) bool { return slices.Contains(w[1:], node) })
		if own < 0 {
			return node
		}
		lines = lines[slices.IndexFunc(lines, func(w row) bool { return w[0] == lines[own][0] }):]
	}
	names := lines[0][1:]
	return cmp.Or(names.at(max(0, slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, ".") }))), node)
}
