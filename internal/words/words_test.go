package words

import (
	"flag"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"":                    nil,
		" a\tb \n":            {"a", "b"},
		`-o X="a b"c ''`:      {"-o", "X=a bc", ""},
		`'a\' "b\"\n" c\ d`:   {`a\`, `b"\n`, "c d"},
		`$HOME ~ * a#b #c`:    {"$HOME", "~", "*", "a#b", "#c"},
		`"it's" 'say "this"'`: {"it's", `say "this"`},
	} {
		if got, err := Split(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v", text, got, err)
		}
	}
	for _, text := range []string{`"open`, `'open`, `end\`} {
		if got, err := Split(text); err == nil {
			t.Errorf("Split(%q) = %q", text, got)
		}
	}
	if got, _ := SplitLine(`a "#b" c#d e`); !slices.Equal(got, []string{"a", "#b", "c"}) {
		t.Errorf("SplitLine gave %q", got)
	}
}

func TestShellAndSplitReadBackWhatJoinWrote(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	word := rapid.StringOf(rapid.RuneFrom([]rune("ab é=-'\"\\$`;&|<>(){}[]*?~#!\n\t%")))
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(word, 1, 5).Draw(t, "words")
		out, err := exec.Command("sh", "-c", `printf '%s\0' `+Join(all...)).Output()
		if err != nil || string(out) != strings.Join(all, "\x00")+"\x00" {
			t.Fatalf("sh read %q: %v", out, err)
		}
		if back, err := Split(Join(all...)); err != nil || !slices.Equal(back, all) {
			t.Fatalf("Split read %q: %v", back, err)
		}
	})
}
