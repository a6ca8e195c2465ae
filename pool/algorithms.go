package pool

import (
	"slices"

	"golang.org/x/crypto/ssh"
)

// config returns the library's settings for the algorithms that ssh_config allows, or errHandOver if
// only the system's ssh has any of them.
func (h *handshake) config() (*ssh.ClientConfig, error) {
	supported, insecure, wanted := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms(), h.hop.Algorithms
	supported.KeyExchanges = append(supported.KeyExchanges, "curve25519-sha256@libssh.org")
	var lacking string
	choose := func(option string, wanted, supported, insecure []string) []string {
		if wanted == nil {
			return supported
		}
		both := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
			return !slices.Contains(supported, name) && !slices.Contains(insecure, name)
		})
		if len(both) == 0 {
			lacking = option
		}
		return both
	}
	config := &ssh.ClientConfig{User: h.hop.User, HostKeyCallback: h.checkHostKey}
	config.Ciphers = choose("Ciphers", wanted.Ciphers, supported.Ciphers, insecure.Ciphers)
	config.MACs = choose("MACs", wanted.MACs, supported.MACs, insecure.MACs)
	config.KeyExchanges = choose("KexAlgorithms", wanted.KeyExchanges, supported.KeyExchanges, insecure.KeyExchanges)
	hostKeys := choose("HostKeyAlgorithms", wanted.HostKeys, supported.HostKeys, insecure.HostKeys)
	switch {
	case lacking != "" && h.hop.Login.System != nil:
		return nil, errHandOver
	case lacking != "":
		return nil, failed(stepHostKey, h.hop, "the algorithms that the ssh option %s allows need %s", lacking, neededSSH)
	}
	var err error
	config.HostKeyAlgorithms, err = h.preferKnown(hostKeys)
	return config, err
}

// sshWouldAgree reports whether ssh_config allows an algorithm of the server's that the library lacks.
func (h *handshake) sshWouldAgree(mismatch *ssh.AlgorithmNegotiationError) bool {
	wanted := h.hop.Algorithms
	all := slices.Concat(wanted.Ciphers, wanted.MACs, wanted.KeyExchanges, wanted.HostKeys)
	return slices.ContainsFunc(mismatch.RequestedAlgorithms, func(name string) bool { return slices.Contains(all, name) })
}
