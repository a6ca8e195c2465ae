package e2e_test

// TestManual goes through the code blocks of each page in turn, in one project for the page, on real hosts. By its language, a block is:
//
//	sh          run, and must succeed
//	console     lines that start with "$ " are run, and must print what follows them; … stands for anything
//	yaml, ini   written to the file that its first line names. At the end of the page, the project must pass `pinhop check`.
//	ssh-config  used to reach db
//	json, go    parsed; found in the module's source
//	text        a picture, and dockerfile one that has not been tried
//
// The project has the files "all/…" of testdata/manual.txtar, and then those under the page's own name. Its "setup" is run first.

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pinhop/pinhop/internal/testbed"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(.*?)\n(.*?)^ *```$")
	// These build, test or install pinhop. TestInstallFromAClone and TestInstallFromTheDeb do as they say.
	aboutTheCheckout = regexp.MustCompile(`(?m)^(go |scripts/|systemctl ).*\n`)
	runName          = regexp.MustCompile(`run [0-9a-f]{10}\b`)
	link             = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	// inTheBed turns what the pages take for granted into what a bed has.
	inTheBed = strings.NewReplacer(
		"192.0.2.1:22", "<gate>:<port>", "10.0.0.8:22", "<db>:<port>", "192.0.2.1", "<gate>", "10.0.0.7", "<web>", "10.0.0.8", "<db>",
		"deploy@", "<user>@", "=deploy", "=<user>", "/srv/fleet", "<dir>", "sudo ", "", "/etc/hosts", "<home>/etc/hosts", " --follow", "")
)

func manualPages(t *testing.T) []string {
	pages, err := filepath.Glob("../docs/*.md")
	testbed.Must(t, err)
	return append(pages, "../README.md")
}

func TestManual(t *testing.T) {
	t.Parallel()
	fixtures, err := txtar.ParseFile("testdata/manual.txtar")
	testbed.Must(t, err)
	for _, path := range manualPages(t) {
		text, err := os.ReadFile(path)
		testbed.Must(t, err)
		name, blocks := strings.TrimSuffix(filepath.Base(path), ".md"), codeBlock.FindAllStringSubmatch(string(text), -1)
		if blocks == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPage(t, name, fixtures)
			for _, block := range blocks {
				p.try(block[1], p.local(block[2]))
			}
			if p.wrote {
				p.Run("pinhop", "check").Succeeds()
			}
		})
	}
}

type page struct {
	*bed
	local func(string) string
	wrote bool
}

func newPage(t *testing.T, name string, fixtures *txtar.Archive) *page {
	p := &page{bed: testbed.WithAnsible(t, testbed.Program(t, "ansible-playbook"))}
	p.Hosts("gate", "web", "db")
	p.local = func(text string) string { return p.Text(inTheBed.Replace(text)) }
	testbed.Must(t, os.CopyFS(p.Path("examples"), os.DirFS("../examples")))
	for _, folder := range []string{"all/", name + "/"} {
		for _, file := range fixtures.Files {
			if path, found := strings.CutPrefix(file.Name, folder); found {
				p.Write(path, string(file.Data))
			}
		}
	}
	if p.Read("offline") != "" { // the page connects to nothing, and shows its addresses as they are
		p.local = func(text string) string { return text }
	}
	p.Run("sh", "-e", "setup").Succeeds()
	return p
}

func (p *page) try(language, text string) {
	switch language {
	case "sh":
		p.Run("sh", "-exc", aboutTheCheckout.ReplaceAllString(text, "")).Succeeds()
	case "console":
		for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
			line, shown, _ := strings.Cut(exchange, "\n")
			flatten := func(text string) string {
				return runName.ReplaceAllString(strings.Join(strings.Fields(text), " "), "run")
			}
			pattern := strings.NewReplacer(" … ", ".*", "… ", ".*", " …", ".*", "…", ".*").Replace(regexp.QuoteMeta(flatten(shown)))
			if printed := p.Run("sh", "-c", "exec 2>&1; "+line).Stdout; !regexp.MustCompile("^" + pattern + "$").MatchString(flatten(printed)) {
				p.T.Errorf("`%s` does not print:\n%s", line, shown)
			}
		}
	case "yaml", "ini":
		p.Write(strings.TrimSuffix(strings.Fields(text)[1], ","), text)
		p.wrote = true
	case "ssh-config":
		p.Write("tried", text+p.Read("<home>/ssh_config"))
		p.Run("ssh", "-F", "tried", "db", "true").Succeeds()
	case "json":
		for line := range strings.Lines(text) {
			testbed.Must(p.T, json.Unmarshal([]byte(line), new(any)))
		}
	case "go":
		source, err := os.ReadFile("../internal/modules/slurp.go")
		if err != nil || !strings.Contains(p.Text(string(source)), text) {
			p.T.Errorf("the source does not have:\n%s", text)
		}
	case "text", "dockerfile":
	default:
		p.T.Errorf("a block has the language %q", language)
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	notInAnchor := regexp.MustCompile(`[^\w -]`)
	for _, path := range manualPages(t) {
		text, err := os.ReadFile(path)
		testbed.Must(t, err)
		for _, found := range link.FindAllStringSubmatch(string(text), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			headings, _ := os.ReadFile(target) // a folder has none
			there := err == nil && found[2] == ""
			for line := range strings.Lines(string(headings)) {
				anchor := strings.ReplaceAll(strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), " ", "-")
				there = there || strings.HasPrefix(line, "#") && anchor == found[2]
			}
			if !there {
				t.Errorf("%s: %s leads nowhere", path, found[0])
			}
		}
	}
}
