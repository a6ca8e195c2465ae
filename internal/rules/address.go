package rules

import (
	"cmp"
	"errors"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// A claim says that a name leads, on a host, to that host.
type claim struct {
	*rule
	reading
	name   string
	secret bool

	answer string
	err    error
}

var hostName = lazyregexp.New(`^[\w:][\w.:%-]*$`)

func (s *subject) claim(r *rule, variable reading) {
	v, secret, err := variable.rendered()
	name, _ := value.Text(v)
	switch _, owned := s.memory.owned.Load([2]string{s.name, name}); {
	case err != nil:
		s.cannotJudge(r, []reading{variable}, err)
	case owned, v == nil, v == "":
	case !hostName().MatchString(name):
		s.add(r, s, finding.Error, variable.Name()+" is no host name or address", "", s.evidence(variable)...)
	default:
		s.claims = append(s.claims, &claim{rule: r, reading: variable, name: name, secret: secret})
	}
}

// question prints what a name resolves to, the addresses of the host's interfaces, and the one that pinhop came in by.
const question = `PATH=$PATH:/sbin:/usr/sbin; echo 'pinhop resolved'
if command -v getent >/dev/null; then getent ahosts "$1" || getent hosts "$1"
else awk -v name="$1" '{ sub(/#.*/, ""); for (i = 2; i <= NF; i++) if (tolower($i) == tolower(name)) { print $1; found = 1 } } END { exit !found }' /etc/hosts ||
  nslookup "$1" | sed -n '/^Name/,$s/^Address[ 0-9]*: *//p'
fi 2>/dev/null
echo 'pinhop owned'
{ ip addr || ifconfig -a; } 2>/dev/null | sed -n 's/^[[:space:]]*inet6\{0,1\} \(addr: \{0,1\}\)\{0,1\}//p' | grep . ||
  { echo 127.0.0.1; hostname -I | tr ' ' '\n'; } 2>/dev/null
set -- $SSH_CONNECTION; echo "$3"; echo 'pinhop end'`

// verify asks the hosts, many at once, and returns those that gave no answer.
func (h *hearing) verify(ask func(host, command string) (string, error)) (unasked []string) {
	var asking errgroup.Group
	asking.SetLimit(50)
	for _, c := range h.claims {
		connection, _ := c.of.definition("ansible_connection")
		asking.Go(func() error {
			switch argv := []string{"/bin/sh", "-c", question, "sh", c.name}; {
			case ask == nil:
				c.err = ErrLater
			case strings.TrimPrefix(value.Str(connection.Value), "ansible.builtin.") == "local":
				answer, _ := exec.Command(argv[0], argv[1:]...).Output() // one that is incomplete is told of
				c.answer = string(answer)
			default:
				c.answer, c.err = ask(c.of.name, words.Join(argv...))
			}
			return nil
		})
	}
	_ = asking.Wait() // each claim has its own error
	for _, c := range h.claims {
		if !h.weigh(c) {
			unasked = append(unasked, c.of.name)
		}
	}
	return unasked
}

func (h *hearing) weigh(c *claim) (answered bool) {
	_, rest, _ := strings.Cut(c.answer, "pinhop resolved")
	first, rest, _ := strings.Cut(rest, "pinhop owned")
	second, _, complete := strings.Cut(rest, "pinhop end")
	host, resolved, owned := c.of, addresses(first), addresses(second)
	if own := addresses(c.name); own != nil {
		resolved = own
	}
	message := strings.TrimSpace(c.text("message"))
	switch {
	case errors.Is(c.err, ErrLater):
		return false
	case c.err != nil:
		h.add(c.rule, host, finding.Warning, "the rule cannot be held on a host that is out of reach", "", fault.FirstLine(c.err))
		return false
	case !complete:
		h.add(c.rule, host, finding.Error, "the host did not say which addresses it has", "it needs a POSIX shell and sed; or leave it out with hosts: or unless:")
	case slices.ContainsFunc(resolved, func(address string) bool { return slices.Contains(owned, address) }):
		h.memory.owned.Store([2]string{host.name, c.name}, true)
	default:
		name, leads := c.name, cmp.Or(strings.Join(resolved, ", "), "nothing")
		if c.secret {
			name, leads = inventory.Hidden, inventory.Hidden
		}
		h.add(c.rule, host, finding.Error, c.Name()+" does not resolve, on the host, to one of its addresses", cmp.Or(message, "correct the variable, or the host's DNS or /etc/hosts"),
			c.show(host), name+" resolves to "+leads, "the host has "+strings.Join(owned, ", "))
	}
	return true
}

// addresses returns those that lines begin with.
func addresses(text string) (all []string) {
	for line := range strings.Lines(text) {
		word, _, _ := strings.Cut(strings.Fields(line + " -")[0], "/")
		if ip, err := netip.ParseAddr(word); err == nil && !slices.Contains(all, ip.Unmap().WithZone("").String()) {
			all = append(all, ip.Unmap().WithZone("").String())
		}
	}
	return all
}
