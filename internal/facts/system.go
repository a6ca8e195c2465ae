package facts

import (
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

var parameter = lazyregexp.New(`"[^"]*"|\S+`)

// Of a parameter that comes twice, cmdline has the last value and proc_cmdline has all.
var cmdline = &family{name: "cmdline", min: true, probes: []*probe{{files: "/proc/cmdline"}}, parse: func(r *report) {
	last, all := new(value.Map), new(value.Map)
	for _, word := range parameter().FindAllString(r.file("/proc/cmdline"), -1) {
		name, v := flagOrPair(word, "=")
		if earlier := all.Value(name); earlier != nil && v != true {
			all.Put(name, &value.List{Items: append(value.AsList(earlier), v)})
		} else {
			all.Put(name, v)
		}
		last.Put(name, v)
	}
	if last.Len() > 0 {
		r.set("cmdline", last, "proc_cmdline", all)
	}
}}

func flagOrPair(word, separator string) (name string, v any) {
	if name, text, found := strings.Cut(word, separator); found {
		return name, text
	}
	return word, true
}

var dns = &family{name: "dns", min: true, probes: []*probe{{files: "/etc/resolv.conf"}}, parse: func(r *report) {
	found := new(value.Map)
	for _, line := range rows(r.file("/etc/resolv.conf")) {
		switch list := value.ListOf(line[1:]); line[0] {
		case "nameserver":
			found.Put("nameservers", &value.List{Items: append(value.AsList(found.Value("nameservers")), list.Items...)})
		case "search", "sortlist":
			found.Put(line[0], list)
		case "domain":
			found.Put("domain", line.at(1))
		case "options":
			options := new(value.Map)
			for _, word := range line[1:] {
				options.Put(flagOrPair(word, ":"))
			}
			found.Put("options", options)
		}
	}
	r.set("dns", found)
}}

// Only root can see the first process's root. Others go by the inode that a file system's own root has.
var chroot = &family{name: "chroot", aliases: "is_chroot", parse: func(r *report) { r.set("is_chroot", r.has("chroot")) }, probes: []*probe{{
	script: `if [ -n "$debian_chroot" ]; then false; elif [ -e /proc/1/root/. ]; then [ / -ef /proc/1/root/. ]; else
	set -- $(ls -di /); case $1 in 2) ;; 128|256) case $1$(stat -f -c %T /) in 128xfs|256btrfs) ;; *) false; esac;; *) false; esac
fi || _part chroot`,
}}}

var loadavg = &family{name: "loadavg", probes: []*probe{{files: "/proc/loadavg"}}, linuxOnly: true, parse: func(r *report) {
	loads, fields := new(value.Map), row(strings.Fields(r.file("/proc/loadavg")))
	for i, name := range []string{"1m", "5m", "15m"} {
		if load, err := strconv.ParseFloat(fields.at(i), 64); err == nil {
			loads.Put(name, load)
		}
	}
	r.set("loadavg", loads)
}}

var iscsi = &family{name: "iscsi", probes: []*probe{{files: "/etc/iscsi/initiatorname.iscsi"}}, parse: func(r *report) {
	r.set("iscsi_iqn", pairs(r.file("/etc/iscsi/initiatorname.iscsi"), "=")["InitiatorName"])
}}

var nvme = &family{name: "nvme", probes: []*probe{{files: "/etc/nvme/hostnqn"}}, parse: func(r *report) {
	r.set("hostnqn", "")
	for _, line := range r.files["/etc/nvme/hostnqn"] {
		if strings.HasPrefix(line, "nqn.") {
			r.set("hostnqn", line)
			break
		}
	}
}}
