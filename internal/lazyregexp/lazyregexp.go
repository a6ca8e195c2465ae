// Package lazyregexp puts off compiling a package's patterns until they are used, since ssh starts pinhop for each
// connection and that needs few of them. Any package may import it, and it imports none of pinhop's.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New is regexp.MustCompile, at the first call of its result.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
