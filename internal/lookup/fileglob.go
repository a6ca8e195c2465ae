package lookup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/pyregex"
)

func init() { plugins["fileglob"] = plugin{outside: true, run: eachTerm(fileglob)} }

// fileglob matches only the last part of a path. A bare pattern goes on to the next folder until one has a match.
func fileglob(c *call, term string) (paths []any, _ error) {
	dir, pattern := filepath.Split(term)
	dirs := c.Candidates("files", ".")
	if dir != "" {
		found, err := c.Find("files", dir)
		if dirs = []string{found}; err != nil {
			c.warn(c.failf("there is no folder %q", dir))
			dirs = nil
		}
	}
	matches := pyregex.Wildcard(pattern)
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // what cannot be read has no matches
		for _, entry := range entries {
			if !matches(entry.Name()) || entry.Name()[0] == '.' && !strings.HasPrefix(pattern, ".") {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
		if paths != nil {
			break
		}
	}
	return paths, nil
}
