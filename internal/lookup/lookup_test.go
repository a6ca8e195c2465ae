package lookup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// project returns a controller for a task of the role r, in a folder with these files.
func project(t *testing.T, files map[string]string, env ...string) Controller {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		testbed.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		testbed.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	cfg, err := config.Load(config.Caller{Dir: dir, Env: append(env, "HOME="+dir+"/home", "PATH=/usr/bin:/bin")})
	testbed.Must(t, err)
	return Controller{Ctx: t.Context(), Config: cfg, Path: []string{dir + "/r", dir}}
}

// check evaluates expressions. What one must give is a value as Python prints it, or "! " and part of an error.
func check(t *testing.T, c Controller, vars *value.Map, cases map[string]string) {
	t.Helper()
	for expression, want := range cases {
		v, err := c.Env().Eval(expression, value.Pos{}, jinja.Over(vars, nil))
		part, fails := strings.CutPrefix(want, "! ")
		if got := strings.ReplaceAll(value.Repr(v), c.PlaybookDir(), "."); !fails && (err != nil || got != want) {
			t.Errorf("%s\ngot  %s, %v\nwant %s", expression, got, err, want)
		} else if fails && (err == nil || !strings.Contains(err.Error(), part)) {
			t.Errorf("%s\ngot  %s, %v\nwant an error with %q", expression, got, err, part)
		}
	}
}

func TestWhatIsUnknownIsRefusedByName(t *testing.T) {
	check(t, project(t, nil), nil, map[string]string{
		`q('fileglb', '*')`:                                `! did you mean "fileglob"`,
		`q('community.general.env', 'A')`:                  `! no lookup "community.general.env"`,
		`q('file', 'x', rstrp=true)`:                       `! did you mean "rstrip"`,
		`q('file', 'x', rstrip='perhaps')`:                 `! 'rstrip'`,
		`q('file', ['x'])`:                                 `! must be text`,
		`q('sequence', 'end=2 strde=1')`:                   `! did you mean "stride"`,
		`q('ini', 'k secton=a')`:                           `! did you mean "section"`,
		`q('first_found', {'file': 'x'})`:                  `! did you mean "files"`,
		`q('ini', 'k', encoding='big5')`:                   `! the encoding "big5"`,
		`q('password', '/dev/null encrypt=pbkdf2_sha256')`: `! pbkdf2_sha256`,
		`q('url', 'file:///none', use_gssapi=true)`:        `! does not support use_gssapi`,
		`q('url', 'file:///none', ciphers=['x'])`:          `! does not support ciphers`,
	})
}

func TestRearranging(t *testing.T) {
	check(t, project(t, nil), value.MapOf("users", value.ParseLiteral(`[{'n': 1, 'a': {'b': [1, 2]}}, {'n': 2}, {'skipped': True}]`)), map[string]string{
		`q('items', [1, [2]], 3, none)`:                                       `[1, [2], 3, None]`,
		`q('indexed_items', 'a', ['b'])`:                                      `[[0, 'a'], [1, 'b']]`,
		`q('community.general.flattened', [1, [[2]]], [], 'x')`:               `[1, 2, 'x']`,
		`q('nested', [1, [2, 3]], [['b', ['c']]])`:                            `[[1, 'b', 'c'], [2, 3, 'b', 'c']]`,
		`q('nested', 3, {'k': 1})`:                                            `[[3, 'k']]`,
		`q('nested', range(2000), range(2000))`:                               `! more than`,
		`q('cartesian', [1, [2, [3]]], 'ab')`:                                 `[[1, 'ab'], [2, [3], 'ab']]`,
		`q('together', [1, [2, 3]], ['a'])`:                                   `[[1, 'a'], [2, 3, None]]`,
		`q('together')`:                                                       `! at least one list`,
		`q('dict', [1])`:                                                      `! dictionary`,
		`q('random_choice'), q('random_choice', 7, 7)`:                        `[[], [7]]`,
		`q('subelements', users, 'a.b', skip_missing=true), users[0].a`:       `[[[{'n': 1, 'a': {}}, 1], [{'n': 1, 'a': {}}, 2]], {'b': [1, 2]}]`,
		`q('subelements', users, 'a.b')`:                                      `! the key "a.b" in item 2`,
		`q('subelements', users, 'n', {'skip_missing': true})`:                `! should point to a list`,
		`q('sequence', '2-10/4:x%02d', '0x0a-0x0b:%x', 'count=0', 'count=1')`: `['x02', 'x06', 'x10', 'a', 'b', '1']`,
		`q('sequence', start=1, end=-1, stride=-2, format='{{ %s }}')`:        `['{{ 1 }}', '{{ -1 }}']`,
		`q('sequence', 'start=3 end=1')`:                                      `! make stride negative`,
		`q('sequence', 'end=3 count=1')`:                                      `! either count or end`,
		`q('sequence', 'end=3 format=%y')`:                                    `! the lookup sequence`,
		`q('sequence', 'count=999999999999 stride=999999999999')`:             `! more than`,
		`q('sequence', 'end=-9223372036854775808 stride=-1')`:                 `! as an integer`,
		`q('varnames', '^us', 'none')`:                                        `['users']`,
		`q('env', 'UNSET', default=omit), q('sequence', end=1, format=omit)`:  `[[], ['1']]`,
		`q('varnames', '(')`:                                                  `! the lookup varnames`,
	})
}

