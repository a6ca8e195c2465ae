package lookup

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/pinhop/pinhop/internal/argspec"
)

// unvault is file without the stripping, since both open a vault.
func init() {
	plugins["unvault"] = plugin{outside: true, run: eachTerm(file)}
	plugins["file"] = plugin{outside: true, run: eachTerm(file), options: []argspec.Option{
		{Name: "lstrip", Type: argspec.Bool}, {Name: "rstrip", Type: argspec.Bool, Default: true},
	}}
}

func file(c *call, name string) ([]any, error) {
	text, err := c.contents(name)
	if c.args.Flag("lstrip") {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if c.args.Flag("rstrip") {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return []any{text}, err
}

func (c *call) contents(name string) (string, error) {
	path, err := c.Find("files", name)
	if err != nil {
		return "", err
	}
	return c.Read(path)
}

var encodingName = strings.NewReplacer("-", "", "_", "", " ", "", "windows", "cp", "ibm code page", "cp")

// decoded returns the file that the options file and encoding describe.
func (c *call) decoded() (string, error) {
	known := map[string]encoding.Encoding{
		"utf8": encoding.Nop, "ascii": encoding.Nop, "usascii": encoding.Nop, "utf8sig": utf.UTF8BOM, "utf16": utf.UTF16(utf.LittleEndian, utf.UseBOM),
		"utf16le": utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), "utf16be": utf.UTF16(utf.BigEndian, utf.IgnoreBOM),
		"latin1": charmap.ISO8859_1, "latin2": charmap.ISO8859_2, "latin9": charmap.ISO8859_15,
	}
	wanted := encodingName.Replace(strings.ToLower(c.args.Text("encoding")))
	found := known[wanted]
	for i := 0; found == nil && i < len(charmap.All); i++ {
		if table, ok := charmap.All[i].(*charmap.Charmap); ok && encodingName.Replace(strings.ToLower(table.String())) == wanted {
			found = table
		}
	}
	if found == nil {
		return "", c.lacks(c.failf("pinhop does not know the encoding %q", c.args.Text("encoding")).WithHint("save the file as UTF-8"))
	}
	text, err := c.contents(c.args.Text("file"))
	if err != nil {
		return "", err
	}
	if text, err = found.NewDecoder().String(text); err != nil || !utf8.ValidString(text) {
		return "", c.failf("%s is not in the encoding %s", c.args.Text("file"), c.args.Text("encoding"))
	}
	return text, nil
}
