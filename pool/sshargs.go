package pool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// sshAlias is the name under which the system's ssh asks about the host key, and marks a server's questions.
const sshAlias = "pinhop-host"

// sshMethods returns the methods that the system's ssh may try.
func (h *handshake) sshMethods() []string {
	login := h.hop.Login
	return slices.DeleteFunc(slices.Clone(login.System.Methods), func(method string) bool {
		switch method {
		case methodGSSAPI:
			return h.conn.principal == ""
		case "password", "keyboard-interactive":
			return login.Password == "" && !login.AskPassword
		}
		return false
	})
}

// sshArguments spells out the hop for an ssh that reads no configuration, and starts in an sshFolder
// with the server on its standard streams. They hold no secret.
func (h *handshake) sshArguments() ([]string, error) {
	hop, login := h.hop, h.hop.Login
	hostKeys, err := h.preferKnown(hop.Algorithms.HostKeys)
	if err != nil {
		return nil, err
	}
	argv := []string{"-F", "none"}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	raw := func(option string, setting any) { argv = append(argv, "-o", fmt.Sprint(option, "=", setting)) }
	word := func(option, setting string) { raw(option, `"`+quote(setting)+`"`) }
	path := func(option, setting string) { word(option, strings.ReplaceAll(setting, "%", "%%")) }
	list := func(option string, names []string) {
		if len(names) > 0 {
			word(option, strings.Join(names, ","))
		}
	}
	raw("ProxyCommand", "-")

	// ssh knows no host key but the one that the callback vouches for.
	raw("KnownHostsCommand", "/bin/sh callback %K %I")
	raw("HostKeyAlias", sshAlias)
	raw("StrictHostKeyChecking", "yes")
	raw("UserKnownHostsFile", "/dev/null")
	raw("GlobalKnownHostsFile", "/dev/null")
	raw("UpdateHostKeys", "no")

	raw("LogLevel", "ERROR") // which keeps a server's banner out of what ssh says
	raw("LogVerbose", "*:server_alive_check():*")
	raw("ServerAliveInterval", int(hop.Timing.Alive.Seconds()))
	raw("ServerAliveCountMax", hop.Timing.AliveCount)
	list("Ciphers", hop.Algorithms.Ciphers)
	list("MACs", hop.Algorithms.MACs)
	list("KexAlgorithms", hop.Algorithms.KeyExchanges)
	list("HostKeyAlgorithms", hostKeys)
	list("PubkeyAcceptedAlgorithms", hop.Algorithms.UserKeys)
	if bits := hop.Algorithms.MinRSABits; bits > 0 {
		raw("RequiredRSASize", bits)
	}

	word("PreferredAuthentications", cmp.Or(strings.Join(h.sshMethods(), ","), "none"))
	for _, option := range slices.Sorted(maps.Keys(login.System.Options)) {
		word(option, login.System.Options[option])
	}
	if len(login.KeyFiles) == 0 {
		raw("IdentityFile", "none")
	}
	for _, file := range login.KeyFiles {
		path("IdentityFile", file)
	}
	for _, file := range login.Certificates {
		path("CertificateFile", file)
	}
	path("IdentityAgent", cmp.Or(login.Agent, "none"))
	if login.OnlyKeyFiles {
		raw("IdentitiesOnly", "yes")
	}
	if hop.ForwardAgent != "" {
		raw("ForwardAgent", "./"+agentSocket)
	}
	// The host's name only tells Kerberos which service to ask for.
	return append(argv, "-l", hop.User, "-p", strconv.Itoa(hop.Port), "--", hop.Host), nil
}
