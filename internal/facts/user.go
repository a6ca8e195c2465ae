package facts

import (
	"cmp"
	"strings"
)

var env = &family{name: "env", min: true, parse: func(r *report) { r.set("env", r.env) }}

var statusProbe = &probe{files: "/proc/self/status"}

// The user is the one whom the environment names, as for Python's getpass, or else the owner of the process.
var user = &family{
	name: "user", aliases: "effective_group_ids effective_user_id real_user_id user_dir user_gecos user_gid user_id user_shell user_uid", min: true,
	parse: parseUser,
	probes: []*probe{statusProbe, {script: `_account() {
	while IFS= read -r _line; do case $_line in "$1":*) printf '%s\n' "$_line"; return; esac; done </etc/passwd
	getent passwd "$1" || id -P "$1"
}
_user=${LOGNAME:-${USER:-${LNAME:-${USERNAME:-$(id -un)}}}}
_part user; printf %s "$_user"
_part account; _account "$_user" || _account "$(id -un)"
[ -r /proc/self/status ] || { _part ids; echo Uid: $(id -ru) $(id -u); echo Gid: $(id -rg) $(id -g); }`}},
}

func parseUser(r *report) {
	status := pairs(cmp.Or(r.part("ids"), r.file("/proc/self/status")), ":")
	uids, gids := row(strings.Fields(status["Uid"])), row(strings.Fields(status["Gid"]))
	r.set("user_id", r.part("user"))
	if len(uids) > 1 && len(gids) > 1 {
		r.set("real_user_id", number(uids[0]), "effective_user_id", number(uids[1]), "real_group_id", number(gids[0]), "effective_group_id", number(gids[1]))
	}
	// The BSDs have three more fields in the middle.
	if account := strings.Split(upTo(r.part("account"), "\n"), ":"); len(account) >= 7 {
		last := account[len(account)-3:]
		r.set("user_uid", number(account[2]), "user_gid", number(account[3]), "user_gecos", last[0], "user_dir", last[1], "user_shell", last[2])
	}
}
