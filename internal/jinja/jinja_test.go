package jinja_test

import (
	"errors"
	"flag"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

var somewhere = value.Pos{File: "site.yml", Line: 7}

func TestErrorHasItsFileLineAndExpression(t *testing.T) {
	variables := parseVars(t, "a: 1\nb:\n  c: x {{ missing.d }} y\nloop: '{{ again }}'\nagain: '{{ loop }}'")
	env := jinja.Env{File: func(string) (string, error) { return "one\n{{ a + 'x' }}", nil }}
	for template, want := range map[string]string{
		"{{ b.c }}":             "vars.yml:3: \"missing\" is undefined\n  in {{ missing.d }}",
		"{{ b.z }}":             "site.yml:7: the dict has no 'z'\n  in {{ b.z }}",
		"{{ a | uper }}":        "site.yml:7: pinhop has no filter \"uper\"\n  in {{ a | uper }}\nhint: did you mean \"upper\"?",
		"{{ loop }}":            "vars.yml:5: the variable \"loop\" is defined in terms of itself\n  in {{ loop }}",
		"{% include 'other' %}": "other:2: cannot work out int + str\n  in {{ a + 'x' }}",
	} {
		if _, err := env.Render(template, somewhere, variables); err == nil || err.Error() != want {
			t.Errorf("%s gave\n%v\nand not\n%s", template, err, want)
		}
	}
	_, err := env.Text("a\n{% if false %}\n{% elif missing %}\n{% endif %}", "page.j2", variables)
	if testbed.Fails(t, err, "page.j2:3:", "{% elif missing %}"); !jinja.IsUndefined(err) {
		t.Error("the error should be of an undefined variable")
	}
}

func TestResultIsNeverRenderedAgain(t *testing.T) {
	variables := parseVars(t, `{fact: !unsafe "{{ boom }}", halves: !unsafe ["{", "{ boom }}"], encoded: e3sgYm9vbSB9fQ==, boom: exploded}`)
	env := new(jinja.Env)
	for _, template := range []string{
		"{{ fact }}", "{{ fact | trim }}", "{{ fact[:] }}", "{{ halves | join }}", "{{ encoded | b64decode }}", "{{ '%s' % fact }}",
		"{{ [fact] | to_json | from_json | first }}", "{% set x %}{{ fact }}{% endset %}{{ x }}", "{{ halves[0] }}{{ halves[1] }}",
	} {
		result, err := env.Render(template, somewhere, variables)
		testbed.Must(t, err)
		variables.Put("stored", value.MapOf("in", &value.List{Items: []any{result}}))
		again, err := env.Render("{{ stored.in[0] }}", somewhere, variables)
		if err != nil || again != value.Unsafe("{{ boom }}") {
			t.Errorf("%s came back as %#v, %v", template, again, err)
		}
	}
}

func TestVaultIsOpenedOnlyWhenUsedAndNeverQuoted(t *testing.T) {
	variables, opened := parseVars(t, "{logins: {user: me, password: !vault sealed}}"), 0
	env := jinja.Env{Decrypt: func(value.Vaulted) (string, error) {
		opened++
		return "hush {{ a }}", nil
	}}
	for template, want := range map[string]any{"{{ logins.user }}": "me", "{{ logins.password is vault_encrypted }}": true} {
		if got, err := env.Render(template, somewhere, variables); got != want || opened > 0 {
			t.Errorf("%s gave %v, %v, and opened %d vaults", template, got, err, opened)
		}
	}
	if got, _ := env.Render("{{ logins.password }}", somewhere, variables); got != value.Unsafe("hush {{ a }}") {
		t.Errorf("got %#v", got)
	}
	for _, rest := range []string{"+ 1", "| from_json", "| abs", "| human_to_bytes", "| to_datetime", "| dict2items", "is version('1', strict=true)", "> 1"} {
		_, err := env.Render("{{ logins.password "+rest+" }}", somewhere, variables)
		if testbed.Fails(t, err); strings.Contains(err.Error(), "hush") {
			t.Errorf("the secret is in %v", err)
		}
	}
}

func TestTemplateCannotChangeItsVariablesOrAnotherRendering(t *testing.T) {
	variables := parseVars(t, "d: {l: [1]}")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			got, err := new(jinja.Env).Render("{% do d.l.append(2) %}{% do d.update(x=1) %}{{ d }}", somewhere, variables)
			if err != nil || value.Repr(got) != "{'l': [1, 2], 'x': 1}" {
				t.Errorf("got %s, %v", value.Repr(got), err)
			}
		})
	}
	all.Wait()
}

