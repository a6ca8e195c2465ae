package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fanout"
	"github.com/pinhop/pinhop/internal/fault"
)

func runCommand() *cobra.Command {
	var o fanout.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "run PATTERN -- COMMAND [ARGUMENT...]",
		Short: "Run one command on many hosts, and group those that answer alike",
		Long: `Run one command on many hosts, and group those that answer alike.
One word after -- is a line for the host's shell. Several are a program and its arguments, which arrive as they are.`,
		Example: `  pinhop run -i hosts all -- uname -r
  pinhop run 'web:!web3' --become --timeout 30s -- 'nginx -t && systemctl reload nginx'
  pinhop run db --json -- df -h /`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || strings.TrimSpace(args[0]) == "" || strings.TrimSpace(strings.Join(args[1:], "")) == "" {
				return fault.New("usage: pinhop %s", cmd.Use)
			}
			return checkForks(cmd, o.Forks)
		},
		ValidArgsFunction: first(patterns),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			} else if len(cfg.Inventories) == 0 {
				return errNoInventory
			}
			takeRunFlags(cmd, nil, &o.Options)
			o.Variables["ansible_timeout"], _ = cmd.Flags().GetString("connect-timeout")
			o.Pattern, o.Command, o.Person = args[0], args[1:], newClient(cfg.Caller).Asker
			o.Columns, _ = screen(os.Stderr)
			ctx, stop := untilEnded(cmd.Context())
			defer stop()
			found, err := fanout.Run(ctx, cfg, o)
			if err != nil && ctx.Err() != nil {
				return exitError{errors.New("interrupted before the command was sent"), statusInterrupted}
			} else if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(os.Stdout, found)
			} else {
				err = found.Print(os.Stdout, takesColour(os.Stdout))
			}
			if fmt.Fprintln(os.Stderr, "pinhop:", found.Summary()); err != nil {
				return err
			}
			return exitError{nil, runStatus(found)}
		},
	}
	addReachFlags(cmd, &o.Options, "timeout", "sftp-extra-args", "scp-extra-args")
	flags := cmd.Flags()
	flags.Lookup("become").Usage = "run it as another user"
	flags.Lookup("forks").Usage = "run it on `N` hosts at once (default: 50 to 200, by the cores)"
	flags.Var((*span)(&o.Timeout), "timeout", "stop it on a host after `TIME`, login included: 30, 90s or 5m")
	flags.StringP("connect-timeout", "T", "", "wait `SECONDS` for a connection, and for become")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// runStatus is what play would exit with.
func runStatus(found *fanout.Report) int {
	switch {
	case found.Count(fanout.Interrupted)+found.Count(fanout.NotStarted) > 0:
		return statusInterrupted
	case found.Count(fanout.Unreachable) > 0:
		return statusUnreachable
	case found.Count(fanout.Failed)+found.Count(fanout.TimedOut) > 0:
		return statusHostFailed
	}
	return 0
}

// span is a flag that holds a length of time, in seconds unless it has a unit.
type span time.Duration

func (*span) String() string { return "" }
func (*span) Type() string   { return "time" }

func (s *span) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	length, err := time.ParseDuration(text)
	if *s = span(length); err != nil || length <= 0 {
		return errors.New("write a time above zero, such as 30, 90s or 5m")
	}
	return nil
}
