package lookup

import (
	"maps"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

type plugin struct {
	options []argspec.Option
	// outside says that the text in its items was not among its terms, and so must never be rendered.
	outside bool
	// general says that its home is community.general.
	general bool
	// acts says that it runs a program, makes a request or writes, which must not happen twice.
	acts bool
	run  func(*call) ([]any, error)
}

var plugins = map[string]plugin{}

// builtInNames returns the short names of all lookups.
func builtInNames() []string {
	names := append(slices.Collect(maps.Keys(plugins)), "vars")
	slices.Sort(names)
	return names
}

// Locate says whether a lookup is built in or a plugin, or else why it is neither.
func (c Controller) Locate(name string) (builtIn bool, err error) {
	name = value.ShortName(name)
	short, general := strings.CutPrefix(name, "community.general.")
	if p, found := plugins[short]; name == "vars" || found && (!general || p.general) && (c.Python == nil || !c.Python.Replaces("lookup", name)) {
		return true, nil
	}
	if err = fault.New("pinhop has no lookup %q", name).WithHint("a playbook can use one in Python, but an inventory cannot, except under `pinhop wrap`"); c.Python != nil {
		err = c.Python.Find("lookup", name)
	}
	if err == nil {
		return false, nil
	}
	return false, fault.Of(err).DidYouMean(name, slices.DeleteFunc(builtInNames(), func(other string) bool { return fault.Slips(name, other) > 1+len(name)/5 }))
}

// call is one use of a lookup.
type call struct {
	Controller
	name  string
	spec  argspec.Spec
	terms []any
	vars  jinja.Vars

	given *value.Map     // the options so far
	args  argspec.Values // the same, converted and with defaults
	// gap is set by lacks. It is shared by the copies of a call.
	gap *gap
}

func (c Controller) run(name string, terms []any, options *value.Map, vars jinja.Vars) ([]any, error) {
	if vars == nil {
		vars = jinja.Over(nil, nil)
	}
	if err := c.premature(name, terms); err != nil {
		return nil, err
	}
	if builtIn, err := c.Locate(name); err != nil {
		return nil, jinja.Reworded(err, func() string { return "The lookup plugin '" + name + "' was not found." })
	} else if !builtIn {
		return c.bridged(name, terms, options, vars)
	}
	short := strings.TrimPrefix(name, "community.general.")
	p := plugins[short]
	use := &call{Controller: c, name: short, spec: argspec.Spec{Options: p.options}, terms: terms, vars: vars, gap: new(gap)}
	var items []any
	err := use.set(options)
	acted := err == nil && p.acts
	if err == nil {
		items, err = p.run(use)
	}
	if err != nil {
		return use.secondOpinion(name, options, err, acted)
	} else if p.outside {
		items, _ = value.Items(value.MarkUnsafe(value.Tuple(items)))
	}
	return items, nil
}

// set lays options over those that were given so far. One that is null counts as not given, and so
// does omit, but for a default, which is there to be returned.
func (c *call) set(options *value.Map) error {
	names := c.spec.Names()
	c.given = c.given.Clone()
	for _, e := range options.Entries() {
		if !slices.Contains(names, e.Name()) {
			unknown := fault.New("the lookup %s has no option %q", c.name, e.Name())
			c.gap.unknownOption = true
			return c.lacks(unknown.Suggest(e.Name(), append(names, "errors", "wantlist")))
		} else if e.Value != nil && (e.Value != jinja.Omit || e.Key == "default") {
			c.given.Set(e)
		}
	}
	var problems []string
	if c.args, problems = c.spec.Check(c.given); problems != nil {
		return c.lacks(c.failf("%s", problems[0]))
	}
	return nil
}

func (c *call) failf(format string, args ...any) *fault.Error {
	return fault.New(format, args...).At("the lookup " + c.name)
}

func (c *call) warn(err error) {
	if c.Warn != nil {
		c.Warn(err)
	}
}

// variable returns the rendered value of the last of these variables that is set.
func (c *call) variable(names ...string) (v any, name string, _ error) {
	for _, name := range slices.Backward(names) {
		if e, found, err := c.vars.Get(name); err != nil {
			return nil, "", err
		} else if found {
			v, err = c.Env().Render(e.Value, e.Pos, c.vars)
			return v, name, err
		}
	}
	return nil, "", nil
}

// compute evaluates one of Jinja's expressions over names and values, which take turns and stay data.
func (c *call) compute(expression string, pairs ...any) (any, error) {
	v, err := new(jinja.Env).Eval(expression, value.Pos{File: "the lookup " + c.name}, jinja.Over(value.MarkUnsafe(value.MapOf(pairs...)).(*value.Map), nil))
	if err != nil {
		return nil, fault.New("%s", fault.FirstLine(err))
	}
	return value.Convert(v, func(leaf any) any {
		if text, ok := leaf.(value.Unsafe); ok {
			return string(text)
		}
		return leaf
	}), nil
}

func anyOf[T any](items []T) []any { return value.ListOf(items).Items }
