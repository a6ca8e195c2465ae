package facts

import (
	"cmp"

	"github.com/pinhop/pinhop/internal/value"
)

// lsb_release is a slow script, so it is not run on the systems where it only repeats a file.
var lsbProbe = &probe{files: "/etc/os-release /etc/lsb-release", script: `if _has lsb_release; then
	_os=; while read -r _line; do _os="$_os $_line "; done </etc/os-release
	case $_os in
	*' VERSION_ID="'[1-9][0-9]'" '*' ID=debian '*) _part debian;;
	*' ID=ubuntu '*) [ -s /etc/lsb-release ];;
	*) false
	esac || { _part lsb; lsb_release -a; }
fi`}

var lsb = &family{name: "lsb", min: true, probes: []*probe{lsbProbe}, parse: func(r *report) {
	fields, found := new(value.Map), r.lsb()
	for _, name := range []string{"id", "release", "codename", "description"} {
		if found[name] != "" {
			fields.Put(name, found[name])
		}
	}
	if found["release"] != "" {
		fields.Put("major_release", upTo(found["release"], "."))
	}
	r.set("lsb", fields)
}}

func (r *report) lsb() map[string]string {
	if _, os := r.osRelease(); r.has("debian") {
		return map[string]string{"id": "Debian", "release": os["VERSION_ID"], "codename": os["VERSION_CODENAME"], "description": os["PRETTY_NAME"]}
	}
	said, file := pairs(r.part("lsb"), ":"), pairs(r.file("/etc/lsb-release"), "=")
	return map[string]string{
		"id": cmp.Or(said["Distributor ID"], file["DISTRIB_ID"]), "release": cmp.Or(said["Release"], file["DISTRIB_RELEASE"]),
		"codename": cmp.Or(said["Codename"], file["DISTRIB_CODENAME"]), "description": cmp.Or(said["Description"], file["DISTRIB_DESCRIPTION"]),
	}
}