func TestFindingFiles(t *testing.T) {
	c := project(t, map[string]string{"r/files/a.txt": "", "r/files/.h.txt": "", "r/files/d.txt/x": "", "b.txt": "", "b.cfg": "", "d/e": "", "r/vars/e": ""})
	check(t, c, nil, map[string]string{
		`q('fileglob', '*.txt', '.*', '[!a].cfg', 'd/*', 'none/*', '*/e')`:  `['./r/files/a.txt', './r/files/.h.txt', './b.cfg', './d/e']`,
		`q('first_found', undefined, ['no;b.txt'], 'a.txt')`:                `['./b.txt']`,
		`q('first_found', {'files': 'no,e', 'paths': 'x:d'})`:               `['./d/e']`,
		`q('first_found', files=['e'], paths=['d'])`:                        `['./d/e']`,
		`q('first_found', {'files': 'no'}, {'files': 'nor', 'skip': true})`: `[]`,
		`q('first_found', {'files': 'no', 'skip': true}, {'files': 'e'})`:   `! No file was found`,
	})
	c.Folder = "vars"
	check(t, c, nil, map[string]string{`q('first_found', 'a.txt', 'e')`: `['./r/vars/e']`})
}

func TestReadingTables(t *testing.T) {
	check(t, project(t, map[string]string{
		"ansible.csv": "k\tv\tw\n", "t.csv": "a,1,\"x, y\"\n\"b c\",2\n\nd\n", "latin": "[global]\nk=caf\xe9\n", "p": "a b = 1\nbare\n",
		"ansible.ini": "[DEFAULT]\nbase=/b\n[global]\nKey = v ; c\nk2: %(base)s/%%\nml = a\n  b\n# no\n\n  c\n\n[s]\nbad=5%\nloop=%(loop)s\n",
		"twice":       "[a]\nx=1\nX=2\n",
	}), nil, map[string]string{
		`q('csvfile', 'a file=t.csv delimiter=, col=2', 'b c col=1', 'z', 'z default="n a"')`: `['x, y', '2', 'n a']`,
		`q('csvfile', 'v', keycol=1, col=-1)`:                                                 `['w']`,
		`q('csvfile', 'd file=t.csv delimiter=,')`:                                            `! t.csv:4 has no column 1`,
		`q('csvfile', 'k', delimiter='::')`:                                                   `! one character`,
		`q('ini', 'KEY', 'k2', 'ml', 'base', 'no', 'no default=a b=c')`:                       `['v ; c', '/b/%', 'a\nb\n\nc', '/b', '', 'a b=c']`,
		`q('ini', 'k.* re=true', 'ey')`:                                                       `['v ; c', '/b/%']`,
		`q('ini', 'bad section=s')`:                                                           `! ansible.ini:13`,
		`q('ini', 'bad section=s interpolation=no')`:                                          `['5%']`,
		`q('ini', 'loop section=s')`:                                                          `! refers to itself`,
		`q('ini', 'k section=no')`:                                                            `! no section "no"`,
		`q('ini', 'a b type=properties file=p allow_none=yes', 'bare')`:                       `['1']`,
		`q('ini', 'x file=twice section=a')`:                                                  `! twice:3`,
		`q('ini', 'X file=twice section=a case_sensitive=true')`:                              `['2']`,
		`q('ini', 'k file=latin encoding=ISO-8859-1', 'k encoding=cp1252')`:                   `['café', 'café']`,
		`q('ini', 'k file=latin')`:                                                            `! not in the encoding utf-8`,
	})
}

