package facts

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// FuzzFacts replaces one part or file of a sample. No fact may then be a template or a vault, and all must fit the cache.
func FuzzFacts(f *testing.F) {
	host := sample{"fact": "/etc/a.fact", "fact-text": `{"a": {"__ansible_vault": "sealed"}, "b": "{{ 1 }}"}`, "uname": "Linux web 6.1 #1 x86_64"}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		maps.Copy(host, samples[name].host)
	}
	host["/etc/os-release"] = "ID=debian\nVERSION_ID=12\n"
	keys := slices.Sorted(maps.Keys(host))
	for i, key := range keys {
		f.Add(uint8(i), host[key])
	}
	f.Add(uint8(slices.Index(keys, "fact-text")), "[a]\nb=%(c)s\nc=1")
	f.Add(uint8(slices.Index(keys, "fact-text")), `{"a": {"__ansible_vault": "sealed"}, "b": "{{ 1 }}"}`)
	f.Fuzz(func(t *testing.T, n uint8, text string) {
		changed := maps.Clone(host)
		changed[keys[int(n)%len(keys)]] = text
		changed["fact-text"] += "\nMARK fact-status\n0" // which must come after the text
		parsed, _ := changed.facts(families...)
		named, err := Request{}.named(parsed)
		testbed.Must(t, err)
		value.Convert(named, func(leaf any) any {
			if _, sealed := leaf.(value.Vaulted); sealed || value.IsTemplate(leaf) {
				t.Errorf("a fact is %#v", leaf)
			}
			return leaf
		})
		if _, err := value.ParseReply(string(value.JSON{}.Append(nil, named))); err != nil && !strings.Contains(err.Error(), "deep") {
			t.Error(err)
		}
	})
}

func TestLocalFactsCannotExpandWithoutBound(t *testing.T) {
	text := "[DEFAULT]\na=" + strings.Repeat("x", 1000) + "\n[one]\n[two]\n[three]\n"
	for room, fits := range map[int]bool{10_000: true, 3000: false} {
		if fact := localFact(text, &room); (fact != nil) != fits {
			t.Errorf("got %.40v", fact)
		}
	}
}
