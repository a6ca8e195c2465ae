package pyregex

import (
	"path"
	"strings"
)

// asGlob makes a shell's pattern into one for path.Match, to which a slash would be special.
var asGlob = strings.NewReplacer("[!", "[^", `\`, `\\`, "/", "\x00")

// Wildcard returns a test for names against a shell's pattern, as Python's fnmatch has it.
func Wildcard(pattern string) func(name string) bool {
	glob := asGlob.Replace(pattern)
	return func(name string) bool {
		matched, err := path.Match(glob, strings.ReplaceAll(name, "/", "\x00"))
		return matched || err != nil && name == pattern // a bad pattern can still be a name
	}
}
