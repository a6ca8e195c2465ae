package modules

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The kinds of node, as Unix numbers them in a mode.
const (
	kindMask    = 0o170000
	kindSocket  = 0o140000
	kindLink    = 0o120000
	kindRegular = 0o100000
	kindBlock   = 0o060000
	kindFolder  = 0o040000
	kindChar    = 0o020000
	kindFIFO    = 0o010000
)

// node is what a survey found at a path on the host. Its kind is zero if that is nothing.
type node struct {
	path                            string
	kind, mode                      int64
	uid, gid                        int64
	owner, group                    string // empty for a number that has no name
	size, links, inode, device      int64
	blocks, blockSize, major, minor int64
	atime, mtime, ctime             time.Time
	context                         string // SELinux's
	flags                           string // the letters of lsattr
	sums                            map[string]string
	readlink, realpath              string
	target                          *node // of a link that leads somewhere
	// planned marks what a change is about to make, of which the owner and the mode are only expected.
	planned bool
}

// statFormat ends in two slashes, which no name that a survey prints can hold.
const statFormat = "%U:%G\n%f %u %g %s %h %i %d %b %o %t %T\n%X %x\n%Y %y\n%Z %z\n$_context\n%n//"

// parseNodes reads what stat prints in statFormat.
func parseNodes(printed string) (nodes []*node, err error) {
	for record := range strings.SplitSeq(printed, "//\n") {
		lines := strings.SplitN(record, "\n", 7)
		if len(lines) < 7 {
			break
		}
		n := &node{context: strings.Trim(lines[5], "?"), path: lines[6]}
		if _, err := fmt.Sscanf(lines[1], "%x %d %d %d %d %v %v %d %d %x %x", &n.mode, &n.uid, &n.gid, &n.size, &n.links,
			wrapping{&n.inode}, wrapping{&n.device}, &n.blocks, &n.blockSize, &n.major, &n.minor); err != nil {
			return nil, failf("cannot read what stat printed on the host: %q", lines[1])
		}
		n.kind, n.mode = n.mode&kindMask, n.mode&allModes
		owner, group, _ := strings.Cut(lines[0], ":")
		n.owner, n.group = knownName(owner), knownName(group)
		n.atime, n.mtime, n.ctime = parseStatTime(lines[2]), parseStatTime(lines[3]), parseStatTime(lines[4])
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func knownName(printed string) string {
	if printed == "UNKNOWN" {
		return ""
	}
	return printed
}

// wrapping scans an unsigned number, which on some file systems takes all 64 bits.
type wrapping struct{ to *int64 }

func (w wrapping) Scan(state fmt.ScanState, _ rune) error {
	var n uint64
	_, err := fmt.Fscan(state, &n)
	*w.to = int64(n)
	return err
}

// parseStatTime takes the seconds from a number, and their fraction from the date that follows it.
func parseStatTime(text string) time.Time {
	whole, _, _ := strings.Cut(text, " ")
	_, fraction, _ := strings.Cut(text, ".")
	fraction, _, _ = strings.Cut(fraction, " ")
	seconds, _ := strconv.ParseInt(whole, 10, 64) // a part that is missing is zero
	nanoseconds, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(seconds, nanoseconds)
}

// pythonTime returns a time as the float that Python makes of it.
func pythonTime(t time.Time) float64 {
	return float64(t.Unix()) + float64(1e-9*float64(t.Nanosecond()))
}

func (n *node) exists() bool { return n.kind != 0 }

// followed returns what a link leads to in the end, and any other node as it is.
func (n *node) followed() *node {
	if n.kind != kindLink {
		return n
	}
	var target node
	if n.target != nil {
		target = *n.target
	}
	target.path, target.sums, target.flags = n.realpath, n.sums, n.flags
	return &target
}

func (n *node) followedIf(follow bool) *node {
	if follow {
		return n.followed()
	}
	return n
}

func (n *node) leadsToFolder() bool { return n.followed().kind == kindFolder }

func (n *node) sameFile(other *node) bool {
	return n.exists() && other.exists() && n.inode == other.inode && n.device == other.device
}

// state names the kind as the module file does.
func (n *node) state() string {
	switch {
	case !n.exists():
		return "absent"
	case n.kind == kindLink:
		return "link"
	case n.kind == kindFolder:
		return "directory"
	case n.links > 1:
		return "hard"
	}
	return "file"
}

// describe adds what Ansible tells of the path in a result, if it leads anywhere.
func (c *Call) describe(n *node) {
	if !n.followed().exists() {
		return
	}
	c.set("uid", n.uid, "gid", n.gid, "owner", cmp.Or(n.owner, fmt.Sprint(n.uid)), "group", cmp.Or(n.group, fmt.Sprint(n.gid)),
		"mode", showMode(n.mode), "state", n.state(), "size", n.size)
	if n.context != "" {
		c.set("secontext", n.context)
	}
}

// refuse returns a failure that is about a node.
func (c *Call) refuse(n *node, format string, args ...any) error {
	c.set("path", n.path)
	c.describe(n)
	return failf(format, args...)
}
