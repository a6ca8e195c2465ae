package inventory_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func members(t *testing.T, view *inventory.View, group string) any {
	e, _, err := view.Magic("", "groups").(jinja.Vars).Get(group)
	testbed.Must(t, err)
	return e.Value
}

func TestJoiningAGroupListsAgainOnlyTheGroupsThatItChanges(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("hosts", "a\nb\nc\nd\n[web]\nw\n[db]\n[site:children]\ndb")
	view, err := load(b, "hosts")
	testbed.Must(t, err)
	web := members(t, view, "web")
	for _, c := range []struct{ host, site, ungrouped, all string }{
		{"c", "['c']", "['a', 'b', 'd']", "['a', 'b', 'd', 'w', 'c']"},
		{"a", "['c', 'a']", "['b', 'd']", "['b', 'd', 'w', 'c', 'a']"},
		{"w", "['c', 'a', 'w']", "['b', 'd']", "['b', 'd', 'w', 'c', 'a']"},
	} {
		_, err := view.Join(c.host, "db", nil)
		testbed.Must(t, err)
		for group, want := range map[string]string{"db": c.site, "site": c.site, "ungrouped": c.ungrouped, "all": c.all} {
			if got := value.Repr(members(t, view, group)); got != want {
				t.Errorf("after %s, %s is %s, not %s", c.host, group, got, want)
			}
		}
	}
	if members(t, view, "web") != web {
		t.Error("web was listed again")
	}
}
