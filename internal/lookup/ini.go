package lookup

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ini"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["ini"] = plugin{outside: true, run: eachTerm(iniKey), options: []argspec.Option{
		{Name: "file", Default: "ansible.ini"}, {Name: "encoding", Default: "utf-8"}, {Name: "section", Default: "global"},
		{Name: "type", Default: "ini", Choices: []any{"ini", "properties"}}, {Name: "default", Type: argspec.Raw, Default: ""},
		{Name: "re", Type: argspec.Bool}, {Name: "case_sensitive", Type: argspec.Bool}, {Name: "interpolation", Type: argspec.Bool, Default: true},
		{Name: "allow_no_value", Aliases: []string{"allow_none"}, Type: argspec.Bool},
	}}
}

func iniKey(c *call, term string) (items []any, _ error) {
	key, err := c.setFromPhrases(term)
	if err != nil {
		return nil, err
	}
	text, err := c.decoded()
	if err != nil {
		return nil, err
	}
	dialect, section := ini.Dialect{KeepCase: c.args.Flag("case_sensitive"), BareKeys: c.args.Flag("allow_no_value")}, c.args.Text("section")
	if c.args.Text("type") == "properties" {
		dialect.FirstSection, section = "java_properties", "java_properties"
	}
	sections, err := dialect.Parse(text, c.args.Text("file"))
	if err != nil {
		return nil, err
	}
	keys := ini.Section(sections, section)
	if keys == nil {
		return nil, c.failf("%s has no section %q", c.args.Text("file"), section)
	}

	var found []value.Entry
	if c.args.Flag("re") {
		for _, e := range keys.Entries() {
			if matches, err := c.search(`\A(?:`+key+`)`, e.Name()); err != nil {
				return nil, err
			} else if matches {
				found = append(found, e)
			}
		}
	} else if e, ok := keys.Get(dialect.Key(key)); ok {
		found = append(found, e)
	} else {
		return value.AsList(c.args.Value("default")), nil
	}
	for _, e := range found {
		if e.Value != nil && c.args.Flag("interpolation") {
			if e.Value, err = dialect.Interpolate(keys, e); err != nil {
				return nil, fault.Of(err).WithHint("with interpolation=false, %% is a character like any other")
			}
		}
		if e.Value != nil || c.args.Flag("re") {
			items = append(items, e.Value)
		}
	}
	return items, nil
}

// setFromPhrases is setFrom for a term that has no quoting, where a value goes on until the next option.
func (c *call) setFromPhrases(term string) (key string, _ error) {
	words := strings.Fields(term)
	if len(words) < 2 || !strings.Contains(term, "=") {
		return term, nil
	}
	options, current := new(value.Map), ""
	for _, word := range words {
		switch pair := termOption().FindStringSubmatch(word); {
		case pair != nil && (current != "default" || slices.Contains(c.spec.Names(), pair[1])):
			current = pair[1]
			options.Put(current, pair[2])
		case current == "":
			key = strings.TrimSpace(key + " " + word)
		default:
			options.Put(current, value.Str(options.Value(current))+" "+word)
		}
	}
	if key == "" {
		return "", c.failf("the term has no key to search for").WithHint("put the key before the options")
	}
	return key, c.set(options)
}
