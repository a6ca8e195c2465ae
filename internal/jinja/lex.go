package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

type tokenKind int

const (
	tokenData tokenKind = iota
	tokenPrint
	tokenStatement
	tokenClose
	tokenName
	tokenLiteral
	tokenOperator
	tokenEnd
)

type token struct {
	kind    tokenKind
	text    string
	literal any
	tag     *tag
}

type lexer struct {
	syntax
	place
	inline bool
	source string
	offset int
	tokens []token

	line, counted int    // the line at the offset counted
	next          [3]int // where each kind of tag next opens, once that is known
}

func lex(source string, inline bool, base syntax, origin value.Pos) ([]token, syntax) {
	l := lexer{inline: inline, line: 1, next: [3]int{-1, -1, -1}}
	l.origin = origin
	if l.syntax, l.source = base.withHeader(source, origin); len(l.source) < len(source) {
		l.line++
	}
	if l.source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(l.source); !l.keep {
		l.source = strings.TrimSuffix(l.source, "\n")
	}
	for l.offset < len(l.source) {
		l.dataAndTag()
	}
	return append(l.tokens, token{kind: tokenEnd, tag: l.tag}), l.syntax
}

func (l *lexer) rest() string { return l.source[l.offset:] }

func (l *lexer) take(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.offset += len(prefix)
	}
	return found
}

func (l *lexer) skipSpace() {
	l.offset = len(l.source) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace))
}

// nextTag returns the kind of the nearest tag and its offset, which is the end if there is none.
func (l *lexer) nextTag() (kind, at int) {
	for k, opening := range l.open {
		if l.next[k] < l.offset {
			if i := strings.Index(l.rest(), opening); i >= 0 {
				l.next[k] = l.offset + i
			} else {
				l.next[k] = len(l.source)
			}
		}
		if l.next[k] < l.next[kind] || l.next[k] == l.next[kind] && len(opening) > len(l.open[kind]) {
			kind = k
		}
	}
	return kind, l.next[kind]
}

// data takes the text up to a tag, and the tag's opening.
func (l *lexer) data(kind, at int) {
	text := l.source[l.offset:at]
	if l.offset = at; l.take(l.open[kind]) {
		bare := strings.TrimRight(text, " \t")
		start := at - len(text) + len(bare)
		switch {
		case l.take("-"):
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		case l.take("+"):
		case l.lstrip && kind != printTag && (start == 0 || l.source[start-1] == '\n'):
			text = bare
		}
	}
	if text != "" {
		l.tokens = append(l.tokens, token{kind: tokenData, text: strings.ReplaceAll(text, "\n", l.newline)})
	}
}

// closing takes the end of a tag, if it comes next, with the white space that it strips.
func (l *lexer) closing(kind int) bool {
	switch {
	case l.take("-" + l.close[kind]):
		l.skipSpace()
	case kind != printTag && l.take("+"+l.close[kind]):
	case !l.take(l.close[kind]):
		return false
	case kind != printTag && l.trim:
		l.take("\n")
	}
	return true
}

func (l *lexer) dataAndTag() {
	kind, at := l.nextTag()
	if l.data(kind, at); at == len(l.source) {
		return
	}
	l.line, l.counted = l.line+strings.Count(l.source[l.counted:at], "\n"), at
	shown, _, _ := strings.Cut(l.source[at:min(at+200, len(l.source))], "\n")
	l.tag = &tag{l.line, shown}
	switch {
	case kind == commentTag:
		end := strings.Index(l.rest(), l.close[kind])
		if end < 0 {
			panic(l.failure("a comment is not closed"))
		}
		if l.offset += end; end > 0 && strings.ContainsRune("-+", rune(l.source[l.offset-1])) {
			l.offset--
		}
		l.closing(kind)
	case kind == statementTag && l.raw():
	default:
		l.tokens = append(l.tokens, token{kind: tokenPrint + tokenKind(kind), tag: l.tag})
		l.inside(kind)
		l.tag.text = strings.TrimSpace(l.source[at:l.offset])
	}
}

// raw takes a raw block, if that is what has just opened.
func (l *lexer) raw() bool {
	before, closing := l.offset, l.close[statementTag]
	if l.skipSpace(); l.take("raw") {
		if l.skipSpace(); l.take(closing) || l.closing(statementTag) {
			end := regexp.MustCompile(regexp.QuoteMeta(l.open[statementTag]) + `[-+]?\s*endraw\s*([-+]?` + regexp.QuoteMeta(closing) + ")")
			found := end.FindStringSubmatchIndex(l.rest())
			if found == nil {
				panic(l.failure("raw has no endraw"))
			}
			start := l.offset
			l.data(statementTag, start+found[0])
			l.offset = start + found[2]
			return l.closing(statementTag)
		}
	}
	l.offset = before
	return false
}

var (
	floatToken    = lazyregexp.New(`^(?i)\d+(_\d+)*((\.\d+(_\d+)*)?e[-+]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	integerToken  = lazyregexp.New(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	nameToken     = lazyregexp.New(`^[\pL_][\pL\pN_]*`)
	operatorToken = lazyregexp.New(`^(\*\*|//|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
)

// inside takes the tokens of a tag, and its end.
func (l *lexer) inside(kind int) {
	for brackets := 0; ; {
		if l.skipSpace(); brackets <= 0 && l.closing(kind) {
			l.tokens = append(l.tokens, token{kind: tokenClose, tag: l.tag})
			return
		}
		t := l.token(kind)
		if l.offset, t.tag = l.offset+len(t.text), l.tag; t.kind == tokenOperator && strings.ContainsAny(t.text, "([{") {
			brackets++
		} else if t.kind == tokenOperator && strings.ContainsAny(t.text, ")]}") {
			brackets--
		}
		l.tokens = append(l.tokens, t)
	}
}

func (l *lexer) token(kind int) token {
	rest := l.rest()
	switch {
	case rest == "":
		panic(l.failure("the tag is not closed with %s", l.close[kind]))
	case rest[0] == '"' || rest[0] == '\'':
		body, _, closed := value.CutQuoted(rest)
		if !closed { // 2.14 lets a backslash stand before the closing mark
			if body, _, closed = strings.Cut(rest[1:], rest[:1]); !closed || !l.inline {
				panic(l.failure("a quotation mark is not closed"))
			}
		}
		t := token{kind: tokenLiteral, text: rest[:len(body)+2], literal: body}
		if !l.inline || kind != printTag {
			t.literal = value.Unescape(body)
		}
		return t
	case rest[0] >= '0' && rest[0] <= '9':
		if text := floatToken().FindString(rest); text != "" && l.source[l.offset-1] != '.' {
			f, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // one that is too large is infinite
			return token{kind: tokenLiteral, text: text, literal: f}
		}
		text := integerToken().FindString(rest)
		if n, ok := value.ParseInt(text, 0); ok {
			return token{kind: tokenLiteral, text: text, literal: n}
		}
	}
	if text := nameToken().FindString(rest); text != "" {
		return token{kind: tokenName, text: text}
	} else if text := operatorToken().FindString(rest); text != "" {
		return token{kind: tokenOperator, text: text}
	}
	panic(l.failure("unexpected %.1q", rest))
}
