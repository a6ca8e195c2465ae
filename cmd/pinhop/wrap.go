package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/internal/wrap"
)

func wrapCommand() *cobra.Command {
	var printEnv, asJSON, attach bool
	var plugins string
	cmd := &cobra.Command{
		Use:   "wrap {-- COMMAND [ARGUMENT...] | --print-env}",
		Short: "Run ansible-playbook, ansible, or a script that calls them, through the daemon",
		Long: `Run ansible-playbook, ansible, or a script that calls them, through the daemon.
COMMAND takes pinhop's place, so the terminal, signals and exit status are its own.`,
		Example: `  pinhop wrap -- ansible-playbook -i hosts site.yml
  pinhop wrap -- ./deploy.sh
  pinhop wrap --print-env --json --plugins /opt/pinhop`,
		Args: func(cmd *cobra.Command, args []string) error {
			if printEnv || attach {
				return takes(0, 0)(cmd, args)
			} else if asJSON || plugins != "" {
				return fault.New("--json and --plugins go with --print-env")
			}
			return takes(1, math.MaxInt)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			switch {
			case err != nil:
				return err
			case printEnv:
				return printStanding(cfg, plugins, asJSON)
			case attach:
				settings, err := wrap.Attach(cfg)
				fmt.Printf("%s", settings)
				return err
			}
			env, err := wrap.Environment(cfg, args)
			if err != nil {
				return err
			}
			return become(args, env)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&printEnv, "print-env", false, "print the variables under which any Ansible goes through the daemon, for a shell's eval")
	flags.BoolVar(&asJSON, "json", false, "print them as JSON, for AWX or ansible-runner")
	flags.StringVar(&plugins, "plugins", "", "put the plugins that they name in `FOLDER`, in place of the state folder")
	flags.BoolVar(&attach, "attach", false, "begin a run for those plugins")
	flags.Lookup("attach").Hidden = true
	return cmd
}

func printStanding(cfg *config.Config, plugins string, asJSON bool) error {
	program, err := lastingProgram()
	if err != nil {
		return err
	}
	variables, err := wrap.Standing(cfg, program, plugins)
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(os.Stdout, variables)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Printf("export %s=%s\n", name, words.Join(variables[name]))
	}
	return nil
}

// lastingProgram returns a path of this program. A link on PATH outlasts an upgrade, where the file behind it may not.
func lastingProgram() (string, error) {
	program, err := os.Executable()
	if link, err := exec.LookPath("pinhop"); err == nil && filepath.IsAbs(link) {
		if target, err := filepath.EvalSymlinks(link); err == nil && target == program {
			return link, nil
		}
	}
	return program, err
}

// become returns only if it fails, with the status that a shell would give.
func become(argv, env []string) error {
	program, err := exec.LookPath(argv[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		if err = syscall.Exec(program, argv, env); errors.Is(err, syscall.ENOEXEC) { // a script without #!
			err = syscall.Exec("/bin/sh", append([]string{"sh", "--", program}, argv[1:]...), env)
		}
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitError{fault.New("cannot run %q: there is no such program", argv[0]).WithHint("install it, or give its path"), 127}
	}
	return exitError{fault.New("cannot run %q: %v", argv[0], err), 126}
}
