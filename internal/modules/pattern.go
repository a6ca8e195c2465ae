package modules

import (
	"slices"

	"github.com/dlclark/regexp2"

	"github.com/pinhop/pinhop/internal/pyregex"
)

// compileOption compiles the pattern of an option. One that is refused here may still be right to Python.
func compileOption(option, text string, flags regexp2.RegexOptions) (*pyregex.Pattern, error) {
	pattern, err := pyregex.Compile(text, flags)
	if err != nil {
		return nil, declinef("%s is not a regular expression that it knows: %v", option, err)
	}
	return pattern, nil
}

func tooSlow(option string) error {
	return declinef("the pattern in %s took more than %v", option, pyregex.Patience)
}

// anyWildcard returns a test for names that one of the patterns matches.
func anyWildcard(patterns []string) func(name string) bool {
	var tests []func(string) bool
	for _, pattern := range patterns {
		tests = append(tests, pyregex.Wildcard(pattern))
	}
	return func(name string) bool {
		return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(name) })
	}
}
