package resolver

import (
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/pinhop/pinhop/config"
)

// A Route says where work for one name goes, and as whom.
type Route struct {
	Name   string // the host that is meant, which may be spelt otherwise than it was asked for
	Listed bool   // whether the inventory has it
	// Connection is "ssh" for every type that means pinhop. For any other, Target is nil.
	Connection string
	Target     *Hop       // where to log in: for a container, its physical host
	Container  *Container // nil for an ordinary host
	Session    Session

	From     map[string]string // the source of "name", "connection" and "container"; see also Hop.From
	NoEffect []string          // settings that were accepted and change nothing
	Warnings []string
}

// Container is a container on a route's target.
type Container struct {
	Name, User string
	Tech       string // "lxc", "docker" or "podman"
	Sudo       bool   // whether a login other than root's enters it through sudo
}

// Session holds what applies to each command rather than to the connection.
type Session struct {
	Env      []string // NAME=VALUE, from SendEnv and SetEnv
	TTY      string   // "force" or "no"; else "" to give one to commands that may need it for become
	Transfer string   // "smart", "sftp" or "piped"
}

// A Hop is one SSH server on a route, with all that it takes to reach it and log in.
type Hop struct {
	Name      string
	Host      string   // the address as written, before hosts files and DNS
	Addresses []string // to try in order; a name only if the hop before must look it up
	Port      int
	User      string

	Via     *Hop     // the hop before this one, or nil
	Command *Command // or the process that carries the connection, or nil
	Bind    string   // or the local address to connect from, or ""

	Login        Login
	HostKeys     HostKeys
	Algorithms   Algorithms
	ForwardAgent string // the socket of the agent to forward, or ""
	Timing       Timing

	From map[string]string // the source of "address", "port", "user", "key", "jumps" and others
}

// Command is an expanded ProxyCommand.
type Command struct {
	Line    Secret // it may hold a password
	Program string
	Dir     string
	Env     []string
	digest  [sha256.Size]byte // of the command as written
}

// Login lists the ways to log in that may be tried.
type Login struct {
	Methods      []string // "publickey", "keyboard-interactive", "password", in order
	KeyFiles     []string
	Certificates []string
	Key          Secret // a private key given as a variable
	Passphrase   Secret
	Agent        string // a socket, or ""
	OnlyKeyFiles bool   // use the agent only for the keys in KeyFiles
	Password     Secret
	// PasswordPrompt is text that marks a server's question as asking for Password.
	PasswordPrompt string
	// Batch forbids all prompts. AskPassword allows those for passwords and one-time codes.
	Batch, AskPassword bool
	// System is nil without an ssh that can log in on pinhop's behalf.
	System *SystemSSH
}

// SystemSSH is what the system's ssh needs, beyond the rest of a Hop, for a login that pinhop cannot make itself.
type SystemSSH struct {
	Program string
	Env     []string `json:"-"`
	// Methods is Login.Methods with "gssapi-with-mic" in its place, if that is on.
	Methods []string
	// KeysFirst lets a key that needs no question go ahead of GSSAPI, which spares a process.
	KeysFirst bool
	// Options holds those that only ssh can carry out and that are not at their defaults, as in "PKCS11Provider".
	Options map[string]string
	PIN     Secret // of a token or a security key
}

// HostKeys says how a hop's host key is checked.
type HostKeys struct {
	Policy string   // "yes", "ask", "accept-new" or "no"
	Names  []string // to look up in Files, in order, as HOST or [HOST]:PORT
	Files  []string
	Record string // the file that gets new keys, or ""
	Hash   bool   // hash the names written there
	// Revoked is a file of public keys, or a key revocation list, or "".
	Revoked string

	PinsFile string
	// ProjectPins, if set, is the file that a project checks in. It holds the pins in place of PinsFile.
	ProjectPins string
	Inventory   config.InventoryID
	AllowSwap   bool // the swapped-key guard only warns
}

// Algorithms are ssh_config's lists. A nil list leaves the choice to pinhop.
type Algorithms struct {
	Ciphers, MACs, KeyExchanges, HostKeys, UserKeys, CASignatures []string
	MinRSABits                                                    int
}

// Timing holds the limits that do not bear on where work lands.
type Timing struct {
	Connect    time.Duration // for each of connecting and logging in
	Attempts   int
	Alive      time.Duration // between keepalives
	AliveCount int           // unanswered keepalives that end a connection
	Idle       time.Duration
}

// Secret is text that prints as asterisks.
type Secret string

func (Secret) String() string { return "********" }

// GoString keeps a secret out of %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText keeps a secret out of JSON.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Jumps returns the hops before h, nearest to this machine first.
func (h *Hop) Jumps() []*Hop {
	var jumps []*Hop
	for via := h.Via; via != nil; via = via.Via {
		jumps = append(jumps, via)
	}
	slices.Reverse(jumps)
	return jumps
}

// String returns USER@ADDRESS:PORT.
func (h *Hop) String() string {
	return h.User + "@" + net.JoinHostPort(h.Addresses[0], strconv.Itoa(h.Port))
}

// Written returns the way to h as it was written, before hosts files and DNS. Users are left out:
// they do not decide which machine answers.
func (h *Hop) Written() string {
	place := net.JoinHostPort(h.Host, strconv.Itoa(h.Port))
	switch {
	case h.Via != nil:
		return place + " via " + h.Via.Written()
	case h.Command != nil:
		return fmt.Sprintf("%s via command %x", place, h.Command.digest[:6])
	}
	return place
}
