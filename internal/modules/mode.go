package modules

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

const (
	allModes = 0o7777
	setUID   = 0o4000
	setGID   = 0o2000
	sticky   = 0o1000
)

func showMode(mode int64) string { return fmt.Sprintf("0%03o", mode) }

var (
	modeClause = lazyregexp.New(`^([ugoa]*)((?:[-+=][rwxXstugo]*)*)$`)
	modeAction = lazyregexp.New(`[-+=][^-+=]*`)
	// classBits are those that each class of users governs.
	classBits = map[rune]int64{'u': setUID | 0o700, 'g': setGID | 0o070, 'o': sticky | 0o007, 'a': allModes}
)

// applyMode returns the mode that a node gets from the option mode: a number, octal text, or clauses as
// for chmod. If one of these is wrong, it returns that instead.
func applyMode(option any, n *node, umask int64) (mode int64, wrong string) {
	if number, ok := option.(int64); ok {
		return number & allModes, ""
	}
	text := value.Str(option)
	if number, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "0o"), 8, 12); err == nil {
		return int64(number), ""
	}
	mode = n.mode
	for clause := range strings.SplitSeq(text, ",") {
		parts := modeClause().FindStringSubmatch(clause)
		if parts == nil {
			return 0, clause
		}
		var governed, masked int64
		for _, class := range parts[1] {
			governed |= classBits[class]
		}
		if governed == 0 {
			governed, masked = allModes, umask
		}
		for _, action := range modeAction().FindAllString(parts[2], -1) {
			switch bits := modeBits(action[1:], mode, n.kind == kindFolder) & governed &^ masked; action[0] {
			case '+':
				mode |= bits
			case '-':
				mode &^= bits
			default:
				mode = mode&^governed | bits
			}
		}
	}
	return mode, ""
}

// modeBits returns what letters such as rwX stand for, in all classes, given the mode so far.
func modeBits(letters string, mode int64, folder bool) (bits int64) {
	meanings := map[rune]int64{
		'r': 0o444, 'w': 0o222, 'x': 0o111, 's': setUID | setGID, 't': sticky,
		'u': mode >> 6 & 7 * 0o111, 'g': mode >> 3 & 7 * 0o111, 'o': mode & 7 * 0o111,
	}
	if folder || mode&0o111 != 0 {
		meanings['X'] = 0o111
	}
	for _, letter := range letters {
		bits |= meanings[letter]
	}
	return bits
}
