package e2e_test

// Each file in testdata/plays is a project, which both `pinhop play` and ansible-playbook run, with -v, on
// real hosts. They must agree on each task's status and result, the diffs, the recap, the exit status, and the
// files that are left in {{ w }}, a folder of each host's own. The controller's is <dir>/out.
//
// The hosts are a and b in the group web, and c in db, unless the case has a file "hosts". In any file,
// testbed's placeholders such as <a>, <dir> and <nowhere> are filled in. A file that starts with #! is executable.
// Before the first file, a case may have these lines:
//
//	run: ARGUMENTS     for each run of site.yml, one after the other on the same files; the default is one without any
//	newest run: ARGUMENTS    for one more run, which is left out on Ansible 2.14
//	env: NAME=VALUE
//	volatile: KEY...   further keys of results, at any depth, whose values are not compared
//	unordered          tasks need be in the same order only for each host
//	wrap               `pinhop wrap` must agree too; -oracle.wrap asks that of every case
//	bridged            `pinhop play` may use Ansible; in other cases it finds one that fails
//	newest             the case is not run on Ansible 2.14, on which only statuses, recap and files are compared
//
// Without Ansible, pinhop's run is the same whichever is installed. So where a newer one is there to compare in full, 2.14
// runs only the bridged cases. -oracle.all has it run the others too.
//
// Where a task's name ends in ~, the wording of its msg is not compared.

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/words"
)

type playCase struct {
	*bed
	archive  *txtar.Archive
	settings map[string][]string
	detailed bool
}

var wrapToo = flag.Bool("oracle.wrap", false, "compare `pinhop wrap` with Ansible on every case")

