package lookup

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["csvfile"] = plugin{outside: true, run: eachTerm(csvfile), options: []argspec.Option{
		{Name: "file", Default: "ansible.csv"}, {Name: "encoding", Default: "utf-8"}, {Name: "delimiter", Default: "TAB"},
		{Name: "keycol", Type: argspec.Int}, {Name: "col", Type: argspec.Int, Default: int64(1)}, {Name: "default", Type: argspec.Raw},
	}}
}

func csvfile(c *call, term string) ([]any, error) {
	key, err := c.setFrom(term)
	if err != nil {
		return nil, err
	} else if key == "" {
		return nil, c.failf("the term has no key to search for")
	}
	delimiter := []rune(strings.NewReplacer("TAB", "\t", `\t`, "\t").Replace(c.args.Text("delimiter")))
	if len(delimiter) != 1 {
		return nil, c.failf("the delimiter must be one character, or TAB")
	}
	text, err := c.decoded()
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter[0], -1, true
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return value.AsList(c.args.Value("default")), nil
		} else if err != nil {
			return nil, c.failf("%s: %v", c.args.Text("file"), err)
		}
		if found, err := c.column(reader, row, "keycol"); err != nil {
			return nil, err
		} else if found == key {
			found, err = c.column(reader, row, "col")
			return []any{found}, err
		}
	}
}

// column returns the field that an option numbers, from the end if the number is negative.
func (c *call) column(reader *csv.Reader, row []string, option string) (string, error) {
	i := c.args.Int(option)
	if i < -len(row) || i >= len(row) {
		line, _ := reader.FieldPos(0)
		return "", c.failf("%s:%d has no column %d", c.args.Text("file"), line, i).
			WithHint("%s counts from 0, and the delimiter is %q", option, reader.Comma)
	}
	return row[(i+len(row))%len(row)], nil
}