func TestTemplates(t *testing.T) {
	check(t, project(t, map[string]string{
		"templates/list": "{{ [x] }}\n", "templates/text": "{{ x }}.\n", "templates/marks": "[[ x ]] {{ x }}{% if x %}\n.{% endif %}",
		"templates/self": "{{ lookup('template', 'self') }}", "templates/unset": "{{ unset }}",
	}), value.MapOf("x", int64(1)), map[string]string{
		`q('template', 'list', 'text')`:                                                                   `[[1], '1.\n']`,
		`q('template', 'text', template_vars={'x': '{{ 2 }}'})`:                                           `['{{ 2 }}.\n']`,
		`q('template', 'marks', variable_start_string='[[', variable_end_string=']]', trim_blocks=false)`: `['1 {{ x }}\n.']`,
		`lookup('template', 'unset') | default(3)`:                                                        `3`,
		`q('template', 'self')`:                                                                           `! deep`,
	})
}

func TestSettings(t *testing.T) {
	c := project(t, map[string]string{"conf/ansible.cfg": "[defaults]\nforks=9\nroles_path=a:/b\ntimeout=soon\ncallbacks_enabled=x, y\n"},
		"ANSIBLE_CONFIG=conf", "ANSIBLE_BECOME=yes", "ANSIBLE_LOG_PATH=log")
	check(t, c, value.MapOf("ansible_port", "{{ '2200' }}"), map[string]string{
		`q('config', 'DEFAULT_FORKS', 'DEFAULT_BECOME', 'DEFAULT_REMOTE_USER', show_origin=true)`: `[[9, './conf/ansible.cfg'], [True, 'env: ANSIBLE_BECOME'], [None, 'default']]`,
		`q('config', 'DEFAULT_ROLES_PATH', 'DEFAULT_LOG_PATH', 'CALLBACKS_ENABLED', 'TAGS_RUN')`:  `[['./conf/a', '/b'], './log', ['x', 'y'], []]`,
		`q('config', 'COLLECTIONS_PATHS', 'CONFIG_FILE')`:                                         `[['./home/.ansible/collections', '/usr/share/ansible/collections'], './conf/ansible.cfg']`,
		`q('config', 'port', plugin_type='connection', plugin_name='ssh')`:                        `[2200]`,
		`q('config', 'port', plugin_type='connection', plugin_name='winrm')`:                      `! "connection winrm"`,
		`q('config', 'DEFAULT_TIMEOUT')`:                                                          `! ansible.cfg:4`,
		`q('config', 'DEFAULT_FORK')`:                                                             `! did you mean "DEFAULT_FORKS"`,
		`q('config', 'NONE', on_missing='skip')`:                                                  `[]`,
	})
}

func TestOnlyTextFromOutsideIsMarked(t *testing.T) {
	c := project(t, map[string]string{"f": "x", "ansible.ini": "[global]\nf=x", "ansible.csv": "f\tx"}, "f=x")
	for name, term := range map[string]string{
		"env": "f", "file": "f", "unvault": "f", "ini": "f", "csvfile": "f", "template": "f", "fileglob": "f", "password": "f",
		"pipe": "cat f", "lines": "cat f", "url": "file://" + c.PlaybookDir() + "/f", "items": "", "list": "", "sequence": "1:x%d",
	} {
		items, err := c.run(name, []any{term}, nil, nil)
		testbed.Must(t, err)
		if _, marked := items[0].(value.Unsafe); marked != strings.Contains(term, "f") {
			t.Errorf("%s gives %#v", name, items)
		}
	}
}