func TestPlayAgreesWithAnsible(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/plays/*.txtar")
	testbed.Must(t, err)
	ansibles := testbed.Ansibles(t)
	isNewer := func(playbook string) bool { return testbed.AnsibleVersion(t, playbook) != "2.14" }
	hasNewer := slices.ContainsFunc(slices.Collect(maps.Values(ansibles)), isNewer)
	for name, playbook := range ansibles {
		old := !isNewer(playbook)
		for _, path := range paths {
			c := playCase{settings: map[string][]string{}, detailed: !old}
			c.archive, err = txtar.ParseFile(path)
			testbed.Must(t, err)
			for line := range strings.Lines(string(c.archive.Comment)) {
				key, text, _ := strings.Cut(strings.TrimSpace(line), ":")
				c.settings[key] = append(c.settings[key], strings.TrimSpace(text))
			}
			bridged := c.settings["bridged"] != nil
			if old && (c.settings["newest"] != nil || hasNewer && !bridged && !*wrapToo && !*askAll) {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+name, func(t *testing.T) {
				t.Parallel()
				c.bed = testbed.WithAnsible(t, playbook)
				c.Hosts("a", "b", "c")
				for _, setting := range append([]string{"ANSIBLE_PIPELINING=1", "ANSIBLE_SSH_CONTROL_PATH_DIR=<home>/cp"}, c.settings["env"]...) {
					name, text, _ := strings.Cut(setting, "=")
					c.Setenv(name, text)
				}
				if !old { // with rules, the playbooks are walked ahead of the run, which must leave no trace
					c.Write("pinhop.yaml", "rules: [rules.yml]")
					c.Write("rules.yml", "removed: [{name: set_by_no_case}]")
				}
				play := []string{"pinhop", "play"}
				if !bridged {
					c.Script("<home>/broken/ansible-playbook", "exit 1")
					play = append([]string{"sh", "-c", `PATH=<home>/broken:$PATH exec "$@"`, "sh"}, play...)
				}
				ours := c.transcript(play...)
				theirs := agreed().ofAnsible(c.bed, "", string(txtar.Format(c.archive)), ours, func() string { return c.transcript("ansible-playbook") })
				if ours != theirs {
					t.Errorf("the runs differ:\n%s", udiff.Unified("ansible-playbook", "pinhop play", theirs, ours))
				}
				if c.settings["wrap"] != nil || *wrapToo {
					if ours = c.transcript("pinhop", "wrap", "--", "ansible-playbook"); ours != theirs {
						t.Errorf("the runs differ:\n%s", udiff.Unified("ansible-playbook", "pinhop wrap", theirs, ours))
					}
				}
			})
		}
	}
}

// transcript lays out the project afresh, runs it, and returns all that is compared.
func (c playCase) transcript(command ...string) string {
	folders := []string{"<hosts>/a/w", "<hosts>/b/w", "<hosts>/c/w", "out"}
	for _, folder := range folders {
		testbed.Must(c.T, os.RemoveAll(c.Path(folder)))
		testbed.Must(c.T, os.MkdirAll(c.Path(folder), 0o755))
	}
	c.Write("hosts", "[web]\na ansible_host=<a>\nb ansible_host=<b>\n[db]\nc ansible_host=<c>\n")
	c.Write("where", "[all:vars]\nw=<hosts>/{{ inventory_hostname }}/w\n")
	for _, file := range c.archive.Files {
		c.Write(file.Name, string(file.Data))
		if strings.HasPrefix(string(file.Data), "#!") {
			testbed.Must(c.T, os.Chmod(c.Path(file.Name), 0o755))
		}
	}

	var out strings.Builder
	runs := c.settings["run"]
	if c.detailed {
		runs = slices.Concat(runs, c.settings["newest run"])
	}
	if runs == nil {
		runs = []string{""}
	}
	for _, line := range runs {
		args, err := words.Split(line)
		testbed.Must(c.T, err)
		done := c.Run(slices.Concat(command, []string{"-v", "-i", "hosts", "-i", "where", "site.yml"}, args)...)
		if !strings.Contains(done.Stdout, "PLAY") && !strings.Contains(done.Stdout, "playbook:") {
			c.T.Errorf("%q ran nothing", command)
		}
		fmt.Fprintf(&out, "== %s\n%sexit status %d\n", line, c.digest(done.Stdout), done.Status)
		for _, folder := range folders {
			out.WriteString(c.files(c.Path(folder)))
		}
	}
	return out.String()
}

var (
	banner     = regexp.MustCompile(`^((?:PLAY|TASK|RUNNING HANDLER|CUSTOM STATS)\b.*?) \*{3,}$`)
	resultLine = regexp.MustCompile(`^(?:ok|changed|skipping|fatal|failed|FAILED - RETRYING): \[([^] ]+)`)
	otherLine  = regexp.MustCompile(`^(included: |\.\.\.ignoring$|skipping: no hosts|\S+ +: ok=|\t\S+: \{|  play #|    (pattern|hosts|tasks)|      \S)`)
	// changing matches what differs from run to run: the names of backups, jobs and temporary files.
	changing = regexp.MustCompile(`\.\d+\.\d{4}-\d\d-\d\d@[\d:]+~|\bj\d{6,}\.\d+`)
)

// digest returns Ansible's output without what only one engine says, and with each task's lines by host.
func (c playCase) digest(output string) string {
	var all, section []string
	title, pending, listing := "", "", !strings.Contains(output, "PLAY")
	flush := func() {
		slices.SortStableFunc(section, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
		all, section = append(all, section...), nil
	}
	for output != "" {
		line, rest, _ := strings.Cut(output, "\n")
		switch host := resultLine.FindStringSubmatch(line); {
		case banner.MatchString(line):
			if title = banner.FindStringSubmatch(line)[1]; c.settings["unordered"] == nil {
				flush()
				all = append(all, title)
			}
		case strings.HasPrefix(line, "--- before") || strings.HasPrefix(line, "diff skipped"):
			diff, after, _ := strings.Cut(output, "\n\n")
			if strings.HasPrefix(line, "diff") {
				diff, after = line, rest
			}
			if rest = after; c.detailed {
				pending += regexp.MustCompile(`(?m)^\+\+\+ after: .*/(tmp\w*|ansible-local-.*)(/|$).*`).ReplaceAllString(diff, "+++ after") + "\n"
			}
		case host != nil:
			line, rest = c.result(output, title)
			section, pending = append(section, host[1]+" | "+title+" | "+pending+line), ""
		case otherLine.MatchString(line) && (listing || line[0] != ' ') && (c.detailed || !regexp.MustCompile(`^included: [^/]`).MatchString(line)):
			if subject, hosts, ok := strings.Cut(line, " for "); ok && !listing {
				hosts, item, _ := strings.Cut(hosts, " => ")
				line = fmt.Sprint(subject, slices.Sorted(strings.SplitSeq(hosts, ", ")), item)
			}
			section = append(section, "~ "+line)
		}
		output = rest
	}
	flush()
	return changing.ReplaceAllString(strings.Join(all, "\n")+"\n", "*")
}

// result returns the result that output starts with, on one line.
func (c playCase) result(output, title string) (line, rest string) {
	line, rest, _ = strings.Cut(output, "\n")
	for at := range len(line) {
		var result map[string]any
		decoder := json.NewDecoder(strings.NewReader(output[at+min(4, len(line)-at):]))
		if decoder.UseNumber(); !strings.HasPrefix(line[at:], " => {") || decoder.Decode(&result) != nil {
			continue
		}
		line, rest = strings.TrimSpace(line[:at]), output[at+4+int(decoder.InputOffset()):]
		if strings.HasSuffix(title, "~]") || strings.HasSuffix(title, "meta]") || strings.HasSuffix(line, "UNREACHABLE!") {
			result = map[string]any{"all but the wording": c.steady(result, "msg", "message", "reason", "skip_reason", "changed", "include")}
		}
		if text, _ := json.Marshal(c.steady(result)); c.detailed {
			line += " " + string(text)
		}
		break
	}
	if !c.detailed { // 2.14 hides a secret item in other words
		line = strings.NewReplacer("(item=None)", "", "(item=(censored due to no_log))", "").Replace(line)
	}
	return strings.TrimSpace(line), rest
}

// steady returns a result without what tells of Python, nor the values that differ from run to run.
func (c playCase) steady(v any, without ...string) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = c.steady(v[i], without...)
		}
	case map[string]any:
		volatile := strings.Fields("start end stop delta " + strings.Join(c.settings["volatile"], " "))
		maps.DeleteFunc(v, func(key string, _ any) bool {
			return slices.Contains(without, key) || slices.Contains(strings.Fields("invocation warnings deprecations _ansible_no_log"), key) ||
				strings.HasSuffix(key, "exception")
		})
		for key := range v {
			if v[key] = c.steady(v[key], without...); slices.Contains(volatile, key) && v[key] != nil {
				v[key] = "*"
			}
		}
	}
	return v
}

// files lists what a folder holds.
func (c playCase) files(folder string) string {
	var lines []string
	testbed.Must(c.T, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == folder {
			return err
		}
		content, _ := os.Readlink(path)
		stat := info.Sys().(*syscall.Stat_t)
		if info.Mode().IsRegular() {
			if content = c.Read(path); len(content) > 2000 {
				content = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
			}
		}
		lines = append(lines, fmt.Sprintf("%q %v %d:%d, %d links: %q\n", changing.ReplaceAllString(path, "*"), info.Mode(), stat.Uid, stat.Gid, stat.Nlink, content))
		return nil
	}))
	slices.Sort(lines) // the names of backups have process IDs, in any order
	return strings.Join(lines, "")
}
