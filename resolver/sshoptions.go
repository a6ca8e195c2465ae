package resolver

import (
	"path"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// treatment is what pinhop does with an ssh option.
type treatment int

const (
	unsupported treatment = iota // refused by name; so is any option that is not listed
	honoured
	bySystem // honoured by the system's ssh, for a login that needs it
	inert    // cannot change where or as whom work runs, or is a login method that may prove unnecessary
	// An ssh client that asks for these carries them out itself, and a jump host gets no session.
	// For a task, nobody would.
	sessionOnly
)

type optionInfo struct {
	name      string
	treatment treatment
}

// sshOptions is keyed by the name in lower case.
var sshOptions = func() map[string]optionInfo {
	options := map[string]optionInfo{}
	for treatment, names := range map[treatment]string{
		honoured: `AddressFamily BatchMode BindAddress CanonicalDomains CanonicalizeFallbackLocal
			CanonicalizeHostname CanonicalizeMaxDots CanonicalizePermittedCNAMEs CASignatureAlgorithms
			CertificateFile Ciphers ClearAllForwardings ConnectionAttempts ConnectTimeout ForwardAgent
			GlobalKnownHostsFile HashKnownHosts HostKeyAlgorithms HostKeyAlias HostName IdentitiesOnly
			IdentityAgent IdentityFile KbdInteractiveAuthentication KexAlgorithms MACs
			NoHostAuthenticationForLocalhost PasswordAuthentication Port PreferredAuthentications ProxyCommand
			ProxyJump ProxyUseFdpass PubkeyAcceptedAlgorithms PubkeyAuthentication RequestTTY RequiredRSASize
			RevokedHostKeys SendEnv ServerAliveCountMax ServerAliveInterval SetEnv StrictHostKeyChecking Tag User
			UserKnownHostsFile`,
		bySystem: `GSSAPIAuthentication GSSAPIClientIdentity GSSAPIDelegateCredentials GSSAPIServerIdentity
			GSSAPITrustDns PKCS11Provider SecurityKeyProvider`,
		inert: `AddKeysToAgent ChannelTimeout CheckHostIP Compression CompressionLevel ControlMaster ControlPath
			ControlPersist EnableEscapeCommandline EnableSSHKeysign EscapeChar ExitOnForwardFailure
			FingerprintHash ForwardX11 ForwardX11Timeout ForwardX11Trusted GatewayPorts GSSAPIKexAlgorithms
			GSSAPIKeyExchange GSSAPIRenewalForcesRekey HostbasedAcceptedAlgorithms
			HostbasedAuthentication IgnoreUnknown IPQoS KbdInteractiveDevices LogLevel LogVerbose
			NumberOfPasswordPrompts ObscureKeystrokeTiming PermitLocalCommand PermitRemoteOpen
			Protocol RekeyLimit StreamLocalBindMask StreamLocalBindUnlink SyslogFacility
			TCPKeepAlive UpdateHostKeys UseKeychain UseRoaming VerifyHostKeyDNS VersionAddendum VisualHostKey
			WarnWeakCrypto XAuthLocation
			Cipher FallBackToRsh RhostsAuthentication RhostsRSAAuthentication RSAAuthentication UsePrivilegedPort UseRsh`,
		sessionOnly: `DynamicForward ForkAfterAuthentication LocalCommand LocalForward RemoteCommand
			RemoteForward SessionType StdinNull Tunnel TunnelDevice`,
		unsupported: `BindInterface KnownHostsCommand RefuseConnection`,
	} {
		for _, name := range strings.Fields(names) {
			options[strings.ToLower(name)] = optionInfo{name, treatment}
		}
	}
	return options
}()

// cancels reports whether an option turns off what pinhop could not do, as RemoteCommand=none does.
func (o option) cancels() bool {
	return sshOptions[o.key].treatment == sessionOnly && o.key != "sessiontype" && slices.Contains([]string{"none", "no", "false"}, strings.ToLower(o.text())) ||
		o.key == "sessiontype" && o.text() == "default"
}

// ignores reports whether IgnoreUnknown covers an option.
func (a *sshArgs) ignores(key string) bool {
	o, _ := a.first("ignoreunknown")
	return slices.ContainsFunc(strings.Split(strings.ToLower(o.text()), ","), func(pattern string) bool {
		matches, _ := path.Match(pattern, key) // a bad pattern matches nothing
		return matches
	})
}

// reviewArgs refuses the options on a command line that pinhop cannot honour, and notes the inert ones.
func (j *job) reviewArgs(spec hopSpec) error {
	for _, o := range spec.args.options {
		if _, known := sshOptions[o.key]; o.cancels() || !known && spec.args.ignores(o.key) {
			continue
		} else if !known {
			var names []string
			for _, info := range sshOptions {
				names = append(names, info.name)
			}
			slices.Sort(names)
			err := fault.At(o.by.Source, "%s: unknown ssh option %q", o.by.Name, o.key)
			if nearest := fault.Nearest(o.key, names); nearest != "" {
				err = err.WithHint("did you mean %s?", nearest)
			}
			return err
		}
		if err := j.review(spec, o.key, o.by.Source); err != nil {
			return err
		}
	}
	return nil
}

// reviewConfig does the same for what ssh_config sets.
func (j *job) reviewConfig(spec hopSpec, values, defaults sshValues) error {
	var set []string
	for key := range values {
		if key != "host" && !slices.Equal(values[key], defaults[key]) {
			set = append(set, key)
		}
	}
	slices.Sort(set)
	for _, key := range set {
		switch {
		case key == "localcommand" && !values.yes("permitlocalcommand"):
		case key == "localforward" || key == "dynamicforward": // there for interactive logins; a task cannot see them
			j.noEffect(sshOptions[key].name, fromSSHConfig)
		default:
			if err := j.review(spec, key, fromSSHConfig); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) review(spec hopSpec, key, source string) error {
	info, known := sshOptions[key]
	if !known {
		info.name = key
	}
	switch {
	case info.treatment == honoured, info.treatment == bySystem:
	case j.tunnelsTo(spec) && key != "bindinterface": // the client's own ssh logs in
	case info.treatment == inert,
		info.treatment == sessionOnly && (spec.jump || j.req.Purpose != ForTask):
		j.noEffect(info.name, source)
	default:
		return fault.At(source, "pinhop does not support the ssh option %s, which is set for %q", info.name, spec.name).
			WithHint("remove it for this host")
	}
	return nil
}
