package lookup

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestPasswords(t *testing.T) {
	check(t, project(t, map[string]string{"empty": "", "a b": "x salt=y salt=WEzc6lDF\n"}), nil, map[string]string{
		`q('password', '/dev/null seed=abc')`:                                                       `['6TTuIhBjbajOIpXYV3o6']`,
		`q('password', '/dev/null seed=1 chars=ascii_lowercase,,,x length=30')`:                     `['ooaucmxli,a,pgyppgupvdbbreoxiz']`,
		`q('password', '/dev/null seed=1 chars=printable length=12')`:                               "['ZZ5`eTMB040&']",
		`q('password', '/dev/null', seed='abc', chars=['digits', 'é'], length=8)`:                   `['87552403']`,
		`q('password', '/dev/null seed=1', '/dev/null', '/dev/null') | unique | length`:             `3`,
		`q('password', 'empty', 'a b')`:                                                             `['', 'x salt=y']`,
		`q('password', 'a b encrypt=md5_crypt') == ['x salt=y' | password_hash('md5', 'WEzc6lDF')]`: `True`,
		`q('password', '/dev/null', chars=[''])`:                                                    `! must not be empty`,
		`q('password', 'empty/under')`:                                                              `! not a directory`,
	})
}

// A lock belongs to an open file, so goroutines contend for it as processes do.
func TestAllWhoAskAtOnceGetOnePassword(t *testing.T) {
	c := project(t, nil)
	for term, line := range map[string]string{"new/a": `^\S{20}\n$`, "new/b encrypt=md5_crypt": `^\S{20} salt=\S{8}\n$`} {
		got := make([]any, 40)
		var all sync.WaitGroup
		for i := range got {
			all.Go(func() {
				items, err := c.run("password", []any{term}, nil, nil)
				if err != nil {
					t.Error(err)
					return
				}
				got[i] = items[0]
			})
		}
		if all.Wait(); len(slices.Compact(got)) != 1 {
			t.Errorf("%s gave %q", term, got)
		}
		path := filepath.Join(c.PlaybookDir(), term[:5])
		data, err := os.ReadFile(path)
		testbed.Must(t, err)
		if info, _ := os.Stat(path); info.Mode() != 0o600 || !regexp.MustCompile(line).Match(data) {
			t.Errorf("%s left %q with mode %v", term, data, info.Mode())
		}
	}
	if left, _ := os.ReadDir(c.PlaybookDir() + "/new"); len(left) != 2 {
		t.Errorf("the folder has %v", left)
	}
}
