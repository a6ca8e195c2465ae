package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/watch"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/proxy"
)

func statusCommand() *cobra.Command {
	var asJSON, live bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the daemon's open connections",
		Example: "  pinhop status\n  pinhop status --watch\n  pinhop status --json",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			caller, err := self()
			if err != nil {
				return err
			}
			if live {
				return watchStatus(cmd.Context(), newClient(caller), asJSON)
			}
			daemons, err := newClient(caller).Status(cmd.Context())
			if daemons == nil {
				return err
			}
			if asJSON {
				return errors.Join(err, printJSON(os.Stdout, statusJSON(daemons)))
			}
			if len(daemons) == 0 && err == nil {
				fmt.Println("no daemon is running")
			}
			for _, daemon := range daemons {
				err = errors.Join(err, printDaemon(daemon))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVarP(&live, "watch", "w", false, "show the tree of bastions, connections and sessions until Ctrl-C")
	return cmd
}

func statusJSON(daemons []proxy.Status) any {
	return map[string]any{"running": len(daemons) > 0, "daemons": daemons}
}

// watchStatus redraws a terminal, and elsewhere prints the state whenever it has changed.
func watchStatus(ctx context.Context, client *proxy.Client, asJSON bool) error {
	ctx, stop := untilEnded(ctx)
	defer stop()
	if isScreen(os.Stdout) && !asJSON {
		fmt.Print("\x1b[?1049h") // the second screen, which leaves the first as it is
		defer fmt.Print("\x1b[?1049l")
		return watch.Follow(ctx, client, func(state watch.State) error {
			columns, rows := screen(os.Stdout)
			_, err := fmt.Print("\x1b[H", strings.Join(state.Screen(max(columns, 1), max(rows, 1), time.Now()), "\x1b[K\n"), "\x1b[J")
			return err
		})
	}
	last := ""
	return watch.Follow(ctx, client, func(state watch.State) (err error) {
		if asJSON {
			state = watch.State{Daemons: state.Daemons, Problem: state.Problem}
		}
		switch tree := state.Tree(); {
		case tree == last:
		case !asJSON:
			last = tree
			_, err = fmt.Printf("%s\n%s\n", time.Now().Format(time.DateTime), tree)
		default:
			if last = tree; state.Problem != nil {
				warn(state.Problem.Error())
			}
			err = json.NewEncoder(printable{os.Stdout}).Encode(statusJSON(state.Daemons))
		}
		return err
	})
}

func printDaemon(daemon proxy.Status) error {
	fmt.Printf("daemon %d on %s: %s\n", daemon.PID, daemon.Socket, words.Count(len(daemon.Connections), "connection"))
	if len(daemon.Connections) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tNAMES\tLOGIN\tVIA\tSTATE\tSESSIONS\tSERVED\tAGE")
	for _, c := range daemon.Connections {
		via := "-"
		if c.Via != 0 {
			via = strconv.Itoa(c.Via)
		}
		fmt.Fprintf(table, "%d\t%s\t%s@%s\t%s\t%s\t%d\t%d\t%v\n", c.ID, fault.Printable(strings.Join(c.Names, ",")),
			c.User, net.JoinHostPort(c.Address, strconv.Itoa(c.Port)), via, c.State, c.Sessions, c.Served, time.Since(c.Since).Round(time.Second))
	}
	return table.Flush()
}
