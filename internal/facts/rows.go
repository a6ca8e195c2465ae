package facts

import (
	"slices"
	"strconv"
	"strings"
)

// row is the words of a line.
type row []string

func rows(text string) (all []row) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 {
			all = append(all, fields)
		}
	}
	return all
}

// at returns a word, or "" if there is none at that place.
func (w row) at(i int) string {
	if i < 0 || i >= len(w) {
		return ""
	}
	return w[i]
}

// after returns the word that follows another, or "".
func (w row) after(word string) string {
	if i := slices.Index(w, word); i >= 0 {
		return w.at(i + 1)
	}
	return ""
}

// number returns zero for what is not one.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

// pairs reads lines of KEY, a separator and a value, which may be in quotes.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, v, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return found
}

func upTo(text, separator string) string {
	before, _, _ := strings.Cut(text, separator)
	return before
}
