package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
)

var (
	toolsFlag   = flag.String("bench.tools", "", "which of ansible, mitogen, wrap and play to run, with commas between; the default is all that are installed")
	mitogenFlag = flag.String("bench.mitogen", "", "the folder that holds ansible_mitogen, if Ansible's Python does not find it")
)

// A playTool stands in for ansible-playbook.
type playTool struct {
	name, title string
	argv        []string
}

var pinhopPlay = playTool{"play", "pinhop play", []string{"pinhop", "play"}}

// playTools returns those that are to be compared. The first is the measure of the others.
func playTools(b *bed) []playTool {
	version := b.Run("ansible-playbook", "--version").Succeeds().Stdout
	core := regexp.MustCompile(`\d+\.\d+[.\w]*`).FindString(version)
	all := []playTool{{"ansible", "Ansible " + core + ", pipelining", []string{"ANSIBLE_PIPELINING=1", "ansible-playbook"}}}
	if python := regexp.MustCompile(`python version = .*\((/.*)\)`).FindStringSubmatch(version); python != nil {
		const find = `import ansible_mitogen as a, mitogen as m; print("%d.%d.%d" % m.__version__[:3], a.__path__[0])`
		if said, err := b.Command("PYTHONPATH="+*mitogenFlag, python[1], "-c", find).Output(); err == nil {
			release, folder, _ := strings.Cut(strings.TrimSpace(string(said)), " ")
			all = append(all, playTool{"mitogen", "Mitogen " + release, []string{
				"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS=" + folder + "/plugins/strategy", "ansible-playbook",
			}})
		} else if *mitogenFlag != "" {
			b.T.Fatalf("Ansible's Python cannot import Mitogen from %s", *mitogenFlag)
		}
	}
	all = append(all, playTool{"wrap", "pinhop wrap", []string{"pinhop", "wrap", "--", "ansible-playbook"}}, pinhopPlay)
	if *toolsFlag == "" {
		return all
	}
	var chosen []playTool
	for name := range strings.SplitSeq(*toolsFlag, ",") {
		i := slices.IndexFunc(all, func(tool playTool) bool { return tool.name == name })
		if i < 0 {
			b.T.Fatalf("the tool %q is unknown, or not installed", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen
}

// BenchmarkPlaybook prints a table for each workload, for scripts/bench.
func BenchmarkPlaybook(bench *testing.B) {
	for _, w := range workloads {
		bench.Run(w.name, func(bench *testing.B) {
			s := newStage(bench, w)
			tools, floor := playTools(s.bed), s.floor()
			took, logins := make([]timings, len(tools)), make([]int, len(tools))
			for bench.Loop() {
				for i, tool := range tools {
					before := s.logins()
					took[i] = append(took[i], s.run(tool))
					logins[i] = s.logins() - before
				}
			}
			rows := []string{"Tool\tMedian\tRange\tTimes faster\tLogins"}
			for i, tool := range tools {
				rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%.2f\t%d", tool.title, brief(took[i].median()), took[i].spread(),
					took[0].median().Seconds()/took[i].median().Seconds(), logins[i]))
			}
			if s.become {
				w.about += ", with become"
			} else if w.become {
				w.about += ", without become, which needs root and sudo"
			}
			printTable(w.name+": "+w.about, rows, floor)
		})
	}
}

// A stage is a workload whose hosts are up.
type stage struct {
	workload
	bed     *bed
	targets []string
	servers []string // the targets, after the bastion if there is one
	entry   string   // the address of the first server
	check   func()
}

func (w workload) batch() int { return cmp.Or(w.serial, w.webs) }

func newStage(bench *testing.B, w workload) *stage {
	b := testbed.WithAnsible(bench, benchAnsible(bench))
	b.Setenv("ANSIBLE_GATHERING", "implicit") // these two are Ansible's defaults
	b.Setenv("ANSIBLE_PYTHON_INTERPRETER", "auto")
	b.Setenv("ANSIBLE_BECOME_ALLOW_SAME_USER", "1")
	// Only root can clear away what become leaves.
	w.become = w.become && os.Geteuid() == 0 && b.Command("sudo", "-E", "-n", "true").Run() == nil
	s, inventory := &stage{workload: w, bed: b}, ""
	if !w.direct {
		s.servers, s.entry = []string{"bastion"}, startBastion(b, w.roundTrip)
		inventory = "[all:vars]\nansible_ssh_common_args=-o ProxyJump=" + s.entry + "\n"
	}
	for _, group := range []struct {
		name string
		size int
	}{{"web", w.webs}, {"lb", w.lbs}} {
		inventory += "[" + group.name + "]\n"
		for _, name := range numbered(group.name, group.size) {
			h := b.Start(host{Name: name, Config: fmt.Sprintf("SetEnv HOME=<hosts>/%s SRV=<hosts>/%[1]s/srv\n", name)})
			inventory += name + " ansible_host=" + h.Address + "\n"
			s.targets, s.servers, s.entry = append(s.targets, name), append(s.servers, name), cmp.Or(s.entry, h.Address)
		}
	}
	b.Write("hosts", inventory)
	s.check = w.write(b, w)
	return s
}

// run times one tool from cold: with empty hosts, no daemon and no master.
func (s *stage) run(tool playTool) time.Duration {
	b := s.bed
	testbed.Must(b.T, os.RemoveAll(b.Path("<home>/remote-tmp")))
	for _, name := range s.targets {
		folder := b.Host(name).Dir + "/srv"
		testbed.Must(b.T, os.RemoveAll(folder))
		testbed.Must(b.T, os.Mkdir(folder, 0o755))
	}
	limited := b.Command(slices.Concat(tool.argv, []string{"-i", "hosts", "-f", "30", "-T", "120", "site.yml"})...)
	cmd := exec.Command(limited.Path, limited.Args[1:]...) // Ansible may need longer than a test is given
	cmd.Dir, cmd.Env = limited.Dir, limited.Env
	began := time.Now()
	outcome := b.Launch(cmd)()
	took := time.Since(began)

	b.Run("pinhop", "stop").Succeeds()
	stopMasters(b, "<home>/.ansible/cp")
	outcome.Succeeds()
	s.check()
	return took
}

func (s *stage) logins() (n int) {
	for _, name := range s.servers {
		n += s.bed.Host(name).Logins()
	}
	return n
}

// floor counts what no tool can do without, in the ledger of a run of `pinhop play`. That is a login to each
// server, those behind the bastion all at once; a round trip for each task or loop item that reaches a
// host, a batch's hosts all at once; and another for each further window of a large file.
func (s *stage) floor() string {
	s.run(pinhopPlay)
	steps := map[string]int{}
	for _, e := range logged(s.bed) {
		if e.Task != "" && e.Kind != "login" {
			steps[cmp.Or(e.DelegatedBy, e.Name)]++
		}
	}
	roundTrips := slices.Max(slices.Collect(maps.Values(steps)))*(s.webs/s.batch()) + s.bytes/channelWindow
	inTurn := 1 + len(s.servers) - len(s.targets)
	return fmt.Sprintf("Floor: %s. Servers to log in to: %d.", distanceTo(s.bed, s.servers[0], s.entry).floor(inTurn, roundTrips), len(s.servers))
}