func TestLoopControlsAndOmit(t *testing.T) {
	const loop = "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}{{ i }}{% endfor %}"
	for template, want := range map[string]any{loop: "024", "{{ nothing | default(omit) }}": jinja.Omit} {
		if got, err := new(jinja.Env).Render(template, somewhere, nil); got != want {
			t.Errorf("%s gave %v, %v", template, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	env := jinja.Env{File: func(name string) (string, error) { return "{% " + name + " '" + name + "' %}", nil }}
	for template, says := range map[string]string{
		"{{ " + strings.Repeat("(", 1e4) + strings.Repeat(")", 1e4) + " }}":      "nested more than 100 deep",
		strings.Repeat("{% if 1 %}", 1e4):                                        "nested more than 100 deep",
		"{{ 1" + strings.Repeat(" + 1", 1e4) + " }}":                             "more than 2000 operators",
		"{{ " + strings.Repeat("not ", 1e4) + "1 }}":                             "more than 2000 operators",
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}":                        "nested more than 100 deep",
		"{% include 'include' %}":                                                "nested more than 100 deep",
		"{% extends 'extends' %}":                                                "extend one another",
		"{% set l = [] %}{% do l.append(l) %}{{ l }}":                            "holds itself",
		"{{ 'x' * 10 ** 12 }}":                                                   "more than 64 MiB",
		"{{ '%999999999s' % 1 }}":                                                "more than 64 MiB",
		"{{ range(10 ** 12) }}":                                                  "more than 2097152 items",
		"{{ 9 ** (9 ** 9) }}":                                                    "bits",
		"{{ range(99) | permutations }}":                                         "too much work",
		"{{ ['x' * 10 ** 7] * 10 ** 6 }}":                                        "too much work",
		"{% set s = 'x' * 10 ** 6 %}{% for i in range(99) %}{{ s }}{% endfor %}": "more than 64 MiB",
		"{% set l = range(10 ** 6) %}{% for i in l %}{% for j in l[:] %}{% break %}{% endfor %}{% endfor %}": "too much work",
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			_, err := env.Render(template, somewhere, nil)
			testbed.Fails(t, err, says)
		})
	}
}

// renders checks that a template gives a value, or an error with its place, and does not panic.
func renders(template string, variables vars) error {
	_, err := new(jinja.Env).Render(template, somewhere, variables)
	if err != nil && !strings.HasPrefix(err.Error(), "site.yml:7: ") && !strings.HasPrefix(err.Error(), "vars.yml:") {
		return errors.New("the error has no place: " + err.Error())
	}
	return nil
}

func TestAnyBuiltinTakesAnyArguments(t *testing.T) {
	testbed.Must(t, flag.Set("rapid.seed", "1"))
	variables := parseVars(t, read(t, "vars.yml"))
	operand := rapid.SampledFrom(strings.Fields(`s e n nul l nums nested d deep day users partly nowhere omit true 0 -1 1.5 (1,2) [] {} [[]] range
		'a' '%s' '{}' '/' '10.0.0.1/8' '\1' '[0]' 2**70 9223372036854775807 -9223372036854775807 1e999 ('nan'|float) namespace()`))
	forms := jinja.Forms()
	rapid.Check(t, func(t *rapid.T) {
		for _, form := range forms {
			operands := rapid.SliceOfN(operand, 1, 4).Draw(t, "operands")
			template := "{{ " + strings.NewReplacer("SELF", "("+operands[0]+")", "REST", strings.Join(operands[1:], ", ")).Replace(form) + " }}"
			if err := renders(template, variables); err != nil {
				t.Fatalf("%s: %v", template, err)
			}
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for _, s := range expressions(f) {
		f.Add(s.template)
	}
	variables := parseVars(f, read(f, "vars.yml"))
	f.Fuzz(func(t *testing.T, template string) { testbed.Must(t, renders(template, variables)) })
}
