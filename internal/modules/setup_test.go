package modules

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/facts"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

type setupRun struct {
	Run
	warnings []string
}

func (r *setupRun) Warn(message string) { r.warnings = append(r.warnings, message) }

// setupProcess counts the requests that a shell is sent.
type setupProcess struct {
	shell.Process
	writes *int
}

func (p setupProcess) Write(data []byte) (int, error) {
	*p.writes++
	return p.Process.Write(data)
}

func TestSetupOnEachShell(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "it's $a *")
	testbed.Must(t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{
		"json": `{"a": "{{ 1 }}"}`, "i\nni": "[s]\nKey = v", "junk": "junk", "fails": "#!/bin/sh\necho oops >&2; exit 3",
		"runs": "#!/bin/sh\necho \"[\\\"$TASK\\\", \\\"$LC_ALL\\\"]\"",
	} {
		testbed.Must(t, os.WriteFile(dir+"/"+name+".fact", []byte(text), map[bool]os.FileMode{true: 0o755, false: 0o644}[text[0] == '#']))
	}
	node, err := os.Hostname()
	testbed.Must(t, err)

	for name, tools := range testbed.Toolsets(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			local, writes, run := &shell.Local{Env: []string{"PATH=" + tools.Path}}, 0, new(setupRun)
			host := &shell.Host{MaxOutput: 1 << 20, Executable: tools.Shell, Env: []string{"TASK=a b", "TZ=XST-5:30"}, Open: func(ctx context.Context, l shell.Launch) (shell.Process, error) {
				p, err := local.In("/")(ctx, l)
				return setupProcess{p, &writes}, err
			}}
			defer local.Close()
			defer host.Release()
			gather := func(module string, args ...any) *value.Map {
				c := &Call{Ctx: t.Context(), Host: host, Run: run}
				testbed.Must(t, Find(module).Execute(c, value.MapOf(args...)))
				return c.Facts
			}

			filtered := gather("gather_facts", "parallel", true, "gather_subset", "!min,virtual,system", "filter", "system,*_role,ansible_env")
			if filtered.Len() != 2 || filtered.Value("ansible_virtualization_role") == nil {
				t.Errorf("got %s", value.Repr(filtered))
			}
			before := writes
			got := gather("setup", "fact_path", dir)
			if writes != before+1 || len(run.warnings) != 2 {
				t.Errorf("%d requests, and the warnings %q", writes-before, run.warnings)
			}
			for _, e := range got.Entries() {
				if facts.Ungathered(strings.TrimPrefix(e.Name(), "ansible_")) {
					t.Errorf("%s is gathered", e.Name())
				}
			}
			vars := jinja.Over(value.MapOf("node", node, "uid", int64(os.Getuid())), jinja.Over(got, nil))
			for _, condition := range []string{
				`ansible_nodename == node and ansible_fqdn and ansible_distribution != 'OtherLinux' and ansible_pkg_mgr != 'unknown'`,
				`ansible_real_user_id == uid and ansible_user_uid == uid and ansible_user_dir is abs`,
				`ansible_env.TASK == 'a b' and ansible_date_time.tz_offset == '+0530' and ansible_date_time.tz_dst == 'XST'`,
				`ansible_lo.ipv4.address == '127.0.0.1' and 'lo' in ansible_interfaces`,
				`ansible_memtotal_mb > 0 and ansible_processor_nproc > 0 and ansible_mounts | rejectattr('size_total', 'defined') | list == []`,
				`ansible_local.json.a | length == 7 and ansible_local['i\nni'] == {'s': {'key': 'v'}} and ansible_local.runs == ['a b', '']`,
				`ansible_local.fails.endswith('rc: 3, err: oops\n') and ansible_local.junk.startswith('error loading')`,
			} {
				if holds, err := new(jinja.Env).Holds(condition, value.Pos{}, vars); !holds {
					t.Errorf("%s: %v\n%s", condition, err, value.Repr(got))
				}
			}
		})
	}
}

func TestSetupFailsOnAHostWithoutPrograms(t *testing.T) {
	t.Parallel()
	local := &shell.Local{Env: []string{"PATH=" + t.TempDir()}}
	host := &shell.Host{MaxOutput: 1 << 20, Executable: testbed.Program(t, "dash"), Open: local.In("/")}
	defer local.Close()
	defer host.Release()
	testbed.Fails(t, Find("setup").Execute(&Call{Ctx: t.Context(), Host: host, Run: new(setupRun)}, nil), "grep and uname")
}
