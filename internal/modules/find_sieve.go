package modules

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/value"
)

// sieve holds the tests that the module find puts a file to.
type sieve struct {
	args               argspec.Values
	patterns, excludes []func(name string) bool
	contains           func(text string) bool
	// A negative age or size is an upper bound, and any other a lower one.
	age, size, now float64
	mode           int64
	// err is set once a pattern has taken too long.
	err error
}

var (
	quantity  = lazyregexp.New(`^(-?\d+)([a-z]?)$`)
	ageUnits  = map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
	sizeUnits = map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
	// absoluteMode matches a mode that depends neither on a file nor on the umask.
	absoluteMode = lazyregexp.New(`^(?:[0-7]{1,5}|[ugoa]+[=+][rwxst]*(?:,[ugoa]+[=+][rwxst]*)*)$`)
	soughtKinds  = map[string]int64{"file": kindRegular, "directory": kindFolder, "link": kindLink}
)

func (c *Call) newSieve() (s *sieve, err error) {
	s = &sieve{args: c.Args}
	if c.Args.Has("mode") {
		text, isText := value.Hash(c.Args.Value("mode")).(string)
		if s.mode, _ = applyMode(text, new(node), 0); !isText || !absoluteMode().MatchString(text) || s.mode == 0 {
			return nil, declinef("the mode %s", c.Args.Text("mode"))
		}
	}
	if s.age, err = c.quantityOf("age", ageUnits); err != nil {
		return nil, err
	} else if s.size, err = c.quantityOf("size", sizeUnits); err != nil {
		return nil, err
	} else if s.patterns, err = s.nameTests("patterns"); err != nil {
		return nil, err
	} else if s.excludes, err = s.nameTests("excludes"); err != nil {
		return nil, err
	}
	whole := c.Args.Flag("read_whole_file")
	test, err := s.regexTest("contains", c.Args.Text("contains"), whole)
	if s.contains = test; !whole {
		s.contains = func(text string) bool { return slices.ContainsFunc(slices.Collect(strings.Lines(text)), test) }
	}
	return s, err
}

func (c *Call) quantityOf(option string, units map[string]float64) (float64, error) {
	if !c.Args.Has(option) {
		return 0, nil
	}
	parts := quantity().FindStringSubmatch(strings.ToLower(c.Args.Text(option)))
	if parts == nil || units[parts[2]] == 0 {
		c.set(option, c.Args.Text(option))
		return 0, failf("failed to process %s", option)
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	return number * units[parts[2]], err
}

// regexTest returns a test for a match at the start of text, or anywhere in it.
func (s *sieve) regexTest(option, text string, anywhere bool) (func(string) bool, error) {
	pattern, err := compileOption(option, text, 0)
	return func(text string) bool {
		if s.err != nil {
			return false
		}
		match, err := pattern.Search(text)
		if err != nil {
			s.err = tooSlow(option)
		}
		if match == nil {
			return false
		}
		start, _ := match.Span(0)
		return anywhere || start == 0
	}, err
}

func (s *sieve) nameTests(option string) (tests []func(string) bool, err error) {
	for _, text := range s.args.Texts(option) {
		var test func(string) bool
		if !s.args.Flag("use_regex") {
			test = pyregex.Wildcard(text)
		} else if test, err = s.regexTest(option, text, false); err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return tests, nil
}

// setClock takes the host's time. Without a fraction it is the end of that second, so that no file is from the future.
func (s *sieve) setClock(printed string) {
	seconds, fraction, _ := strings.Cut(strings.TrimSpace(printed), ".")
	if _, err := strconv.Atoi(fraction); err != nil {
		fraction = "999999"
	}
	s.now, _ = strconv.ParseFloat(seconds+"."+fraction, 64) // it is needed only if it was asked for
}

func meetsBound(amount, bound float64) bool {
	if bound < 0 {
		return amount <= -bound
	}
	return amount >= bound
}

// passes puts a node to all tests but contains.
func (s *sieve) passes(n *node) bool {
	name, kind := baseOf(n.path), soughtKinds[s.args.Text("file_type")]
	matches := func(test func(string) bool) bool { return test(name) }
	stamp := map[string]time.Time{"atime": n.atime, "ctime": n.ctime, "mtime": n.mtime}[s.args.Text("age_stamp")]
	switch {
	case kind != 0 && n.kind != kind,
		strings.HasPrefix(name, ".") && !s.args.Flag("hidden"),
		s.patterns != nil && !slices.ContainsFunc(s.patterns, matches),
		slices.ContainsFunc(s.excludes, matches),
		s.args.Has("age") && !meetsBound(s.now-pythonTime(stamp), s.age),
		n.kind == kindRegular && !meetsBound(float64(n.size), s.size):
		return false
	}
	return s.mode == 0 || n.mode == s.mode || !s.args.Flag("exact_mode") && n.mode&s.mode != 0
}
