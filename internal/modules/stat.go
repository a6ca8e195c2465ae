package modules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "stat", Async: true, run: stat, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "path", Aliases: []string{"dest", "name"}, Type: argspec.Path, Required: true},
		{Name: "follow", Type: argspec.Bool},
		{Name: "get_checksum", Type: argspec.Bool, Default: true},
		{Name: "get_md5", Type: argspec.Bool},
		{Name: "get_mime", Aliases: []string{"mime", "mime_type", "mime-type"}, Type: argspec.Bool, Default: true},
		{Name: "get_attributes", Aliases: []string{"attr", "attributes"}, Type: argspec.Bool, Default: true},
		{Name: "get_selinux_context", Type: argspec.Bool},
		checksumAlgorithm,
	}}})
}

// checksumAlgorithm is an option of find too.
var checksumAlgorithm = argspec.Option{
	Name: "checksum_algorithm", Aliases: []string{"checksum", "checksum_algo"}, Default: "sha1",
	Choices: []any{"md5", "sha1", "sha224", "sha256", "sha384", "sha512"},
}

var flagNames = map[rune]string{
	'A': "noatime", 'a': "append", 'c': "compressed", 'C': "nocow", 'd': "nodump", 'D': "dirsync", 'e': "extents", 'E': "encrypted",
	'h': "blocksize", 'i': "immutable", 'I': "indexed", 'j': "journalled", 'N': "inline", 's': "zero", 'S': "synchronous",
	't': "notail", 'T': "blockroot", 'u': "undelete", 'X': "compressedraw", 'Z': "compresseddirty",
}

func stat(c *Call) error {
	path, algorithm := c.Args.Text("path"), c.Args.Text("checksum_algorithm")
	v, err := c.survey(c.statSurvey(path, algorithm))
	if err != nil {
		return err
	}
	n := v.at(path).followedIf(c.Args.Flag("follow"))
	if !n.exists() {
		if v.reason != "" && v.reason != "No such file or directory" {
			return failf("%s", v.reason)
		}
		c.set("stat", value.MapOf("exists", false))
		return nil
	}

	about := statFields(path, n)
	may := func(right string) bool { return strings.Contains(v.notes["access"], right) }
	about.Update(value.MapOf("readable", may("r"), "writeable", may("w"), "executable", may("x")))
	if c.Args.Flag("get_checksum") && n.sums[algorithm] != "" {
		about.Put("checksum", n.sums[algorithm])
	}
	if c.Args.Flag("get_md5") && n.sums["md5"] != "" {
		about.Put("md5", n.sums["md5"])
	}
	if c.Args.Flag("get_mime") {
		kind, charset, found := strings.Cut(strings.TrimSpace(v.notes["mime"]), "; charset=")
		if !found {
			kind, charset = "unknown", "unknown"
		}
		about.Update(value.MapOf("mimetype", kind, "charset", charset))
	}
	if c.Args.Flag("get_attributes") {
		about.Update(flagFields(v.notes["lsattr"]))
	}
	if c.Args.Flag("get_selinux_context") {
		if about.Put("selinux_context", value.ListOf([]any{nil, nil, nil})); n.context != "" {
			about.Put("selinux_context", value.ListOf(strings.SplitN(n.context, ":", len(contextOptions))))
		}
	}
	c.set("stat", about)
	return nil
}

// statSurvey runs nothing but stat for a path that is missing.
func (c *Call) statSurvey(path, algorithm string) *survey {
	s, quoted := new(survey), operand(path)
	s.look(path)
	s.addf("[ -e %s ] || [ -L %[1]s ] && {", quoted)
	s.note("access", fmt.Sprintf("for _right in r w x; do [ ! -$_right %s ] || echo $_right; done", quoted))
	if c.Args.Flag("get_mime") {
		s.note("mime", "file -b --mime-type --mime-encoding "+quoted)
	}
	if c.Args.Flag("get_attributes") {
		s.note("lsattr", fmt.Sprintf("[ -L %s ] || lsattr -vd %[1]s", quoted))
	}
	if !c.Args.Flag("follow") {
		s.addf("[ ! -L %s ] || exit", quoted)
	}
	if c.Args.Flag("get_checksum") {
		s.sum(algorithm, path)
	}
	if c.Args.Flag("get_md5") {
		s.sum("md5", path)
	}
	s.addf("} 2>/dev/null")
	return s
}

func statFields(path string, n *node) *value.Map {
	about := value.MapOf("exists", true, "path", path, "mode", fmt.Sprintf("%04o", n.mode),
		"isdir", n.kind == kindFolder, "ischr", n.kind == kindChar, "isblk", n.kind == kindBlock, "isreg", n.kind == kindRegular,
		"isfifo", n.kind == kindFIFO, "islnk", n.kind == kindLink, "issock", n.kind == kindSocket,
		"uid", n.uid, "gid", n.gid, "size", n.size, "inode", n.inode, "dev", n.device, "nlink", n.links,
		"atime", pythonTime(n.atime), "mtime", pythonTime(n.mtime), "ctime", pythonTime(n.ctime),
		"isuid", n.mode&setUID != 0, "isgid", n.mode&setGID != 0, "blocks", n.blocks, "block_size", n.blockSize,
		"device_type", n.major&0xfff<<8|n.major&^0xfff<<32|n.minor&0xff|n.minor&^0xff<<12)
	for i, key := range strings.Fields("rusr wusr xusr rgrp wgrp xgrp roth woth xoth") {
		about.Put(key, n.mode&(0o400>>i) != 0)
	}
	if n.kind == kindLink {
		about.Update(value.MapOf("lnk_source", cmp.Or(n.realpath, path), "lnk_target", n.readlink))
	}
	if n.owner != "" {
		about.Put("pw_name", n.owner)
	}
	if n.group != "" {
		about.Put("gr_name", n.group)
	}
	return about
}

// flagFields reads what lsattr -v prints, which is nothing on a file system without flags.
func flagFields(printed string) *value.Map {
	var version any
	letters, names := "", new(value.List)
	if fields := strings.Fields(printed); len(fields) > 2 {
		version, letters = fields[0], strings.ReplaceAll(fields[1], "-", "")
	}
	for _, letter := range letters {
		if name, known := flagNames[letter]; known {
			names.Items = append(names.Items, name)
		}
	}
	return value.MapOf("version", version, "attributes", names, "attr_flags", letters)
}
