package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// spellings are the names that Ansible takes for one setting.
var spellings = [][]string{
	{"ansible_host", "ansible_ssh_host"}, {"ansible_port", "ansible_ssh_port"}, {"ansible_user", "ansible_ssh_user"},
	{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password"}, {"ansible_private_key_file", "ansible_ssh_private_key_file"},
	{"ansible_host_key_checking", "ansible_ssh_host_key_checking"}, {"ansible_become_password", "ansible_become_pass"},
}

// settings are the variables that say where and as whom work runs.
var settings = append(slices.DeleteFunc(resolver.Variables(), func(name string) bool { return !strings.HasPrefix(name, "ansible_") }),
	strings.Fields(`pinhop_allow ansible_become ansible_become_user ansible_become_method ansible_become_password ansible_become_pass
		ansible_become_exe ansible_become_flags ansible_python_interpreter ansible_shell_executable ansible_remote_tmp
		ansible_pipelining ansible_ssh_pipelining ansible_group_priority`)...)

// lookalikes are sound, though near to one of the settings. Guesses are not, though far from any.
var (
	lookalikes = strings.Fields(`ansible_su_user ansible_su_pass ansible_su_password ansible_su_exe ansible_python2_interpreter
		ansible_python3_interpreter ansible_psrp_host ansible_psrp_port ansible_psrp_user ansible_ssm_timeout ansible_ssm_retries ansible_user_id`)
	guesses = map[string]string{
		"ansible_username": "ansible_user", "ansible_ssh_username": "ansible_user", "ansible_pass": "ansible_password",
		"ansible_ssh_key_file": "ansible_ssh_private_key_file", "ansible_ssh_private_key_path": "ansible_ssh_private_key_file",
		"ansible_ssh_private_key_files": "ansible_ssh_private_key_file",
	}
)

// meant returns the setting that a variable's name is a slip for, or "".
func meant(e value.Entry) string {
	name := e.Name()
	_, isList := value.Items(e.Value)
	_, isMap := e.Value.(*value.Map)
	if isList || isMap || len(name) < len("ansible_hos") || slices.Contains(settings, name) || slices.Contains(lookalikes, name) {
		return ""
	}
	for _, setting := range settings {
		if most := 1 + len(setting)/24; max(len(name)-len(setting), len(setting)-len(name)) <= most && fault.Slips(strings.ToLower(name), setting) <= most {
			return setting
		}
	}
	return guesses[name]
}

// lint looks at the variables of some hosts, and at the files that hold variables.
func (c *checker) lint(hosts []string, shifting bool) {
	view, slips := c.in.Inventory(), map[*value.Map][]value.Entry{}
	for _, host := range hosts {
		layers, err := view.Layers(host)
		if err != nil { // its route has told of that
			continue
		}
		strongest := func(name string) (e value.Entry, set bool) {
			for i := len(layers) - 1; i >= 0 && !set; i-- {
				e, set = layers[i].Vars.Get(name)
			}
			return e, set
		}
		for _, l := range layers {
			if _, known := slips[l.Vars]; !known {
				slips[l.Vars] = slices.DeleteFunc(slices.Clone(l.Vars.Entries()), func(e value.Entry) bool { return meant(e) == "" })
			}
			for _, e := range slips[l.Vars] {
				if right, _ := strongest(meant(e)); !strings.Contains(value.Str(right.Value), e.Name()) {
					c.findings.Add(finding.Finding{
						Severity: finding.Warning, Kind: "misspelt", Message: e.Name() + " means nothing to Ansible", Hint: fmt.Sprintf("did you mean %q?", meant(e)),
					}, []string{e.Name() + "   " + e.Pos.String()}, host)
				}
			}
		}
		for _, names := range spellings {
			c.compareSpellings(host, names, strongest)
		}
	}
	if !shifting {
		for _, file := range view.UnusedVars() {
			c.findings.Add(finding.Finding{Severity: finding.Warning, Kind: "unused-vars", Message: file.Name + " " + file.Why, Hint: file.Hint}, nil)
		}
	}
}

func (c *checker) compareSpellings(host string, names []string, strongest func(string) (value.Entry, bool)) {
	var set []value.Entry
	for _, name := range names {
		if e, ok := strongest(name); ok && e.Value != nil {
			set = append(set, e)
		}
	}
	if len(set) < 2 {
		return
	}
	var values, evidence []string
	for _, e := range set {
		rendered, secret, err := c.in.Inventory().Peek(host, e)
		if err != nil {
			return
		}
		shown := value.Str(rendered)
		if values = append(values, shown); secret || inventory.HoldsSecret(e) {
			shown = inventory.Hidden
		}
		evidence = append(evidence, fmt.Sprintf("%s=%s   %s", e.Name(), shown, e.Pos))
	}
	if len(slices.Compact(values)) > 1 {
		c.findings.Add(finding.Finding{
			Severity: finding.Warning, Kind: "spellings", Message: "two spellings of " + names[0] + " disagree",
			Hint: "keep one: between spellings, the name decides, and not which definition is nearer to the host",
		}, evidence, host)
	}
}
