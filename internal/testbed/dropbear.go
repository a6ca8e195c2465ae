package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// dropbear returns the command line of a Dropbear server, which logs to its stderr.
func (h *Host) dropbear() []string {
	b := h.bed
	b.T.Helper()
	Must(b.T, exec.Command(Program(b.T, "dropbearconvert"), "openssh", "dropbear", b.Path("<keys>/host-"+h.Name), h.Dir+"/host_key").Run())
	b.Write(h.Dir+"/.ssh/authorized_keys", h.Read("authorized_keys"))
	return append(h.ownUsers(), Program(b.T, "dropbear"), "-F", "-E", "-s", "-m", "-P", h.Dir+"/pid", "-r", h.Dir+"/host_key",
		"-p", net.JoinHostPort(h.Address, strconv.Itoa(h.Port)))
}

// ownUsers returns a command line that runs the rest of its arguments with a password file of the host's
// own. In it, the bed's user and the host's Alias have the host's folder for their home.
func (h *Host) ownUsers() []string {
	b := h.bed
	b.T.Helper()
	libraries, _ := filepath.Glob("/usr/lib*/*/libnss_wrapper.so") // the pattern is a constant
	if len(libraries) == 0 {
		Lacking(b.T, "libnss_wrapper.so")
	}
	var users strings.Builder
	for _, name := range strings.Fields(b.Text("<user> ") + h.Alias) {
		fmt.Fprintf(&users, "%s:*:%d:%d::%s:/bin/sh\n", name, os.Geteuid(), os.Getegid(), h.Dir)
	}
	b.Write(h.Dir+"/passwd", users.String()+"sshd:*:65534:65534::/run/sshd:/bin/false\n")
	return []string{"env", "LD_PRELOAD=" + libraries[0], "NSS_WRAPPER_PASSWD=" + h.Dir + "/passwd", "NSS_WRAPPER_GROUP=/etc/group"}
}
