package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/textfile"
)

// orderedSet keeps names in the order in which they were first added.
type orderedSet struct {
	names []string
	has   map[string]bool
	// wanted, if set, keeps other names out. Offered says that any has been added, wanted or not.
	wanted  func(string) bool
	offered bool
}

func (s *orderedSet) add(names ...string) {
	if s.has == nil {
		s.has = map[string]bool{}
	}
	for _, name := range names {
		if s.offered = true; (s.wanted == nil || s.wanted(name)) && !s.has[name] {
			s.names, s.has[name] = append(s.names, name), true
		}
	}
}

var (
	patternTerm = lazyregexp.New(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscript   = lazyregexp.New(`^(.+)\[(?:(-?\d+)|(\d+)[:-](\d*))\]$`)
)

// Terms splits a pattern at commas or, if it has none and is no IPv6 address, at colons.
func Terms(pattern string) []string {
	if _, err := netip.ParseAddr(strings.TrimSpace(pattern)); err != nil && !strings.Contains(pattern, ",") {
		return patternTerm().FindAllString(pattern, -1)
	}
	var all []string
	for term := range strings.SplitSeq(pattern, ",") {
		if term = strings.TrimSpace(term); term != "" {
			all = append(all, term)
		}
	}
	return all
}

// Select returns the hosts that a pattern names, in Ansible's order, and the terms that matched
// nothing. A term @FILE stands for the lines of that file, as in --limit.
func (v *View) Select(pattern string) (hosts, unmatched []string, err error) {
	return v.selectIf(pattern, everyHost)
}

// SelectWithin is Select for the hosts that limit names too. It makes no list of the others.
func (v *View) SelectWithin(pattern, limit string) (hosts, unmatched []string, err error) {
	limited, unmatchedInLimit, limitErr := v.Select(limit)
	var within orderedSet
	within.add(limited...)
	hosts, unmatched, err = v.selectIf(pattern, func(name string) bool { return within.has[name] })
	return hosts, append(unmatched, unmatchedInLimit...), cmp.Or(err, limitErr)
}

func everyHost(string) bool { return true }

func (v *View) selectIf(pattern string, wanted func(string) bool) (hosts, unmatched []string, err error) {
	var all []string
	for _, term := range Terms(pattern) {
		name, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			all = append(all, term)
			continue
		}
		text, err := textfile.Read(v.cfg.Caller.Abs(name), name)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, strings.Fields(text)...)
	}
	return v.choose(all, wanted)
}

// choose joins the plain terms, then keeps to those with &, and last takes out those with !.
func (inv *Inventory) choose(all []string, wanted func(string) bool) (hosts, unmatched []string, err error) {
	rank := func(term string) int { return strings.IndexByte("&!", term[0]) }
	slices.SortStableFunc(all, func(a, b string) int { return rank(a) - rank(b) })
	if len(all) > 0 && rank(all[0]) >= 0 {
		all = slices.Insert(all, 0, "all")
	}
	chosen := orderedSet{wanted: wanted}
	for _, term := range all {
		if inv.Has(term) { // this beats a group of the same name, but not after & or !
			chosen.add(term)
			continue
		}
		bare := term[min(1, rank(term)+1):]
		matched, known, err := inv.match(bare, wanted)
		if err != nil {
			return nil, nil, err
		} else if !known {
			unmatched = append(unmatched, bare)
		}
		if rank(term) < 0 {
			chosen.add(matched...)
			continue
		}
		var set orderedSet
		set.add(matched...)
		chosen.names = slices.DeleteFunc(chosen.names, func(name string) bool { return set.has[name] == (term[0] == '!') })
	}
	return chosen.names, unmatched, nil
}

// match returns the hosts of one term, and whether it names any host or group. It may leave out those not wanted.
func (inv *Inventory) match(term string, wanted func(string) bool) (hosts []string, known bool, err error) {
	if m := subscript().FindStringSubmatch(term); m != nil && term[0] != '~' {
		hosts, known, err = inv.enumerate(m[1], everyHost)
		some := subscripted(hosts, m[2], m[3], m[4])
		if m[2] != "" && len(some) == 0 && err == nil {
			err = fault.New("the host pattern %q is past the end: there are %d such hosts", term, len(hosts))
		}
		return some, known, err
	}
	return inv.enumerate(term, wanted)
}

func subscripted(hosts []string, index, first, last string) []string {
	from, _ := strconv.Atoi(index + first) // too many digits are past the end
	to, err := strconv.Atoi(index + last)
	if index != "" && from < 0 {
		from, to = from+len(hosts), to+len(hosts)
	} else if err != nil {
		to = len(hosts)
	}
	if from < 0 || from >= len(hosts) || to < from {
		return nil
	}
	return hosts[from : min(to, len(hosts)-1)+1]
}

func (inv *Inventory) enumerate(term string, wanted func(string) bool) (hosts []string, known bool, err error) {
	matches := matcher(term, &err)
	found := orderedSet{wanted: wanted}
	for _, g := range inv.order {
		if matches(g.Name) {
			known = true
			for _, member := range descend([]*Group{g}, func(g *Group) []*Group { return g.Children }) {
				found.add(member.Hosts...)
			}
		}
	}
	if !known || strings.ContainsAny(term, ".?*[~") {
		for _, name := range inv.names {
			if matches(name) {
				found.add(name)
			}
		}
	}
	if !found.offered && IsLocalhost(term) {
		if i := slices.IndexFunc(inv.names, IsLocalhost); i >= 0 {
			term = inv.names[i]
		}
		found.add(term)
	}
	return found.names, known || found.offered, err
}

// matcher returns a test for names, which sets problem if it cannot tell.
func matcher(term string, problem *error) func(name string) bool {
	text, isRegex := strings.CutPrefix(term, "~")
	if !isRegex {
		matches := pyregex.Wildcard(term)
		return func(name string) bool { return matches(name) || name == term }
	}
	pattern, err := pyregex.Compile(text, 0)
	if err != nil {
		*problem = fault.New("the host pattern %q: %v", term, err)
	}
	return func(name string) bool {
		if *problem != nil {
			return false
		}
		m, err := pattern.FindStringMatch(name)
		if err != nil {
			*problem = fault.New("the host pattern %q took more than %v", term, pyregex.Patience)
		}
		return m != nil && m.Index == 0
	}
}
