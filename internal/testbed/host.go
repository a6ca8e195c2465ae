package testbed

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Host is a real SSH server. Its sessions have the host's folder for $HOME.
type Host struct {
	Name    string
	Address string
	Port    int
	Key     string // the one Key that it lets in; "default" if empty
	Config  string // more of sshd_config
	// Unknown keeps its key out of known_hosts, where it otherwise stands under its name and its address.
	Unknown bool
	// Enter is a command line that runs the rest of its arguments, such as one that enters a namespace.
	Enter []string
	// Dropbear makes it that server in place of OpenSSH's. Config is then not read.
	Dropbear bool
	// Alias is a second name under which it lets the bed's user in.
	Alias string

	Dir    string
	bed    *Bed
	server *exec.Cmd
	exited chan struct{}
}

// Hosts starts hosts that have nothing special.
func (b *Bed) Hosts(names ...string) {
	b.T.Helper()
	for _, name := range names {
		b.Start(Host{Name: name})
	}
}

// Host returns the host of this name.
func (b *Bed) Host(name string) *Host {
	return b.hosts[slices.IndexFunc(b.hosts, func(h *Host) bool { return h.Name == name })]
}

// Start starts a host, by default at the next free address and the bed's port.
func (b *Bed) Start(spec Host) *Host {
	b.T.Helper()
	h := &spec
	h.bed, h.Dir = b, b.Path("<hosts>/"+h.Name)
	h.Address, h.Port = cmp.Or(h.Address, fmt.Sprint(b.network, ".", len(b.hosts)+1)), cmp.Or(h.Port, b.Port)
	b.hosts, b.words[h.Name] = append(b.hosts, h), h.Address
	b.Write(h.Dir+"/authorized_keys", b.Public(cmp.Or(h.Key, "default")))
	if !h.Unknown {
		b.Trust(h.Name, h.Name)
		b.Trust(h.Name, h.Address)
	}
	h.PowerOn()
	b.T.Cleanup(h.PowerOff)
	return h
}

// Trust records a host's key in known_hosts under a name.
func (b *Bed) Trust(host, name string) {
	b.Write("<home>/known_hosts", b.Read("<home>/known_hosts")+fmt.Sprintf("[%s]:%d %s", name, b.Host(host).Port, b.Public("host-"+host)))
}

