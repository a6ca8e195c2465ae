package resolver

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/stamp"
)

// commonSettings spares one `ssh -G` for each host. What ssh says of one host that its configuration does
// not single out holds for every other such host, given the same command line but for the port and the user.
// In any doubt, ssh is asked.
type commonSettings struct {
	byLine *stamp.Cache[*template]
	asking sync.Map // from a command line to a channel that is closed once ssh has answered
}

type template struct {
	values sshValues
	// The patterns of all Host lines but *, in lower case.
	names    map[string]bool
	patterns []string
}

// commandLine is ssh and its arguments, less the host.
type commandLine struct {
	// general has blanks for the values in own, which ssh would only repeat.
	exact, general string
	own            sshValues
}

func newCommandLine(ssh string, argv []string) commandLine {
	line, blanked := commandLine{exact: fmt.Sprintf("%q %q", ssh, argv), own: sshValues{}}, slices.Clone(argv)
	seen := map[string]bool{} // ssh keeps the first value
	for i := 1; i < len(argv); i++ {
		key, text, _ := strings.Cut(argv[i], "=")
		if argv[i-1] != "-o" || seen[key] {
			continue
		}
		seen[key] = true
		if unquoted, found := strings.CutPrefix(text, `"`); found && strings.HasSuffix(unquoted, `"`) {
			text = strings.TrimSuffix(unquoted, `"`)
		}
		if n, err := strconv.ParseUint(text, 10, 16); key == "port" && err == nil && n > 0 && text[0] != '0' || key == "user" && plainName().MatchString(text) {
			line.own[key], blanked[i] = []string{text}, key
		}
	}
	line.general = fmt.Sprintf("%q %q", ssh, blanked)
	return line
}

// valuesFor returns what ssh would say of host, if that is known.
func (c *commonSettings) valuesFor(line commandLine, host string) (sshValues, bool) {
	t, found := c.byLine.Kept(line.general)
	own := line.own
	if !found {
		t, found = c.byLine.Kept(line.exact)
		own = nil
	}
	if !found || !t.covers(host) {
		return nil, false
	}
	values := maps.Clone(t.values)
	maps.Copy(values, own)
	values["hostname"] = []string{strings.ToLower(host)}
	delete(values, "host")
	return values, true
}

// takeTurn gives an ssh that is already running a moment, since its answer may serve.
func (c *commonSettings) takeTurn(line string) (done func()) {
	answered := make(chan struct{})
	if first, running := c.asking.LoadOrStore(line, answered); running {
		select {
		case <-first.(chan struct{}):
		case <-time.After(100 * time.Millisecond):
		}
		return func() {}
	}
	return func() {
		c.asking.Delete(line)
		close(answered)
	}
}

var (
	configLine = lazyregexp.New(`(?m)^[ \t]*"?(\w+)"?[ \t=]+(.*?)[ \t\r]*$`)
	// byHost matches the tokens that stand for the host, and byLogin those for its port and user.
	byHost  = lazyregexp.New(`%[Chknj]`)
	byLogin = lazyregexp.New(`%[pr]`)
	// leftAsWritten are the options whose tokens `ssh -G` does not expand, or that pinhop has no use for.
	leftAsWritten = []string{"proxycommand", "identityfile", "certificatefile", "controlpath", "localcommand"}
	// plainName matches a name that ssh cannot take for another spelling of an address.
	plainName = lazyregexp.New(`^[A-Za-z][A-Za-z0-9._-]*$`)
)

// learn keeps ssh's answer for host, if nothing in texts, the files and arguments that it read, could make it another's.
func (c *commonSettings) learn(line commandLine, host string, values sshValues, texts []string, read *stamp.Set) {
	t, holdsFor := &template{values: values, names: map[string]bool{}}, line.general
	for key, own := range line.own {
		if !slices.Equal(values[key], own) { // a wrapper that is a binary may have put its own first
			holdsFor = line.exact
		}
	}
	for _, text := range texts {
		applies := true // to the hosts that are not singled out; an included file starts as if it did
		for _, match := range configLine().FindAllStringSubmatch(text, -1) {
			key, written := strings.ToLower(match[1]), strings.ToLower(match[2])
			if applies && byLogin().MatchString(match[2]) && !slices.Contains(leftAsWritten, key) {
				holdsFor = line.exact
			}
			switch {
			case key == "match":
				if applies = written != sshblock.Never; applies && written != "all" && written != "final all" {
					return
				}
			case key == "host":
				if strings.ContainsAny(written, `\["'`) {
					return
				}
				applies = slices.Contains(strings.Fields(written), "*")
				t.add(strings.Fields(written))
			case applies && (key == "hostname" || byHost().MatchString(match[2]) && !slices.Contains(leftAsWritten, key)):
				return
			case applies && key == "proxyjump" && written != "none": // ssh refuses the one host that would be its own jump
				if strings.ContainsAny(written, `\[`) {
					return
				}
				t.add(strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(`,@:/"' `, r) }))
			}
		}
	}
	if t.covers(host) {
		c.byLine.Keep(holdsFor, t, read)
	}
}

var (
	shellScript = lazyregexp.New(`^#! ?(/usr)?/bin/(env )?(ba|da)?sh\n`)
	decides     = lazyregexp.New("\\b(if|case|for|while|until|eval|source)\\b|&&|\\|\\||`|\\$[({1-9#]")
	setsLogin   = lazyregexp.New(`(?i)[\s"']-\w*[lp]|port|user`)
)

// treatsAlike reports whether the ssh on PATH is a binary, or a wrapper too plain to look at its arguments; and
// whether it also leaves the port and the user to them.
func treatsAlike(ssh string) (hosts, logins bool) {
	file, err := os.Open(ssh)
	if err != nil {
		return false, false
	}
	defer file.Close()
	start := make([]byte, 4096)
	n, _ := io.ReadFull(file, start) // what cannot be read is neither
	if start = start[:n]; !bytes.HasPrefix(start, []byte("#!")) {
		return n > 0, n > 0
	}
	return n < cap(start) && shellScript().Match(start) && !decides().Match(start), !setsLogin().Match(start)
}

func (t *template) add(patterns []string) {
	for _, pattern := range patterns {
		if pattern = strings.TrimPrefix(pattern, "!"); !strings.ContainsAny(pattern, "*?") {
			t.names[pattern] = true
		} else if pattern != "*" {
			t.patterns = append(t.patterns, pattern)
		}
	}
}

func (t *template) covers(host string) bool {
	address, err := netip.ParseAddr(host)
	if !plainName().MatchString(host) && (err != nil || address.String() != host || address.Zone() != "" || address.Is4In6()) {
		return false
	}
	host = strings.ToLower(host)
	return !t.names[host] && !slices.ContainsFunc(t.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, host) // it has no brackets
		return matches
	})
}
