package value

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// show writes a value so that its type can be seen.
func show(v any) string {
	var items []string
	switch v := v.(type) {
	case *List:
		for _, item := range v.Items {
			items = append(items, show(item))
		}
		return "[" + strings.Join(items, " ") + "]"
	case *Map:
		for _, e := range v.Entries() {
			items = append(items, e.Name()+":"+show(e.Value))
		}
		return "{" + strings.Join(items, " ") + "}"
	case string:
		return fmt.Sprintf("%q", v)
	case Unsafe, Vaulted:
		return fmt.Sprintf("%T(%s)", v, v)
	case nil:
		return "None"
	}
	text, _ := Text(v)
	return text
}

func TestYAMLIsVersion11(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "None",
		"[yes, No, on, OFF, y, 'yes', ~]":         `[True False True False "y" "yes" None]`,
		"[0644, 0o644, 089, 0x1F, 1_000, -3]":     `[420 "0o644" "089" 31 1000 -3]`,
		"- 22:22\n- 1.5\n- 1e3\n- 1.0e+3":         `[1342 1.5 "1e3" 1000.0]`,
		"[10.0.0.1, !!str 5, !unsafe '{{ a']":     `["10.0.0.1" "5" value.Unsafe({{ a)]`,
		"{b: 1, a: 2, b: 3}":                      "{b:3 a:2}",
		"- &x {a: 1, b: 1}\n- {b: 2, <<: *x}":     "[{a:1 b:1} {a:1 b:2}]",
		"%YAML 1.2\n---\n- [a?b, \"\\/\", '\\/']": `[["a?b" "/" "\\/"]]`,
		"[!unsafe [a, 1], 99999999999999999999, 1:30.5, 2024-02-29, 2024-02-30]": `[[value.Unsafe(a) 1] 99999999999999999999 90.5 2024-02-29 "2024-02-30"]`,
		`{"json": [null, true]}`: "{json:[None True]}",
	} {
		if got, err := ParseYAML(text, "f", nil); err != nil || show(got) != want {
			t.Errorf("%q gave %s, %v; want %s", text, show(got), err, want)
		}
	}
}

func TestBadYAMLHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: c: d":                 "f:2: this is not valid YAML",
		"a:\n\tb: 1":                    "f:2: this is not valid YAML: the line is indented with a tab",
		"a:\u00a01\nb: 2":               "f:1: this is not valid YAML: the line has a no-break space",
		"a: 1\n---\nb: 2":               "f:2: a second YAML document",
		"a: 1\nb: {{ c }}":              "f:2: a key must be plain text",
		"a: &x\n  - *x":                 "f:2: the alias *x is inside its own anchor",
		"a: 1\nb: !secret c":            "f:2: unknown YAML tag",
		"a: 1\n<<: 2":                   "f:2: << needs a map",
		strings.Repeat("- ", 300) + "x": "f:1: values are nested more than 200 deep",
	} {
		if _, err := ParseYAML(text, "f", nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q gave %v; want %s", text, err, want)
		}
	}
}

func TestAliasesCannotStandForTooMuch(t *testing.T) {
	for line, says := range map[string]string{"l%d: &l%[1]d [*l%d, *l%[2]d]\n": "stand for more than", "l%d: &l%[1]d [*l%d]\n": "nested more than"} {
		text := "l0: &l0 [x]\n"
		for i := 1; i < 300; i++ {
			text += fmt.Sprintf(line, i, i-1)
		}
		if _, err := ParseYAML(text, "f", nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v; want %s", err, says)
		}
	}
}

func TestRepeatedKeyWarnsAndTheLastWins(t *testing.T) {
	var warned error
	got, _ := ParseYAML("a: 1\nb: 2\na: 3", "f", func(err error) { warned = err })
	if show(got) != "{a:3 b:2}" || fmt.Sprint(warned) != `f:3: the key "a" replaces the one on line 1` {
		t.Errorf("got %s and %v", show(got), warned)
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab1. é😀:-#,'\"\\\n\t[{?!&*|>%@\x01")))
	kinds := []*rapid.Generator[any]{
		text.AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.SampledFrom([]any{nil, true, "no", "~", "1:30", "2024-01-01"}),
	}
	if depth > 0 {
		inner := anyValue(depth - 1)
		kinds = append(kinds, rapid.Map(rapid.SliceOfN(inner, 0, 4), func(items []any) any { return &List{Items: items} }), rapid.Custom(func(t *rapid.T) any {
			m := new(Map)
			for _, key := range rapid.SliceOfN(text, 0, 4).Draw(t, "keys") {
				m.Put(key, inner.Draw(t, "value"))
			}
			return m
		}))
	}
	return rapid.OneOf(kinds...)
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		v := ListOf(rapid.SliceOfN(anyValue(3), 20, 20).Draw(t, "values"))
		layout := YAML{Flow: Flow(rapid.IntRange(0, 2).Draw(t, "flow")), Width: rapid.IntRange(5, 80).Draw(t, "width"), KeepOrder: true, Start: true}
		for _, text := range [][]byte{layout.Append(nil, v), JSON{ASCII: true}.Append(nil, v), JSON{Lines: true}.Append(nil, v)} {
			if back, err := ParseYAML(string(text), "f", nil); err != nil || show(back) != show(v) {
				t.Fatalf("%s\nreads as %s, %v", text, show(back), err)
			}
		}
	})
}

func TestPythonLiterals(t *testing.T) {
	for text, want := range map[string]string{
		"22": "22", "022": `"022"`, "0o22": "18", "1.50": "1.5", "1_.0": `"1_.0"`, "10.0.0.1": `"10.0.0.1"`, "-5": "-5",
		"True": "True", "true": `"true"`, "Trueish": `"Trueish"`, "None": "None", "": `""`,
		`'a' "b\n"`: `"ab\n"`, `'open`: `"'open"`, "5 # note": "5",
		"[1, 'a',]": `[1 "a"]`, "1,2": "[1 2]", "(1)": "1", "{'k': [None]}": "{k:[None]}", "{{ x }}": `"{{ x }}"`, "[a]": `"[a]"`,
	} {
		if got := show(ParseLiteral(text)); got != want {
			t.Errorf("%q gave %s, not %s", text, got, want)
		}
	}
}

func TestAnyTextIsReadOrRefusedWithItsFile(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := strings.Split("a|1|0x|.|-|: |- |,|[|]|{|}|(|)|'|\"|\\|&a |*a|<<|!|!!int |#|\n|  |? |---", "|")
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOf(rapid.SampledFrom(pieces)), 50, 50).Draw(t, "texts") {
			text := strings.Join(parts, "")
			show(ParseLiteral(text))
			if _, err := ParseYAML(text, "f", nil); err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("%q gave %v", text, err)
			}
		}
	})
}

func TestAHostsAnswerHasALimitedNumberOfValues(t *testing.T) {
	for _, fromHost := range []bool{false, true} {
		r := jsonReader{rest: "[1, 2, 3]", fromHost: fromHost, values: MaxItems - 2}
		if r.value(0); strings.Contains(fmt.Sprint(r.err), "more than 4000000 values") != fromHost {
			t.Errorf("from a host: %v, and the refusal is %v", fromHost, r.err)
		}
	}
}
