package lookup

import (
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// eachTerm makes a lookup of a function that takes one term, as text.
func eachTerm(one func(c *call, term string) ([]any, error)) func(*call) ([]any, error) {
	return func(c *call) (all []any, _ error) {
		for _, term := range c.terms {
			text, ok := value.Text(term)
			if !ok {
				return nil, c.failf("each term must be text").WithHint("give the items of a list as terms with *, as in query('%s', *names)", c.name)
			}
			items, err := one(c, text)
			if err != nil {
				return nil, err
			}
			all = append(all, items...)
		}
		return all, nil
	}
}

var (
	termWord   = lazyregexp.New(`(?s)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S)+`)
	termOption = lazyregexp.New(`(?s)^(\w+)=(.*)`)
)

// setFrom sets the options that a term has as KEY=VALUE, and returns its other words.
func (c *call) setFrom(term string) (rest string, _ error) {
	var words []string
	options := new(value.Map)
	for _, word := range termWord().FindAllString(term, -1) {
		pair := termOption().FindStringSubmatch(word)
		if pair == nil {
			words = append(words, strings.ReplaceAll(word, `\=`, "="))
			continue
		}
		text := pair[2]
		if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
			text = text[1 : n-1]
		}
		options.Put(pair[1], value.Unescape(text))
	}
	return strings.Join(words, " "), c.set(options)
}
