package modules

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

const hasInfoZip = `_unzip=$(command -v unzip) && "$_unzip" -v 2>&1 | grep -q Info-ZIP && command -v gzip >/dev/null`

var (
	// zipinfoLine has a member's permissions, size, local time and name. ZipSumLine has its CRC.
	zipinfoLine = lazyregexp.New(`(?m)^(\S{7,10}) +\S+ +\S+ +(\d+) +\S+ +\S+ +(\d{8}\.\d{6}) (.*)$`)
	zipSumLine  = lazyregexp.New(`(?m)^ *\d+ +\S+ +\d+ +\S+ +\S+ +\d\d:\d\d +([0-9a-f]{8})  `)
	// Permissions are either Unix's or those of a plain file or folder from DOS.
	unixPermissions = lazyregexp.New(`^[-dl?](?:[-r][-w][-x]){3}$`)
	dosPermissions  = lazyregexp.New(`^(?:-rw-|drwx)[-a]--$`)
)

// zipMember is an entry of the archive, and what is in its place.
type zipMember struct {
	name, permissions, stamp, crc string
	size                          int64
	found                         *node
	foundStamp, foundCRC          string
}

func (u *unpacking) checkZipOptions() error {
	if len(u.Args.Texts("extra_opts")) > 0 || u.Args.Flag("keep_newer") {
		return declinef("extra_opts or keep_newer for a zip archive")
	}
	return nil
}

// surveyZip gets the CRC of each file that is in place from the end of what gzip makes of it: no other everyday program has that sum.
func (u *unpacking) surveyZip(s *survey) {
	s.require(hasInfoZip, "the host lacks Info-ZIP's unzip")
	s.require(archiveLocale+`"$_unzip" -Z1 "$_src" >"$_work/names"`, "unzip cannot list src")
	s.note("unzip", `printf %s "$_unzip"`)
	s.note("gid", "id -g")
	s.note("names", `cat "$_work/names"`)
	s.note("zipinfo", archiveLocale+`"$_unzip" -Z -T -s "$_src"`)
	s.note("sums", archiveLocale+`"$_unzip" -qqv "$_src"`)
	s.note("found sums", `while IFS= read -r _name; do
	if [ -f "./$_name" ] && [ -r "./$_name" ]; then gzip -1 <"./$_name" | tail -c 8; else printf 00000000; fi
done <"$_work/names" | od -An -v -tx1`)
	s.note("found times", `sed 's|^|./|' "$_work/names" | tr '\n' '\000' | xargs -0 stat -c '%y/%n' 2>/dev/null`)
	u.lookAtMembers(s)
}

func (u *unpacking) zipMembers(v *view) (members []zipMember, err error) {
	lines, sums := zipinfoLine().FindAllStringSubmatch(v.notes["zipinfo"], -1), zipSumLine().FindAllStringSubmatch(v.notes["sums"], -1)
	trailers, count := strings.Fields(v.notes["found sums"]), strings.Count(v.notes["names"], "\n")
	if len(lines) != count || len(sums) != count || len(trailers) != 8*count {
		return nil, declinef("unzip lists the archive in an unknown way")
	}
	stamps, compact := map[string]string{}, strings.NewReplacer("-", "", ":", "", " ", ".")
	for line := range strings.Lines(v.notes["found times"]) {
		stamp, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "/./")
		stamp, fraction, _ := strings.Cut(stamp, ".")
		if fraction, _, _ = strings.Cut(fraction, " "); strings.Trim(fraction, "0") == "" {
			stamps[name] = compact.Replace(stamp)
		}
	}
	for i, line := range lines {
		m := zipMember{name: line[4], permissions: line[1], stamp: line[3], crc: sums[i][1], foundStamp: stamps[line[4]]}
		if !staysInside(m.name) || strings.ContainsAny(m.name, `\?^`) || strings.Contains(m.name, "#U") {
			return nil, declinef("the archive holds the name %q", m.name)
		}
		m.size, _ = strconv.ParseInt(line[2], 10, 64) // the pattern has seen to that
		m.found, m.foundCRC = v.at(within(u.dest, m.name)), trailers[8*i+3]+trailers[8*i+2]+trailers[8*i+1]+trailers[8*i]
		members = append(members, m)
	}
	return members, nil
}

