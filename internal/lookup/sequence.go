package lookup

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["sequence"] = plugin{
		options: []argspec.Option{{Name: "start", Default: "1"}, {Name: "end"}, {Name: "count"}, {Name: "stride", Default: "1"}, {Name: "format", Default: "%d"}},
		run: func(c *call) ([]any, error) {
			if len(c.terms) == 0 {
				c.terms = []any{""}
			}
			return eachTerm(func(c *call, term string) ([]any, error) { return sequence(*c, term) })(c)
		},
	}
}

var shortSequence = lazyregexp.New(`(?i)^(?:(0?x?[0-9a-f]+)-)?(0?x?[0-9a-f]+)(?:/(0?x?[0-9a-f]+))?(?::(.+))?$`)

// sequence has a call of its own, since one term's options do not reach the next.
func sequence(c call, term string) ([]any, error) {
	if parts := shortSequence().FindStringSubmatch(term); parts != nil {
		options := new(value.Map)
		for i, name := range []string{"start", "end", "stride", "format"} {
			if parts[i+1] != "" {
				options.Put(name, parts[i+1])
			}
		}
		if err := c.set(options); err != nil {
			return nil, err
		}
	} else if rest, err := c.setFrom(term); err != nil {
		return nil, err
	} else if rest != "" {
		return nil, c.failf("cannot read %q", rest).WithHint("write [START-]END[/STRIDE][:FORMAT], or KEY=VALUE")
	}
	numbers, err := c.numbers()
	if err != nil {
		return nil, err
	}
	format := c.args.Text("format")
	if strings.Count(format, "%") != 1 {
		return nil, c.failf("bad formatting string: %s", format).WithHint("it must have one %%, as in web%%02d")
	}
	for i, n := range numbers {
		if format == "%d" {
			numbers[i] = value.Str(n)
		} else if numbers[i], err = c.compute("format % n", "format", format, "n", n); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func (c *call) numbers() (numbers []any, _ error) {
	var start, end, count, stride int64
	for name, n := range map[string]*int64{"start": &start, "end": &end, "count": &count, "stride": &stride} {
		if !c.args.Has(name) {
			continue
		}
		v, ok := argspec.Int.Convert(c.args.Text(name))
		if !ok {
			v, _ = value.ParseInt(c.args.Text(name), 0)
		}
		if *n, ok = v.(int64); !ok || *n > 1<<60 || *n < -1<<60 {
			return nil, c.failf("cannot read %s=%s as an integer", name, c.args.Text(name))
		}
	}
	tooMany := c.failf("that makes more than %d items", maxItems)
	switch {
	case c.args.Has("count") == c.args.Has("end"):
		return nil, c.failf("it takes either count or end")
	case stride == 0 || c.args.Has("count") && count == 0:
		return nil, nil
	case max(count, -count) > 1<<60/max(stride, -stride):
		return nil, tooMany
	case c.args.Has("count"): // downwards this goes too far, and playbooks have been written to fit
		end = start + count*stride - 1
	}
	switch {
	case stride > 0 && end < start:
		return nil, c.failf("to count backwards make stride negative")
	case stride < 0 && end > start:
		return nil, c.failf("to count forward don't make stride negative")
	case (end-start)/stride >= maxItems:
		return nil, tooMany
	}
	for i := range (end-start)/stride + 1 {
		numbers = append(numbers, start+i*stride)
	}
	return numbers, nil
}
