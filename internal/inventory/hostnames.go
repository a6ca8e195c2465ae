package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

const (
	maxRange = 1_000_000
	// label is one part of a host name, which may hold ranges.
	label   = `(?:[\pL\pN_]|\[[^\]]*\])(?:(?:[-\pL\pN_]|\[[^\]]*\])*(?:[\pL\pN]|\[[^\]]*\]))?`
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	bracketedWithPort = lazyregexp.New(`^\[(.+)\]:(\d+)$`)
	nameWithPort      = lazyregexp.New(`^(` + label + `(?:\.` + label + `)*):(\d+)$`)
	errRangeTooLarge  = fmt.Errorf("it stands for more than %d hosts", maxRange)
)

// expand returns the hosts that a name with ranges stands for, and its port if it has one.
func expand(written string) (names []string, port int, err error) {
	if strings.TrimSpace(written) == "" {
		return nil, 0, errors.New("it is empty")
	}
	if written == "---" {
		return nil, 0, errors.New("it starts a YAML file")
	}
	if !strings.ContainsAny(written, ":[") {
		return []string{written}, 0, nil
	}
	const longest = 255
	if written, port = cutPort(written); len(written) > longest {
		return nil, 0, fmt.Errorf("it is longer than %d bytes", longest)
	}
	if _, err := netip.ParseAddr(written); err != nil && strings.HasSuffix(written, ":") {
		return nil, 0, errors.New("no port follows the colon")
	}

	names = []string{""}
	for {
		head, rest, found := strings.Cut(written, "[")
		items := []string{""}
		if found {
			var spec string
			if spec, rest, found = strings.Cut(rest, "]"); !found {
				return nil, 0, errors.New("a [ is not closed")
			}
			if items, err = rangeItems(spec); err != nil {
				return nil, 0, err
			}
		}
		if len(names)*len(items) > maxRange {
			return nil, 0, errRangeTooLarge
		}
		longer := make([]string, 0, len(names)*len(items))
		for _, name := range names {
			for _, item := range items {
				longer = append(longer, name+head+item)
			}
		}
		if names, written = longer, rest; written == "" {
			return names, port, nil
		}
	}
}

// cutPort takes a port off what is a host name or an address without it. The resolver checks its range.
func cutPort(written string) (name string, port int) {
	for _, pattern := range []*regexp.Regexp{bracketedWithPort(), nameWithPort()} {
		if match := pattern.FindStringSubmatch(written); match != nil {
			port, _ = strconv.Atoi(match[2]) // too many digits give the largest number
			return match[1], port
		}
	}
	return written, 0
}

// rangeItems expands FIRST:LAST or FIRST:LAST:STEP, of numbers or of letters.
func rangeItems(spec string) ([]string, error) {
	malformed := fmt.Errorf("[%s] is not FIRST:LAST or FIRST:LAST:STEP", spec)
	parts := strings.Split(spec, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return nil, malformed
	}
	step, err := strconv.Atoi(parts[2])
	if err != nil || step < 1 || step > maxRange {
		return nil, malformed
	}
	if parts[0] == "" {
		parts[0] = "0"
	}

	first, last := strings.Index(letters, parts[0]), strings.Index(letters, parts[1])
	format := func(i int) string { return letters[i : i+1] }
	if len(parts[0]) != 1 || len(parts[1]) != 1 || first < 0 || last < 0 {
		from, errFrom := strconv.ParseUint(parts[0], 10, 62)
		to, errTo := strconv.ParseUint(parts[1], 10, 62)
		if errFrom != nil || errTo != nil {
			return nil, malformed
		}
		width := 0
		if len(parts[0]) > 1 && parts[0][0] == '0' {
			if width = len(parts[0]); width != len(parts[1]) {
				return nil, fmt.Errorf("the ends of [%s] differ in length", spec)
			}
		}
		first, last = int(from), int(to)
		format = func(i int) string { return fmt.Sprintf("%0*d", width, i) }
	} else if first > last {
		return nil, fmt.Errorf("[%s] ends before it begins", spec)
	}
	if (last-first)/step >= maxRange {
		return nil, errRangeTooLarge
	}
	var items []string
	for i := first; i <= last; i += step {
		items = append(items, format(i))
	}
	return items, nil
}
