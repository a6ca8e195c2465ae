package lookup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["first_found"] = plugin{outside: true, run: firstFound, options: []argspec.Option{
		{Name: "files", Type: argspec.List}, {Name: "paths", Type: argspec.List}, {Name: "skip", Type: argspec.Bool},
	}}
}

func firstFound(c *call) ([]any, error) {
	keywords := c.given
	names, err := c.choices(c.terms)
	if err != nil {
		return nil, err
	}
	names = append(names, c.underPaths(keywords.Value("files"))...)
	missing := c.failf("No file was found when using first_found.").WithHint("set skip to go on without one")
	for _, name := range names {
		for _, path := range c.Candidates(cmp.Or(c.Folder, "files"), name) {
			if _, err := os.Stat(path); err == nil {
				return []any{path}, nil
			}
			missing = missing.WithDetail("searched %s", path)
		}
	}
	if c.args.Flag("skip") {
		return nil, nil
	}
	return nil, missing
}

// choices returns the names that terms stand for. A map replaces the options, for the terms after it as well.
func (c *call) choices(terms []any) (names []string, _ error) {
	for _, term := range terms {
		switch term := term.(type) {
		case string:
			names = append(names, c.underPaths(term)...)
		case *value.Map:
			c.given = nil
			if err := c.set(term); err != nil {
				return nil, err
			}
			names = append(names, c.underPaths(c.args.Value("files"))...)
		case *value.List:
			inner, err := c.choices(term.Items)
			if err != nil {
				return nil, err
			}
			names = append(names, inner...)
		default:
			return nil, c.failf("each term must be text, a list or a dictionary, and %s is not", value.Repr(term))
		}
	}
	return names, nil
}

// underPaths returns each of the files in each of the paths.
func (c *call) underPaths(files any) (names []string) {
	paths := splitNames(c.args.Value("paths"), ",:;")
	if paths == nil {
		paths = []string{""}
	}
	for _, path := range paths {
		for _, name := range splitNames(files, ",;") {
			if !filepath.IsAbs(name) {
				name = filepath.Join(path, name)
			}
			names = append(names, name)
		}
	}
	return names
}

func splitNames(v any, separators string) (names []string) {
	for _, item := range value.AsList(v) {
		if text, ok := value.Text(item); ok {
			for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
				names = append(names, strings.TrimSpace(name))
			}
		} else if _, ok := value.Items(item); ok {
			names = append(names, splitNames(item, separators)...)
		}
	}
	return names
}
