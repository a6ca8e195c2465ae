package facts

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

var cpuProbe = &probe{files: "/proc/cpuinfo", paths: "/proc/xen"}

var hardware = &family{
	name: "hardware", aliases: "mounts processor processor_cores processor_count", linuxOnly: true, brings: []*family{platform},
	probes: []*probe{cpuProbe, statusProbe, mountsProbe, {files: "/proc/meminfo /proc/uptime", script: `_part flags
while read -r _line; do case $_line in flags*) printf %s "${_line#*:}"; break;; '') break; esac; done </proc/cpuinfo`}},
	parse: func(r *report) {
		r.memory()
		r.processors()
		r.mounts()
		if uptime := r.file("/proc/uptime"); uptime != "" {
			r.set("uptime_seconds", number(upTo(uptime, ".")))
		}
	},
}

func (r *report) memory() {
	info := pairs(r.file("/proc/meminfo"), ":")
	if info["MemTotal"] == "" {
		return
	}
	mb := func(name string) int64 { return number(upTo(info[name], " ")) / 1024 }
	total, free, swapTotal, swapFree := mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree")
	spare := free + mb("Cached") + mb("Buffers")
	r.set("memtotal_mb", total, "memfree_mb", free, "swaptotal_mb", swapTotal, "swapfree_mb", swapFree, "memory_mb", value.MapOf(
		"real", value.MapOf("total", total, "used", total-free, "free", free),
		"nocache", value.MapOf("free", spare, "used", total-spare),
		"swap", value.MapOf("total", swapTotal, "free", swapFree, "used", swapTotal-swapFree, "cached", mb("SwapCached"))))
}

func (r *report) processors() {
	var described []string
	var ids []int64
	var cores, siblings int64
	sockets := map[string]bool{}
	for _, line := range r.files["/proc/cpuinfo"] {
		key, text, _ := strings.Cut(line, ":")
		switch key, text = strings.TrimSpace(key), strings.TrimSpace(text); key {
		case "processor":
			ids = append(ids, number(text))
			fallthrough
		case "vendor_id", "model name", "Processor", "Vendor", "cpu":
			described = append(described, text)
		case "physical id":
			sockets[text] = true
		case "cpu cores":
			cores = cmp.Or(cores, number(text))
		case "siblings":
			siblings = cmp.Or(siblings, number(text))
		}
	}
	if ids == nil {
		return
	}
	flags := strings.Fields(r.part("flags"))
	count, cores := int64(cmp.Or(len(sockets), len(ids))), max(1, cores)
	threads := max(1, int64(math.RoundToEven(float64(siblings)/float64(cores))))
	if r.present["/proc/xen"] && len(flags) > 0 && !slices.Contains(flags, "vme") { // a paravirtual guest is told nothing true of its layout
		count, cores, threads = int64(len(ids)), int64(len(ids)), 1
	}
	r.set("processor", value.ListOf(described), "processor_count", count, "processor_cores", cores, "processor_threads_per_core", threads,
		"processor_vcpus", count*cores*threads, "processor_nproc", r.usable(ids))
	if len(flags) > 0 {
		r.set("flags", value.ListOf(flags))
	}
}

// usable counts the processors on which a process may run.
func (r *report) usable(ids []int64) (count int64) {
	for span := range strings.SplitSeq(pairs(r.file("/proc/self/status"), ":")["Cpus_allowed_list"], ",") {
		first, last, _ := strings.Cut(span, "-")
		for _, id := range ids {
			if span == "" || id >= number(first) && id <= number(cmp.Or(last, first)) {
				count++
			}
		}
	}
	return count
}
