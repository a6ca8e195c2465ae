package peer

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// CommandLine is what can be told from ssh's arguments alone, at no cost.
type CommandLine struct {
	Host    string // the destination without its user
	Control string // the command of -O
	// Settings are its -o, and those flags that stand for an option of the connection.
	Settings []string

	letters string   // of its flags
	options []string // the names of those that -o sets to something other than "no", in lower case
}

// IsSSH reports whether p is OpenSSH's client. P may be nil.
func (p *Process) IsSSH() bool {
	return p != nil && len(p.Args) > 0 && filepath.Base(p.Program) == "ssh"
}

// CommandLine reads the arguments as ssh does: flags, the destination, and flags again. It is empty
// unless p IsSSH.
func (p *Process) CommandLine() (line CommandLine) {
	if !p.IsSSH() {
		return line
	}
	const withValue = "bceilmopBDEFIJLOPQRSwW"
	flagsEnded, found := false, false
	for args := p.Args[1:]; len(args) > 0; {
		word := args[0]
		args = args[1:]
		switch {
		case word == "--" && !flagsEnded:
			flagsEnded = true
		case flagsEnded || len(word) < 2 || word[0] != '-':
			if found {
				return line
			}
			line.Host, found = hostIn(word), true
		default:
			i := strings.IndexAny(word, withValue)
			for _, family := range []string{"4", "6"} {
				if at := strings.Index(word, family); at > 0 && (i < 0 || at < i) {
					line.Settings = append(line.Settings, "-"+family)
				}
			}
			if i < 0 {
				line.letters += word[1:]
				continue
			}
			value := word[i+1:]
			if line.letters += word[1 : i+1]; value == "" && len(args) > 0 {
				value, args = args[0], args[1:]
			}
			if strings.ContainsAny(word[i:i+1], "obBcm") {
				line.Settings = append(line.Settings, "-"+word[i:i+1], value)
			}
			switch word[i] {
			case 'O':
				line.Control = value
			case 'o':
				option := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(" \t=\"", r) })
				if len(option) > 1 && !slices.Contains([]string{"no", "false", "none"}, option[1]) || slices.Equal(option, []string{"sessiontype", "none"}) {
					line.options = append(line.options, option[0])
				}
			}
		}
	}
	return line
}

func hostIn(destination string) string {
	if uri, err := url.Parse(destination); err == nil && uri.Scheme == "ssh" {
		return uri.Hostname()
	}
	return destination[strings.LastIndex(destination, "@")+1:]
}

// Mentions reports whether the line has one of some flags, or sets one of some options.
func (line CommandLine) Mentions(letters string, options ...string) bool {
	return strings.ContainsAny(line.letters, letters) ||
		slices.ContainsFunc(options, func(name string) bool { return slices.Contains(line.options, strings.ToLower(name)) })
}
