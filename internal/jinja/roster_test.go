package jinja_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func TestReadingAListOfHostsTakesNoStepForEach(t *testing.T) {
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprint("h", i)
	}
	variables := jinja.Over(value.MapOf("web", value.Roster(names), "peers", "{{ web }}"), nil)
	for _, condition := range []string{
		"'h9999' in web", "'db' not in peers", "'h9999' is in web", "web.index('h9999') == 9999", "web | length == 10000",
		"web[-1] == web | last", "web | default([]) | first == web[0]",
	} {
		if holds, steps := jinja.Steps(condition, variables); !holds || steps > 200 {
			t.Errorf("%s is %v after %d steps", condition, holds, steps)
		}
	}
}

func TestRosterBehavesAsAnyListOfNamesAndNeverChanges(t *testing.T) {
	t.Parallel()
	env := jinja.Env{Taint: true}
	for _, names := range [][]string{{"b", "a", "c", "a"}, {"b", "{{ 1 }}", "a"}, {}} {
		shared := value.Roster(names)
		forms := []string{"'a' in hosts", "hosts.append('z')", "hosts.pop(0)", "hosts.reverse()", "hosts.sort()", "hosts.insert(0, 'z')", "1 in hosts"}
		for _, form := range jinja.Forms() {
			if !strings.Contains(form, "random") && !strings.Contains(form, "shuffle") && strings.HasPrefix(form, "SELF") {
				forms = append(forms, strings.NewReplacer("SELF", "hosts", "REST", "").Replace(form), strings.NewReplacer("SELF", "hosts", "REST", "2").Replace(form))
			}
		}
		for _, form := range forms {
			template := "{{ [" + form + ", 'z' in hosts, 'a' in hosts and hosts.index('a'), hosts] }}"
			got, err := env.Render(template, somewhere, jinja.Over(value.MapOf("hosts", shared), nil))
			want, wantErr := env.Render(template, somewhere, jinja.Over(value.MapOf("hosts", value.Names(names)), nil))
			if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
				t.Errorf("%s on %q gave %v, %v, and not %v, %v", form, names, value.Repr(got), err, value.Repr(want), wantErr)
			}
		}
		after, err := env.Render("{{ hosts }}", somewhere, jinja.Over(value.MapOf("hosts", shared), nil))
		if testbed.Must(t, err); !value.Equal(after, value.ListOf(names)) {
			t.Errorf("%q has become %s", names, value.Repr(after))
		}
	}
}
