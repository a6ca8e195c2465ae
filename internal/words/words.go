// Package words splits and quotes shell words, and counts nouns. It imports nothing else from pinhop.
package words

import (
	"errors"
	"strconv"
	"strings"
)

// Split cuts text into words as Python's shlex does, which is how Ansible reads ssh arguments.
// Nothing is expanded.
func Split(text string) ([]string, error) { return split(text, blanks, false) }

// SplitAt is Split with other characters between the words.
func SplitAt(text, separators string) ([]string, error) { return split(text, separators, false) }

// SplitLine is Split, with an unquoted # starting a comment.
func SplitLine(text string) ([]string, error) { return split(text, blanks, true) }

const blanks = " \t\r\n"

func split(text, separators string, comments bool) ([]string, error) {
	var (
		all     []string
		word    []byte
		started bool
		quote   byte
	)
	end := func() {
		if started {
			all = append(all, string(word))
		}
		word, started = word[:0], false
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(text) {
				return nil, errors.New("a backslash ends the text")
			}
			if quote == '"' && text[i] != '"' && text[i] != '\\' {
				word = append(word, c)
			}
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, started = c, true
		case c == '#' && comments:
			i = len(text)
		case strings.IndexByte(separators, c) >= 0:
			end()
		default:
			word, started = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quotation mark is not closed")
	}
	end()
	return all, nil
}

// Plain reports whether a shell reads word as itself, without quotes.
func Plain(word string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	return word != "" && strings.Trim(word, plain) == ""
}

// Join returns the command line that a POSIX shell reads as exactly these words.
func Join(all ...string) string {
	quoted := make([]string, len(all))
	for i, word := range all {
		if Plain(word) {
			quoted[i] = word
		} else {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Cut returns the first word of text, and the rest as it is written.
func Cut(text string) (first, rest string, err error) {
	for end := 1; end < len(text); end++ {
		if strings.IndexByte(blanks, text[end]) < 0 {
			continue
		}
		if all, err := Split(text[:end]); err == nil && len(all) == 1 {
			return all[0], text[end:], nil
		}
	}
	all, err := Split(text)
	return strings.Join(all, ""), "", err
}

// Count returns a number and a noun, in the plural unless the number is one.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
