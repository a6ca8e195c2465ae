package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/proxy"
)

// heapFloor is allocated and never touched, so it takes no memory itself. The SSH library makes garbage of each packet,
// and without this the collector would run after every few MB of a transfer.
const heapFloor = 16 << 20

func daemonCommand() *cobra.Command {
	var detach bool
	var onDemand string
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon in the foreground, until it is stopped.
This is for a service manager: other commands start a daemon when they need one, which exits when idle.`,
		Example: "  pinhop daemon\n  pinhop daemon --detach",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			defer runtime.KeepAlive(make([]byte, heapFloor))
			if onDemand != "" {
				closeInherited()
				return proxy.Serve(ctx, onDemand, true)
			}
			caller, err := self()
			if err != nil {
				return err
			}
			socket, err := proxy.Socket(caller)
			if err != nil {
				return err
			}
			if !detach {
				fmt.Fprintln(os.Stderr, "pinhop: serving on", socket)
				return proxy.Serve(ctx, socket, false)
			}
			if err = newClient(caller).Start(ctx); err == nil {
				fmt.Println(socket)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&detach, "detach", false, "start one in the background unless it is running, and print its socket")
	cmd.Flags().StringVar(&onDemand, "on-demand", "", "serve on this socket until idle")
	cmd.Flags().Lookup("on-demand").Hidden = true
	return cmd
}

// closeInherited lets go of pipes and locks that the first client had open, whose other ends would
// wait for the daemon. Go's own descriptors are told apart by being closed on exec.
func closeInherited() {
	open, _ := os.ReadDir("/dev/fd") // without it, nothing can be done
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				unix.Close(fd)
			}
		}
	}
}
