package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
)

func logCommand() *cobra.Command {
	var filter ledger.Filter
	var follow, asJSON bool
	var last uint
	cmd := &cobra.Command{
		Use:     "log [HOST...]",
		Short:   "Show where work went, and what was refused",
		Example: "  pinhop log --run last\n  pinhop log 'db*' --since 2h\n  pinhop log --follow --json",

		ValidArgsFunction: hostNames,
		RunE: func(cmd *cobra.Command, hosts []string) error {
			caller, err := self()
			if err != nil {
				return err
			}
			filter.Hosts = append(filter.Hosts, hosts...)
			reader := &ledger.Reader{Ledger: ledger.In(caller.StateDir()), Filter: filter, Warn: func(err error) { warn(err.Error()) }}
			defer reader.Close()
			entries, err := reader.Read()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("lines") {
				entries = entries[len(entries)-int(min(last, uint(len(entries)))):]
			} else if len(entries) == 0 && !follow && !asJSON {
				fmt.Fprintln(os.Stderr, "pinhop: the ledger has no such entries")
			}
			out := bufio.NewWriter(os.Stdout)
			for _, e := range entries {
				printEntry(out, e, asJSON)
			}
			if err := out.Flush(); err != nil || !follow {
				return err
			}
			return reader.Follow(cmd.Context(), func(e *ledger.Entry) error {
				printEntry(out, e, asJSON)
				return out.Flush()
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&filter.Hosts, "host", nil, "keep to a `HOST`: a name, an address or a wildcard (repeatable)")
	flags.StringVar(&filter.Run, "run", "", "keep to the run whose `NAME` begins so, or to the last")
	flags.Var(moment{&filter.Since}, "since", "begin at `TIME`: 90m, 2d, 14:30 or a date")
	flags.Var(moment{&filter.Until}, "until", "end at `TIME`")
	flags.UintVarP(&last, "lines", "n", 0, "show only the last `N` entries")
	flags.BoolVarP(&follow, "follow", "f", false, "wait for more")
	flags.BoolVar(&asJSON, "json", false, "print one object on each line")
	return cmd
}

// printEntry leaves errors to out's Flush.
func printEntry(out *bufio.Writer, e *ledger.Entry, asJSON bool) {
	if !asJSON {
		fmt.Fprintln(out, e)
		return
	}
	_ = json.NewEncoder(printable{out}).Encode(e) // it was read from JSON
}

// moment is a flag that holds a time.
type moment struct{ *time.Time }

func (moment) String() string { return "" }
func (moment) Type() string   { return "time" }

func (m moment) Set(text string) (err error) {
	if *m.Time, err = ledger.Moment(text, time.Now()); err != nil {
		return fault.New("%s", fault.Of(err).Hint)
	}
	return nil
}
