package resolver

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/sshblock"
)

// Ansible's default, and a keepalive that notices a silent host within a minute.
const (
	defaultTimeout = 10 * time.Second
	defaultAlive   = 15 * time.Second
)

// hopSpec is one ssh command line: the target's, or a jump host's.
type hopSpec struct {
	name   string
	host   Var // the destination on that command line
	args   *sshArgs
	listed bool
	jump   bool
	// address, for a jump host, is the inventory's address for its name. It replaces ssh's.
	address Var
}

func (j *job) tunnelsTo(spec hopSpec) bool { return !spec.jump && j.req.Purpose == ForTunnel }

// hopBuilder holds what ssh makes of one command line while a Hop is filled in from it.
type hopBuilder struct {
	*job
	*Hop
	spec             hopSpec
	values, defaults sshValues
	commandAsWritten string
}

// hop is steps three and four, for the target and again for each jump host.
func (j *job) hop(spec hopSpec) (*Hop, sshValues, error) {
	b := hopBuilder{job: j, spec: spec, Hop: &Hop{Name: spec.name, From: map[string]string{}}}
	for _, step := range []func() error{b.askSSH, b.endpoint, b.proxy, b.addresses, b.credentials, b.hostKeys} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	return b.Hop, b.values, nil
}

func (b *hopBuilder) askSSH() (err error) {
	// As ssh does, take a user from the destination. Every other source of one comes first.
	if at := strings.LastIndex(b.spec.host.Value, "@"); at > 0 {
		b.spec.args.add("user", quoteOption(b.spec.host.Value[:at]), b.spec.host)
		b.spec.host.Value = b.spec.host.Value[at+1:]
	}
	if err := checkAddress(b.spec.host); err != nil {
		return err
	}
	for _, o := range b.spec.args.options {
		if o.key == "user" && !validUser(o.text()) {
			return about(o.by.Source, "%q cannot be a user name", o.text())
		}
	}
	if err := b.reviewArgs(b.spec); err != nil {
		return err
	}
	if b.values, err = b.sshConfig(b.spec.host.Value, b.spec.args); err != nil {
		return err
	}
	if b.values.one("user") == sshblock.User {
		return fault.New("the pinhop block in ssh_config hides your own settings for %q", b.Name).
			WithHint("it needs a working $SHELL; if you have changed shells, run `pinhop ssh-config` again")
	}
	if b.defaults, err = b.sshDefaults(); err != nil {
		return err
	}
	return b.reviewConfig(b.spec, b.values, b.defaults)
}

// about returns an error that starts with its source, if that is a place to look.
func about(source, format string, args ...any) *fault.Error {
	if source == "default" || source == "" {
		return fault.New(format, args...)
	}
	return fault.At(source, format, args...)
}

// source says where ssh's value for an option came from.
func (b *hopBuilder) source(key string) string {
	if o, ok := b.spec.args.first(key); ok {
		return o.by.Source
	}
	if !slices.Equal(b.values[key], b.defaults[key]) {
		return fromSSHConfig
	}
	return "default"
}

func (b *hopBuilder) number(key string) int {
	n, _ := strconv.Atoi(b.values.one(key)) // "none" is zero
	return n
}

func (b *hopBuilder) endpoint() error {
	b.Host, b.From["host"] = b.values.one("hostname"), b.spec.host.Source
	if !strings.EqualFold(b.Host, b.spec.host.Value) {
		b.From["host"] = b.source("hostname")
	}
	if address := b.spec.address; address.Value != "" {
		if err := checkAddress(address); err != nil {
			return err
		}
		values, err := b.sshConfig(address.Value, &sshArgs{configFile: b.spec.args.configFile})
		if err != nil {
			return err
		}
		b.Host, b.From["host"] = values.one("hostname"), address.Source
	}
	if err := checkAddress(Var{Value: b.Host, Source: b.From["host"]}); err != nil {
		return err
	}
	b.Port, b.From["port"] = b.number("port"), b.source("port")
	if b.Port < 1 || b.Port > 65535 {
		return about(b.From["port"], "%q is not a port", b.values.one("port"))
	}
	b.User, b.From["user"] = b.values.one("user"), b.source("user")
	b.Bind = b.values.one("bindaddress")
	b.Timing = Timing{
		Connect:    cmp.Or(time.Duration(b.number("connecttimeout"))*time.Second, defaultTimeout),
		Attempts:   max(1, b.number("connectionattempts")),
		Alive:      cmp.Or(time.Duration(b.number("serveraliveinterval"))*time.Second, defaultAlive),
		AliveCount: cmp.Or(b.number("serveralivecountmax"), 3),
		Idle:       b.cfg.IdleTimeout,
	}
	return nil
}

// addresses is step three.
func (b *hopBuilder) addresses() error {
	addresses, from, err := b.lookup(b.Host, b.Via != nil || b.Command != nil)
	var missing *dnsError
	if errors.As(err, &missing) {
		return b.unresolved(missing)
	} else if err != nil {
		return err
	}
	family := b.values.one("addressfamily")
	b.Addresses = slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		ip, err := netip.ParseAddr(address)
		return err == nil && (family == "inet" && !ip.Is4() || family == "inet6" && ip.Is4())
	})
	if len(b.Addresses) == 0 {
		return about(b.source("addressfamily"), "%q has no address of the family %s", b.Host, family)
	}
	b.From["address"] = cmp.Or(from, b.From["host"])
	if b.Command != nil {
		return b.expandCommand()
	}
	return nil
}

func (b *hopBuilder) unresolved(cause *dnsError) error {
	err := fault.New("cannot reach %q: DNS: %q %s", b.Name, b.Host, cause.summary).
		WithHint("give it an ansible_host, or a line in one of hosts_files")
	if b.spec.jump {
		err.Summary = "cannot reach the jump host " + strings.TrimPrefix(err.Summary, "cannot reach ")
	}
	err.Details, err.Unreachable = cause.tried, true
	if from := b.From["host"]; from != "default" {
		err = err.WithDetail("the name is from %s", from)
	}
	if b.spec.listed || b.spec.jump {
		return err
	}
	err.Summary += ", and the inventory has no such host"
	hosts, _ := b.inv.Hosts(b.ctx) // only to improve the hint
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	if len(hosts) == 0 {
		return err.WithHint("name an inventory with -i, or with inventory: in pinhop.yaml")
	}
	return err.WithHint("add it to the inventory, or to one of hosts_files").DidYouMean(b.Name, names)
}

// checkAddress keeps out whatever a shell or ssh would read as more than a name.
func checkAddress(address Var) error {
	var problem string
	host := address.Value
	odd := strings.IndexFunc(host, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_:%+/=", r)
	})
	switch {
	case host == "":
		problem = "it is empty"
	case host[0] == '-':
		problem = "it would pass for an option"
	case len(host) > 255:
		problem = "it is too long"
	case odd >= 0:
		problem = "it holds " + strconv.QuoteRune([]rune(host[odd:])[0])
	default:
		return nil
	}
	return about(address.Source, "%q cannot be an address: %s", host, problem)
}

// validUser is at least as strict as OpenSSH 9.6, which may put the name on a shell's command line.
func validUser(user string) bool {
	return user != "" && user[0] != '-' && !strings.Contains(user, " -") && !strings.HasSuffix(user, `\`) &&
		!strings.ContainsAny(user, "'`\";&<>|(){}") && !strings.ContainsFunc(user, unicode.IsControl)
}
