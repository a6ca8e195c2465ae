package main

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wrap"
	"github.com/pinhop/pinhop/proxy"
)

func wrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wrap -- COMMAND [ARGUMENT...]",
		Short: "Run ansible-playbook, ansible, or a script that calls them, through the daemon",
		Long: `Run ansible-playbook, ansible, or a script that calls them, through the daemon.
COMMAND takes pinhop's place, so the terminal, signals and exit status are its own.`,
		Example: "  pinhop wrap -- ansible-playbook -i hosts site.yml\n  pinhop wrap -- ./deploy.sh",
		Args:    takes(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			env, err := wrap.Environment(cfg, args)
			if err != nil {
				return err
			}
			return become(args, env)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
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

// rsh is what rsync runs in place of ssh for a synchronize task.
func rsh(ctx context.Context, args []string) error {
	caller, callerErr := self()
	line, err := wrap.RemoteCommand(args)
	if err := errors.Join(callerErr, err); err != nil {
		return exitError{err, statusSSH}
	}
	status, err := newClient(caller).Run(ctx, proxy.Command{
		Ticket: caller.Getenv(wrap.TicketVariable), Line: line, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
	if err != nil {
		status = statusSSH
	}
	return exitError{err, status}
}

// noSSH is what Ansible runs in place of ssh if pinhop's hooks were not loaded.
func noSSH() error {
	return exitError{fault.New("Ansible started without pinhop's hooks, and `pinhop wrap` does not fall back to plain ssh").
		WithHint("something replaced ANSIBLE_CALLBACK_PLUGINS; have it add to that instead"), statusSSH}
}
