package modules

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// pythonCharsets are those that Python understands otherwise than IANA does, by their names without punctuation.
var pythonCharsets = map[string]encoding.Encoding{
	"utf8": encoding.Nop, "u8": encoding.Nop, "utf8sig": unicode.UTF8BOM,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf32":   utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	"utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	"utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

var (
	punctuation = lazyregexp.New(`[-_ ]`)
	// ianaSpelling turns Python's names, without punctuation, into IANA's.
	ianaSpelling = strings.NewReplacer("ascii", "us-ascii", "usascii", "us-ascii", "iso8859", "iso-8859-", "cp125", "windows-125",
		"latin9", "iso-8859-15", "cp932", "shift_jis", "sjis", "shift_jis", "cp949", "euc-kr", "macroman", "macintosh", "gb2312", "gbk")
)

// charset returns the encoding that an option names. UTF-8 lets any bytes through.
func (c *Call) charset(option string) (encoding.Encoding, error) {
	name := strings.ToLower(c.Args.Text(option))
	bare := punctuation().ReplaceAllString(name, "")
	if found := pythonCharsets[bare]; found != nil {
		return found, nil
	}
	for _, spelt := range []string{name, strings.ReplaceAll(name, "_", "-"), ianaSpelling.Replace(bare)} {
		if found, _ := ianaindex.IANA.Encoding(spelt); found != nil { // the next may be known
			return found, nil
		}
	}
	return nil, fault.New("%s: pinhop does not know the encoding %q", option, c.Args.Text(option))
}

// encode returns text in the encoding that an option names.
func (c *Call) encode(option, text string) (string, error) {
	charset, err := c.charset(option)
	if err != nil {
		return "", err
	} else if text, err = charset.NewEncoder().String(text); err != nil {
		return "", failf("%s: '%s' codec can't encode a character of the text", option, c.Args.Text(option))
	}
	return text, nil
}

// decode is the reverse of encode. It fails rather than lose a byte that the encoding does not have.
func (c *Call) decode(option, data string) (string, error) {
	charset, err := c.charset(option)
	if err != nil {
		return "", err
	}
	text, err := charset.NewDecoder().String(data)
	if err == nil && strings.Contains(text, "\uFFFD") {
		if again, _ := charset.NewEncoder().String(text); again != data { // which it is after an error too
			err = encoding.ErrInvalidUTF8
		}
	}
	if err != nil {
		return "", failf("%s: '%s' codec can't decode the file", option, c.Args.Text(option))
	}
	return text, nil
}
