package modules

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/words"
)

// Paths on the host are not cleaned: with links about, only the host knows where ".." leads.

var slashes = lazyregexp.New(`//+`)

// spelling returns a path as a survey gives it to programs, and as they print it.
func spelling(path string) string {
	if path != "" && path[0] != '/' {
		path = "./" + path
	}
	if strings.Contains(path, "//") {
		return slashes().ReplaceAllString(path, "/")
	}
	return path
}

// operandLists quotes paths, in lists short enough for any system's command line.
func operandLists(paths []string) (lists []string) {
	for chunk := range slices.Chunk(paths, 200) {
		spelt := make([]string, len(chunk))
		for i, path := range chunk {
			spelt[i] = spelling(path)
		}
		lists = append(lists, words.Join(spelt...))
	}
	return lists
}

// within returns the path of a name in a folder. An absolute name stands for itself.
func within(folder, name string) string {
	if folder == "" || strings.HasPrefix(name, "/") {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// baseOf returns what follows the last slash.
func baseOf(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// folderOf returns the folder that holds a path.
func folderOf(path string) string {
	trimmed := strings.TrimRight(path, "/")
	if folder := strings.TrimRight(strings.TrimSuffix(trimmed, baseOf(trimmed)), "/"); folder != "" {
		return folder
	} else if strings.HasPrefix(path, "/") {
		return "/"
	}
	return "."
}

// lineage returns a path and the folders above it, from the top down.
func lineage(path string) []string {
	paths := []string{path}
	for path != "/" && path != "." {
		path = folderOf(path)
		paths = append(paths, path)
	}
	slices.Reverse(paths)
	return paths
}

// operand quotes a path so that no program takes it for an option, and cd does not search for it.
func operand(path string) string {
	if path != "" && path[0] != '/' {
		path = "./" + path
	}
	return words.Join(path)
}
