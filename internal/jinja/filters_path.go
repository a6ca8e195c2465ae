package jinja

import (
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

var (
	extension    = lazyregexp.New(`(?s)^((?:.*/)?\.*[^./][^/]*?)(\.[^./]*)$`)
	windowsDrive = lazyregexp.New(`^(.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)?`)
	envReference = lazyregexp.New(`\$(\w+)|\$\{([^}]*)\}`)
)

func onPath(do func(a *args, path string) any) func(*args) any {
	return func(a *args) any { return do(a, a.text(0)) }
}

func init() {
	filters.add("", builtins{
		"basename|dirname(path)": onPath(func(a *args, name string) any { return cutPath(a.name, "", name, "/") }),
		"win_basename|win_dirname(path)": onPath(func(a *args, name string) any {
			drive := windowsDrive().FindString(name)
			return cutPath(a.name, drive, name[len(drive):], `\/`)
		}),
		"win_splitdrive(path)": onPath(func(_ *args, name string) any {
			drive := windowsDrive().FindString(name)
			return value.Tuple{drive, name[len(drive):]}
		}),
		"splitext(path)": onPath(func(_ *args, name string) any {
			if m := extension().FindStringSubmatch(name); m != nil {
				return value.Tuple{m[1], m[2]}
			}
			return value.Tuple{name, ""}
		}),
		"normpath(path)": onPath(func(_ *args, name string) any {
			if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") {
				return "/" + path.Clean(name)
			}
			return path.Clean(name)
		}),
		"path_join(paths)":  joinPaths,
		"commonpath(paths)": commonPath,
		"realpath(path)":    onPath(func(a *args, name string) any { return realPath(a.absolute(name)) }),
		"relpath(path, start='.')": onPath(func(a *args, name string) any {
			relative, err := filepath.Rel(a.absolute(a.text(1)), a.absolute(name))
			a.check(err)
			return relative
		}),
		"fileglob(pattern)": onPath(func(a *args, pattern string) any {
			found, _ := filepath.Glob(a.absolute(pattern)) // a pattern that is not one matches nothing
			found = slices.DeleteFunc(found, func(name string) bool {
				return !hasKind(os.Stat, name, 0) || path.Base(name)[0] == '.' && path.Base(pattern)[0] != '.'
			})
			return mapped(found, func(name string) any {
				if path.IsAbs(pattern) {
					return name
				}
				return strings.TrimPrefix(name, a.env.Dir+"/")
			})
		}),
		"expanduser(path)": onPath(expandUser),
		"expandvars(path)": onPath(func(a *args, name string) any {
			return a.substitute(envReference(), name, func(m []string) string {
				if text, set := a.getenv(m[1] + m[2]); set {
					return text
				}
				return m[0]
			})
		}),
	})

	kind := func(stat func(string) (fs.FileInfo, error), kinds ...fs.FileMode) func(*args) any {
		return onPath(func(a *args, name string) any { return name != "" && hasKind(stat, a.absolute(name), kinds...) })
	}
	tests.add("", builtins{
		"abs|is_abs(path)":       onPath(func(_ *args, name string) any { return path.IsAbs(name) }),
		"file|is_file(path)":     kind(os.Stat, 0),
		"directory|is_dir(path)": kind(os.Stat, fs.ModeDir),
		"link|is_link(path)":     kind(os.Lstat, fs.ModeSymlink),
		"exists(path)":           kind(os.Stat),
		"link_exists(path)":      kind(os.Lstat),
		"same_file|is_same_file(path, other)": func(a *args) any {
			one, oneErr := os.Stat(a.absolute(a.text(0)))
			other, otherErr := os.Stat(a.absolute(a.text(1)))
			a.require(oneErr == nil && otherErr == nil, "one of the files is not there")
			return os.SameFile(one, other)
		},
		"mount|is_mount(path)": onPath(func(a *args, name string) any {
			var own, above syscall.Stat_t
			return syscall.Lstat(a.absolute(name), &own) == nil && syscall.Lstat(a.absolute(name)+"/..", &above) == nil &&
				(own.Dev != above.Dev || own.Ino == above.Ino)
		}),
	})
}

func (a *args) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join("/", a.env.Dir, name)
}

func (a *args) getenv(name string) (string, bool) {
	a.require(a.env.Getenv != nil, "the environment cannot be read here")
	return a.env.Getenv(name)
}

func hasKind(stat func(string) (fs.FileInfo, error), name string, kinds ...fs.FileMode) bool {
	info, err := stat(name)
	return err == nil && (kinds == nil || slices.Contains(kinds, info.Mode().Type()))
}

// cutPath returns the half of a path that a filter's name asks for.
func cutPath(filter, drive, name, separators string) string {
	i := strings.LastIndexAny(name, separators) + 1
	if strings.HasSuffix(filter, "basename") {
		return name[i:]
	} else if folder := strings.TrimRight(name[:i], separators); folder != "" {
		return drive + folder
	}
	return drive + name[:i]
}

func joinPaths(a *args) any {
	if typeName(a.v[0]) == "str" {
		return a.v[0]
	}
	joined := ""
	for _, item := range a.list(0) {
		if part := a.str(item); path.IsAbs(part) {
			joined = part
		} else if a.roomFor(len(joined), 1); joined == "" || strings.HasSuffix(joined, "/") {
			joined += part
		} else {
			joined += "/" + part
		}
	}
	return joined
}

func commonPath(a *args) any {
	a.require(isSequence(a.v[0]) && len(a.list(0)) > 0, "expected a list of paths")
	common := path.Clean(a.str(a.list(0)[0]))
	for _, item := range a.list(0) {
		other := path.Clean(a.str(item))
		a.require(path.IsAbs(other) == path.IsAbs(common), "absolute and relative paths cannot be mixed")
		for common != "/" && common != "." && !strings.HasPrefix(other+"/", common+"/") {
			common = path.Dir(common)
		}
	}
	if common == "." {
		return ""
	}
	return common
}

// realPath follows the links in as much of an absolute path as exists.
func realPath(name string) string {
	const longest = 4096
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	} else if name = path.Clean(name); name == "/" || len(name) > longest {
		return name
	}
	return path.Join(realPath(path.Dir(name)), path.Base(name))
}

func expandUser(a *args, name string) any {
	first, _, _ := strings.Cut(name, "/")
	if first == "~" {
		if home, set := a.getenv("HOME"); set {
			return strings.TrimSuffix(home, "/") + name[1:]
		}
	} else if owner, found := strings.CutPrefix(first, "~"); found {
		if account, err := user.Lookup(owner); err == nil {
			return account.HomeDir + name[len(first):]
		}
	}
	return name
}

func (a *args) startOfFile() string {
	file, err := os.Open(a.absolute(a.text(0)))
	a.require(err == nil, "the file cannot be read")
	defer file.Close()
	start := make([]byte, 64)
	n, _ := file.Read(start) // an empty file has no start
	return string(start[:n])
}
