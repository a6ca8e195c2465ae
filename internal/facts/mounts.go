package facts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// The mounts that count are those of a device or a share. From mountinfo come those that show only a
// part of their file system. A server may never answer, so each that is no disk is measured apart, with a limit.
var mountsProbe = &probe{script: `_mounts=$(grep -ahE '^[/\\]|^[^ ]*:/|^[0-9]+ [0-9]+ [0-9:]+ /[^ ]' /proc/mounts /proc/self/mountinfo)
_part mounts; printf '%s\n' "$_mounts"
_limit=; _has timeout && _limit="timeout -s KILL $_timeout"
_format='%S %s %b %a %c %d %n' _devices=
_part sizes; set -f; set --; IFS='
'
for _line in $_mounts; do
	IFS=$_ifs _device=${_line%% *} _line=${_line#* }; _p=${_line%% *}
	case $_p in /*\\*) _p=$(printf "$(printf '%s\n' "$_p" | sed 's/%/%%/g')");; /*) ;; *) continue; esac
	case $_device in /dev/*) set -- "$@" "$_p"; _devices="$_devices $_device";; *) $_limit stat -f -c "$_format" "$_p" & esac
done
IFS=$_ifs; wait; [ $# = 0 ] || stat -f -c "$_format" "$@"
set -- $_devices; set +f; _part uuids
for _p in /dev/disk/by-uuid/*; do for _device; do [ "$_device" -ef "$_p" ] && printf '%s %s\n' "$_device" "${_p##*/}"; done; done`}

var octalEscape = lazyregexp.New(`\\[0-3][0-7]{2}`)

func unescape(field string) string {
	return strings.ToValidUTF8(octalEscape().ReplaceAllStringFunc(field, func(escape string) string {
		n, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern allows no other
		return string([]byte{byte(n)})
	}), "?")
}

func (r *report) mounts() {
	sizes, uuids := map[string]row{}, pairs(r.part("uuids"), " ")
	for line := range strings.Lines(r.part("sizes")) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 7); len(fields) == 7 {
			sizes[fields[6]] = fields
		}
	}
	lines, bound := rows(r.part("mounts")), map[string]bool{}
	lines = slices.DeleteFunc(lines, func(line row) bool {
		fromMountinfo := !strings.HasPrefix(line.at(1), "/")
		if fromMountinfo {
			bound[line.at(4)] = true
		}
		return fromMountinfo || line.at(2) == "none"
	})
	mounts := new(value.List)
	for _, line := range lines {
		point, options := unescape(line[1]), unescape(line.at(3))
		if bound[line[1]] {
			options += ",bind"
		}
		mount := value.MapOf("mount", point, "device", unescape(line[0]), "fstype", line.at(2), "options", options,
			"dump", number(line.at(4)), "passno", number(line.at(5)), "uuid", cmp.Or(uuids[line[0]], "N/A"))
		if size := sizes[point]; size != nil {
			unit, blocks, free, inodes, freeInodes := number(size[0]), number(size[2]), number(size[3]), number(size[4]), number(size[5])
			mount.Update(value.MapOf("size_total", unit*blocks, "size_available", unit*free,
				"block_size", number(size[1]), "block_total", blocks, "block_available", free, "block_used", blocks-free,
				"inode_total", inodes, "inode_available", freeInodes, "inode_used", inodes-freeInodes))
		}
		mounts.Items = append(mounts.Items, mount)
	}
	r.set("mounts", mounts)
}