// PowerOn starts the host again, with its key and its files, at whatever Address now says.
func (h *Host) PowerOn() {
	b := h.bed
	b.T.Helper()
	b.Key("host-" + h.Name)
	argv, ready := h.sshd, "Server listening"
	if h.Dropbear {
		argv, ready = h.dropbear, "Not backgrounding"
	}
	log, err := os.OpenFile(h.Dir+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Must(b.T, err)
	defer log.Close()
	starts, line := h.logged(ready), slices.Concat(h.Enter, argv())
	server, exited := exec.Command(line[0], line[1:]...), make(chan struct{})
	server.Stderr = log
	Must(b.T, server.Start())
	h.server, h.exited = server, exited
	go func() {
		_ = server.Wait() // it only ever ends by being killed, or by failing to start
		close(exited)
	}()
	Await(b.T, "the server to listen", func() bool {
		select {
		case <-exited:
			b.T.Fatalf("the server did not start: %s", h.Read("log"))
		default:
		}
		return h.logged(ready) > starts
	})
}

// sshd writes the host's configuration, and returns the command line of its server.
func (h *Host) sshd() (argv []string) {
	b := h.bed
	b.T.Helper()
	if os.Geteuid() == 0 {
		Must(b.T, os.MkdirAll("/run/sshd", 0o755)) // as its service would
	}
	b.Write(h.Dir+"/sshd_config", b.Text(h.Config)+fmt.Sprintf(`
		ListenAddress %s
		HostKey <keys>/host-%s
		AuthorizedKeysFile %s/authorized_keys
		SetEnv HOME=%[3]s
		AcceptEnv LANG LC_*
		PidFile none
		StrictModes no
		UsePAM %[4]s
		PermitUserRC no
		PermitTTY %[5]s
		PasswordAuthentication no
		KbdInteractiveAuthentication no
		`, net.JoinHostPort(h.Address, strconv.Itoa(h.Port)), h.Name, h.Dir, yesNo[rootIsLocked()], yesNo[givesTerminals()]))
	if !strings.Contains(h.Config, "Subsystem") {
		b.Write(h.Dir+"/sshd_config", b.Read(h.Dir+"/sshd_config")+"Subsystem sftp internal-sftp\n")
	}
	if h.Alias != "" {
		argv = h.ownUsers()
	}
	return append(argv, Program(b.T, "sshd"), "-D", "-f", h.Dir+"/sshd_config", "-E", h.Dir+"/log")
}

var yesNo = map[bool]string{true: "yes", false: "no"}

// rootIsLocked reports whether the tests run as a root that sshd lets in only through PAM.
func rootIsLocked() bool {
	shadow, _ := os.ReadFile("/etc/shadow") // which others cannot read, nor their sshd
	return os.Geteuid() == 0 && bytes.HasPrefix(shadow, []byte("root:!"))
}

// givesTerminals reports whether sshd can. Without root, it dies on one that is not of the group tty.
func givesTerminals() bool {
	mounts, _ := os.ReadFile("/proc/mounts")
	return os.Geteuid() == 0 || regexp.MustCompile(`/dev/pts devpts .*gid=`).Match(mounts)
}

// NeedsRemoteTerminal checks that the hosts can give a session a terminal.
func (b *Bed) NeedsRemoteTerminal() {
	b.T.Helper()
	if !givesTerminals() {
		Lacking(b.T, "root, or a /dev/pts that is mounted with the group tty")
	}
}

// PowerOff kills the server and all its sessions.
func (h *Host) PowerOff() {
	h.Signal(syscall.SIGKILL)
	<-h.exited
}

// Signal sends a signal to the server and all its sessions.
func (h *Host) Signal(signal syscall.Signal) { h.signal(signal, true) }

// Cut kills the server's connections and their sessions, and leaves it listening.
func (h *Host) Cut() { h.signal(syscall.SIGKILL, false) }

func (h *Host) signal(signal syscall.Signal, listenerToo bool) {
	select {
	case <-h.exited:
		return
	default:
	}
	children := map[int][]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is a constant
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may have ended
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], pid)
		}
	}
	for family := []int{h.server.Process.Pid}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		if listenerToo || family[0] != h.server.Process.Pid {
			_ = syscall.Kill(family[0], signal)
		}
	}
}

// Read returns the text of a file in the host's folder, or "".
func (h *Host) Read(name string) string { return h.bed.Read(filepath.Join(h.Dir, name)) }

// Logins returns how many logins the host has accepted.
func (h *Host) Logins() int { return h.logged("Accepted ") + h.logged("auth succeeded") }

func (h *Host) logged(text string) int { return strings.Count(h.Read("log"), text) }

// Marks maps a folder in <hosts>, or "controller", to the lines of its $HOME/marks, joined by ", ".
type Marks map[string]string

// Holds checks that each host has exactly these marks, in any order, and that no other has any.
func (b *Bed) Holds(want Marks) {
	b.T.Helper()
	found := map[string]string{"controller": b.Read("<home>/marks")}
	folders, _ := os.ReadDir(b.Path("<hosts>")) // there may be no host
	for _, folder := range folders {
		found[folder.Name()] = b.Read("<hosts>/" + folder.Name() + "/marks")
	}
	for name := range want {
		if _, exists := found[name]; !exists {
			b.T.Fatalf("there is no host %q", name)
		}
	}
	sorted := func(text, separator string) []string { return slices.Sorted(strings.SplitSeq(text, separator)) }
	for name, text := range found {
		if have := sorted(strings.TrimSuffix(text, "\n"), "\n"); !slices.Equal(have, sorted(want[name], ", ")) {
			b.T.Errorf("%s holds %q, not %q", name, strings.Join(have, ", "), want[name])
		}
	}
}
