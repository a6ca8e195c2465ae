package playbook

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// commandOptions are the only keys that are taken out of a command line.
var commandOptions = strings.Fields("chdir creates executable removes stdin stdin_add_newline strip_empty_ends warn")

// piece is a word, and the white space after it.
type piece struct{ word, space string }

// Pairs reads KEY=VALUE text before it is rendered, so that no value can turn into further arguments. What is
// not of that form goes under modules.FreeForm, as does, in a command line, all but a few keys.
func Pairs(text string, at value.Pos, commandLine bool) (*value.Map, error) {
	pieces, closed := cut(text)
	if !closed {
		return nil, fault.At(at, "the arguments have a quotation mark or a {{ that is not closed").
			WithHint("for a command with a lone quotation mark, write it under cmd:")
	}
	args := new(value.Map)
	var rest []piece
	for _, p := range pieces {
		key, written, isPair := strings.Cut(p.word, "=")
		if isPair && key != "" && !strings.HasSuffix(key, `\`) && !isExpression(key) && (!commandLine || slices.Contains(commandOptions, key)) {
			args.Set(value.Entry{Key: key, Value: unquoted(value.Unescape(strings.TrimSpace(written))), Pos: at})
			if n := len(rest); n > 0 && !strings.Contains(rest[n-1].space, "\n") && (p.space == "" || strings.Contains(p.space, "\n")) {
				rest[n-1].space = p.space
			}
			continue
		}
		if isPair && strings.HasSuffix(key, `\`) && !strings.Contains(strings.ReplaceAll(p.word, `\=`, ""), "=") {
			p.word = strings.ReplaceAll(p.word, `\=`, "=")
		}
		rest = append(rest, p)
	}
	var free strings.Builder
	for _, p := range rest {
		free.WriteString(p.word + p.space)
	}
	if strings.TrimSpace(free.String()) != "" {
		args.Set(value.Entry{Key: modules.FreeForm, Value: free.String(), Pos: at})
	}
	return args, nil
}

// isExpression reports whether the text before an equals sign ends inside a template's tag.
func isExpression(key string) bool {
	return strings.Count(key, "{{")+strings.Count(key, "{%") > strings.Count(key, "}}")+strings.Count(key, "%}")
}

// cut splits text at the spaces and line ends that are outside quotes and tags. A backslash that is a word
// of its own at the end of a line joins the next line to it.
func cut(text string) (pieces []piece, closed bool) {
	var quote byte
	depths, start := map[byte]int{}, 0 // by a tag's second character
	inside := func() bool { return quote != 0 || depths['{']+depths['%']+depths['#'] > 0 }
	for i := 0; i <= len(text); i++ {
		if i == len(text) || (text[i] == ' ' || text[i] == '\n') && !inside() {
			end := len(text) - len(strings.TrimLeft(text[i:], " \n"))
			if p := (piece{text[start:i], text[i:end]}); p.word == `\` && strings.HasPrefix(p.space, "\n") {
				pieces = append(pieces, piece{"", strings.TrimPrefix(p.space[1:], " ")})
			} else {
				pieces = append(pieces, p)
			}
			if start, i = end, end-1; end == len(text) {
				break
			}
			continue
		}
		switch c, pair := text[i], text[i:min(i+2, len(text))]; {
		case (c == '"' || c == '\'') && (i == 0 || text[i-1] != '\\'):
			switch quote {
			case 0:
				quote = c
			case c:
				quote = 0
			}
		case pair == "{{" || pair == "{%" || pair == "{#" && strings.Contains(text[i:], "#}"):
			depths[pair[1]]++
			i++
		case pair == "}}" && depths['{'] > 0:
			depths['{']--
			i++
		case (pair == "%}" || pair == "#}") && depths[c] > 0:
			depths[c]--
			i++
		}
	}
	return pieces, !inside()
}

func unquoted(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') && text[n-2] != '\\' {
		return text[1 : n-1]
	}
	return text
}