func (u *unpacking) planZip(ch *change) (*archivePlan, error) {
	if err := u.checkZipOptions(); err != nil {
		return nil, err
	}
	members, err := u.zipMembers(ch.view)
	if err != nil {
		return nil, err
	}
	include, exclude := u.Args.Texts("include"), u.Args.Texts("exclude")
	listed := anyWildcard(slices.Concat(include, exclude))
	plan, itemized := &archivePlan{handler: "ZipArchive"}, new(strings.Builder)
	for _, m := range members {
		if listed(m.name) != (len(include) > 0) {
			continue
		}
		item, err := u.itemize(ch, m)
		if err != nil {
			return nil, err
		} else if plan.names = append(plan.names, m.name); item != "" {
			fmt.Fprintf(itemized, "%s?? %s\n", item, m.name)
		}
	}
	if plan.names == nil {
		return nil, declinef("include or exclude leaves nothing to unpack")
	}
	if plan.itemized = itemized.String(); plan.itemized != "" {
		if len(exclude) > 0 {
			exclude = append([]string{"-x"}, exclude...)
		}
		plan.command = slices.Concat([]string{ch.view.notes["unzip"], "-o", u.src}, exclude, include, []string{"-d", u.dest})
	}
	return plan, nil
}

// itemize returns how a member differs from what is in its place, in rsync's letters, or nothing.
func (u *unpacking) itemize(ch *change, m zipMember) (string, error) {
	letter, kind := "f", int64(kindRegular)
	if strings.HasSuffix(m.name, "/") {
		letter, kind = "d", kindFolder
	} else if m.permissions[0] == 'l' {
		letter, kind = "L", kindLink
	}
	n := m.found
	if !n.exists() {
		return ">" + letter + "++++++.", nil
	}
	mode, known := u.zipMode(m, ch.view)
	if n.kind != kind || !known || kind == kindLink && fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(n.readlink))) != m.crc {
		return "", declinef("%s is in place, and cannot be compared with the archive's", n.path)
	}

	flags := []byte(".....")
	mark := func(at int, flag byte, differs bool) {
		if differs {
			flags[at] = flag
		}
	}
	if kind == kindRegular {
		mark(0, 'c', m.foundCRC != m.crc)
		mark(1, 's', n.size != m.size)
		mark(2, 't', m.foundStamp != m.stamp)
	}
	mark(3, 'p', kind != kindLink && n.mode != mode)
	for i, who := range identities {
		want, _ := ch.view.number([]string{"uid", "gid"}[i], 10)
		if u.Args.Has(who.option) {
			want, _ = ch.resolve(who) // a stranger is declined
		}
		had, _ := who.of(n)
		mark(4, who.option[0], had != want)
	}
	if string(flags) == "....." {
		return "", nil
	}
	return "." + letter + string(flags) + "..", nil
}

// zipMode returns the mode that a member is compared by, if that is known.
func (u *unpacking) zipMode(m zipMember, v *view) (mode int64, known bool) {
	if option := u.Args.Value("mode"); option != nil {
		mode, _ = applyMode(option, m.found, v.umask()) // checkOptions has found it right
		return mode, m.found.kind != kindLink && (mode == m.found.mode || !strings.ContainsAny(value.Str(option), "=+-"))
	}
	switch {
	case unixPermissions().MatchString(m.permissions):
		for i, letter := range m.permissions[1:] {
			if letter != '-' {
				mode |= 0o400 >> i
			}
		}
		return mode, true
	case dosPermissions().MatchString(m.permissions):
		mode = v.planned(m.name, m.found.kind).mode
		return mode, mode == m.found.mode
	}
	return 0, false
}
