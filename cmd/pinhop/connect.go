package main

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/proxy"
)

func connectCommand() *cobra.Command {
	var pinned, fdpass bool
	var dir, stateDir, ansibleConfig, hostname, control string
	cmd := &cobra.Command{
		Use:   "connect HOST [PORT]",
		Short: "Be ssh's ProxyCommand: find and reach a host, and let ssh log in",
		Long: `Be ssh's ProxyCommand: find and reach a host, and let ssh log in.
Port 22 yields to the inventory's port; any other wins.`,
		Example: `  ssh -o ProxyCommand='pinhop connect %h %p' deploy@db`,
		Args:    takes(1, 2), ValidArgsFunction: first(hostNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			port, err := askedPort(args[1:])
			if err != nil {
				return err
			}
			if hostname != "" && !strings.EqualFold(hostname, args[0]) {
				return fault.New("ssh was given a HostName for %q, whose address is the inventory's to choose", args[0]).
					WithHint("give ssh that address as its destination")
			}
			caller, err := callerOf(cmd)
			if caller.Wary = !filepath.IsAbs(dir); !caller.Wary {
				caller.Dir = dir
			} else if caller.Dir = filepath.Join(caller.Dir, dir); err != nil {
				return err
			}
			var added []string
			for name, text := range map[string]string{"PINHOP_STATE_DIR": stateDir, "ANSIBLE_CONFIG": ansibleConfig} {
				if text != "" {
					added = append(added, name+"="+text)
				}
			}
			switch caller.Env = append(caller.Env, added...); {
			case control != "" && (!pinned || caller.Wary || !filepath.IsAbs(control)):
				return fault.New("--control takes an absolute path, and goes with --pinned and an absolute --dir").
					WithHint("use the block that `pinhop ssh-config` prints")
			case control != "":
				paths := proxy.ControlPaths{Prefix: control, Program: os.Args[0], Env: added}
				return newClient(caller).Multiplex(cmd.Context(), args[0], port, paths, os.Stdin, os.Stdout)
			case pinned:
				return newClient(caller).Pinned(cmd.Context(), args[0], port, os.Stdin, os.Stdout)
			}
			return tunnel(cmd.Context(), newClient(caller), args[0], port, fdpass || sshWantsDescriptor())
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&dir, "dir", "", "act as if started in `FOLDER`")
	flags.BoolVar(&fdpass, "fdpass", false, "hand ssh the socket and exit, for ProxyUseFdpass (found out unasked on Linux)")
	flags.BoolVar(&pinned, "pinned", false, "let the daemon log in too; for the block that ssh-config prints")
	flags.StringVar(&hostname, "hostname", "", "refuse if ssh's `HOSTNAME` is not HOST; for the same block")
	flags.StringVar(&control, "control", "", "have the daemon serve the ControlPaths that start with `PREFIX`; for the same block")
	flags.StringVar(&stateDir, "state-dir", "", "keep pins and the daemon's key in `FOLDER`")
	flags.StringVar(&ansibleConfig, "ansible-config", "", "use `FILE` in place of ansible.cfg")
	return cmd
}

// askedPort returns zero for 22, which is what ssh passes when nobody chose a port.
func askedPort(args []string) (int, error) {
	if len(args) == 0 || args[0] == "22" {
		return 0, nil
	}
	port, err := strconv.ParseUint(args[0], 10, 16)
	if err != nil || port == 0 {
		return 0, fault.New("%q is not a port", args[0]).WithHint("write `pinhop connect %%h %%p`")
	}
	return int(port), nil
}

func tunnel(ctx context.Context, client *proxy.Client, name string, port int, fdpass bool) error {
	socket, err := client.Tunnel(ctx, name, port)
	if err != nil {
		return err
	}
	defer socket.Close()
	if fdpass {
		return handOver(socket)
	}
	go func() {
		_, _ = io.Copy(socket, os.Stdin) // a broken tunnel shows on the way back
		_ = socket.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, socket)
	return err
}

func handOver(socket *net.UnixConn) error {
	file, err := socket.File()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Sendmsg(unix.Stdout, []byte{0}, unix.UnixRights(int(file.Fd())), nil, 0); err != nil {
		return fault.New("cannot hand the socket to ssh: %v", err).WithHint("--fdpass needs `ProxyUseFdpass yes`")
	}
	return nil
}

// sshWantsDescriptor recognises ProxyUseFdpass, under which ssh gives its command one socket in
// place of two pipes.
func sshWantsDescriptor() bool {
	in, inErr := os.Stdin.Stat()
	out, outErr := os.Stdout.Stat()
	if inErr != nil || outErr != nil || out.Mode()&os.ModeSocket == 0 || !os.SameFile(in, out) {
		return false
	}
	parent, _ := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/comm") // there is none on macOS
	return string(parent) == "ssh\n"
}
