package main

import (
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
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/proxy"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the daemon's open connections",
		Example: "  pinhop status\n  pinhop status --json",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			caller, err := self()
			if err != nil {
				return err
			}
			daemons, err := newClient(caller).Status(cmd.Context())
			if daemons == nil {
				return err
			}
			if asJSON {
				return errors.Join(err, printJSON(os.Stdout, map[string]any{"running": len(daemons) > 0, "daemons": daemons}))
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
	return cmd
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
