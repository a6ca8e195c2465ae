// Package pyregex compiles Python's regular expressions. It may import lazyregexp.
package pyregex

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

const (
	// Patience is how long one match may take.
	Patience  = 5 * time.Second
	maxLength = 1 << 16
)

// Pattern has its named groups numbered along with the others, which regexp2's own are not.
type Pattern struct {
	*regexp2.Regexp
	Names map[string]int
}

type key struct {
	text    string
	options regexp2.RegexOptions
}

var patterns, _ = lru.New[key, *Pattern](1024) // fails only for a size below one

// Compile returns a pattern that is safe for concurrent use. Its errors do not quote the text.
func Compile(text string, options regexp2.RegexOptions) (*Pattern, error) {
	if p, ok := patterns.Get(key{text, options}); ok {
		return p, nil
	} else if len(text) > maxLength {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	}
	translated, names := translate(text)
	compiled, err := regexp2.Compile(translated, options)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), " in `")
		return nil, errors.New(reason)
	}
	compiled.MatchTimeout = Patience
	p := &Pattern{compiled, names}
	patterns.Add(key{text, options}, p)
	return p, nil
}

// dialect matches each thing that Python and regexp2 write differently, and all that could hide one.
var dialect = lazyregexp.New(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\?P=\w+\)|\(\?\(\w+\)|\(\?[aiLmsux]+[:)]|\(\??|\{,\d*\}`)

var inClass = lazyregexp.New(`(?s)\\.|\[`)

func translate(text string) (string, map[string]int) {
	names, groups := map[string]int{}, 0
	return dialect().ReplaceAllStringFunc(text, func(found string) string {
		name := strings.Trim(strings.TrimPrefix(found, "(?P"), "(?<=>)")
		switch {
		case found == `\Z`:
			return `\z`
		case found == `\_`:
			return "_"
		case found[0] == '[':
			return "[" + inClass().ReplaceAllStringFunc(found[1:], func(part string) string {
				return strings.NewReplacer(`\_`, "_", `\[`, `\[`, "[", `\[`).Replace(part)
			})
		case found[0] == '{':
			return "{0" + found[1:]
		case found == "(" || strings.HasPrefix(found, "(?P<"):
			groups++
			names[name] = groups
			return "("
		case strings.HasPrefix(found, "(?P="):
			return `(?:\` + strconv.Itoa(names[name]) + ")"
		case strings.HasPrefix(found, "(?(") && names[name] > 0:
			return "(?(" + strconv.Itoa(names[name]) + ")"
		case strings.HasPrefix(found, "(?") && !strings.HasPrefix(found, "(?("):
			return strings.NewReplacer("(?)", "").Replace(strings.NewReplacer("a", "", "L", "", "u", "").Replace(found))
		}
		return found
	}), names
}
