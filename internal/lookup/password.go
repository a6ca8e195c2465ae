package lookup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/textfile"
)

func init() {
	plugins["password"] = plugin{
		outside: true, acts: true, run: eachTerm(func(c *call, term string) ([]any, error) { return password(*c, term) }),
		options: []argspec.Option{
			{Name: "length", Type: argspec.Int, Default: int64(20)}, {Name: "chars", Type: argspec.Raw}, {Name: "seed"},
			{Name: "encrypt", Choices: []any{"md5_crypt", "sha256_crypt", "sha512_crypt", "bcrypt"}}, {Name: "ident"},
		},
	}
}

const (
	lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	punctuation, spaces  = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " \t\n\r\v\f"
)

var (
	characterSets = map[string]string{
		"ascii_letters": lower + upper, "ascii_lowercase": lower, "ascii_uppercase": upper, "digits": digits, "octdigits": digits[:8],
		"hexdigits": digits + lower[:6] + upper[:6], "punctuation": punctuation, "whitespace": spaces,
		"printable": digits + lower + upper + punctuation + spaces,
	}
	saltSizes = map[string]int{"md5_crypt": 8, "sha256_crypt": 16, "sha512_crypt": 16, "bcrypt": 22}
)

// stored is the line of a password's file: PASSWORD[ salt=SALT[ ident=IDENT]].
type stored struct{ password, salt, ident string }

func parseStored(line string) (s stored) {
	s.password = strings.TrimRightFunc(line, unicode.IsSpace)
	if i := strings.LastIndex(s.password, " salt="); i >= 0 {
		s.salt, s.ident, _ = strings.Cut(s.password[i+len(" salt="):], " ident=")
		s.password = s.password[:i]
	}
	return s
}

func (s stored) line() string {
	if s.salt != "" {
		s.password += " salt=" + s.salt
	}
	if s.ident != "" {
		s.password += " ident=" + s.ident
	}
	return s.password + "\n"
}

// password has a call of its own, since one term's options do not reach the next.
func password(c call, term string) ([]any, error) {
	name := term
	if first, options, found := strings.Cut(term, " "); found && strings.Contains(options, "=") {
		rest, err := c.setFrom(options)
		if name = strings.TrimSpace(first + " " + rest); err != nil {
			return nil, err
		} else if !strings.HasPrefix(term, name) {
			return nil, c.failf("the path must come before the options")
		}
	}
	var s stored
	var err error
	if path := c.Config.Caller.ExpandHome(name); path == os.DevNull {
		s, err = c.complete(s, false)
	} else if filepath.IsAbs(path) {
		s, err = c.keep(path)
	} else {
		s, err = c.keep(filepath.Join(c.PlaybookDir(), path))
	}
	if err != nil || !c.args.Has("encrypt") {
		return []any{s.password}, err
	}
	hashed, err := c.compute("password | password_hash(scheme, salt, ident=ident)",
		"password", s.password, "scheme", c.args.Text("encrypt"), "salt", s.salt, "ident", cmp.Or(c.args.Text("ident"), s.ident))
	return []any{hashed}, err
}

// keep returns what a file holds, and first adds to the file what it lacks. Readers need no lock,
// since the file is replaced whole. Writers lock its folder, which leaves nothing behind, and read again.
func (c *call) keep(path string) (stored, error) {
	failed := func(err error) error { return c.failf("%s: %v", c.Shown(path), textfile.Reason(err)) }
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for locked := false; ; locked = true {
		data, err := textfile.Bytes(path)
		exists, old := err == nil, parseStored(string(data))
		if !exists && !errors.Is(err, fs.ErrNotExist) {
			return old, failed(err)
		}
		s, err := c.complete(old, exists)
		if err != nil || exists && s == old {
			return s, err
		} else if locked {
			if err := textfile.Replace(path, []byte(s.line())); err != nil {
				return old, failed(err)
			}
			return s, nil
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return old, failed(err)
		}
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return old, failed(err)
		}
		defer dir.Close()
		if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
			return old, failed(err)
		}
	}
}

// complete makes up what the options call for and s lacks.
func (c *call) complete(s stored, hasPassword bool) (stored, error) {
	if !hasPassword {
		alphabet, length, below := c.alphabet(), c.args.Int("length"), secretBelow
		if alphabet == "" || length > maxItems {
			return s, c.failf("chars must not be empty, nor length over %d", maxItems)
		} else if c.args.Has("seed") {
			below = jinja.Seeded(c.args.Text("seed"))
		}
		s.password = draw(alphabet, length, below)
	}
	scheme := c.args.Text("encrypt")
	if s.salt == "" {
		s.salt = draw(lower+upper+digits+"./", saltSizes[scheme], secretBelow)
	}
	if scheme == "bcrypt" && s.ident == "" {
		if s.ident = cmp.Or(c.args.Text("ident"), "2b"); s.ident != "2a" && s.ident != "2b" && s.ident != "2y" {
			return s, c.failf("ident must be 2a, 2b or 2y")
		}
	}
	return s, nil
}

// alphabet returns the characters to draw from. In text, commas part the sets, and two stand for a comma.
func (c *call) alphabet() (alphabet string) {
	sets := c.args.Texts("chars")
	if text := c.args.Text("chars"); len(sets) == 0 && text != "" && text != "[]" {
		if sets = strings.Split(text, ","); strings.Contains(text, ",,") {
			alphabet = ","
		}
	} else if len(sets) == 0 {
		sets = []string{"ascii_letters", "digits", ".,:-_"}
	}
	for _, set := range sets {
		alphabet += cmp.Or(characterSets[set], set)
	}
	return strings.NewReplacer(`"`, "", "'", "").Replace(alphabet)
}

func draw(alphabet string, length int, below func(int) int) string {
	from, drawn := []rune(alphabet), make([]rune, max(0, length))
	for i := range drawn {
		drawn[i] = from[below(len(from))]
	}
	return string(drawn)
}

func secretBelow(n int) int {
	drawn, _ := rand.Int(rand.Reader, big.NewInt(int64(n))) // the system's source never fails
	return int(drawn.Int64())
}
