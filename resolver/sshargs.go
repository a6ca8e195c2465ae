package resolver

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/words"
)

// sshArgs is an ssh command line, with every flag turned into the option that it stands for.
type sshArgs struct {
	options    []option
	configFile option // -F
	stdio      string // -W
	operands   []string
}

type option struct {
	key   string // in lower case
	value string // in ssh_config's syntax
	by    Var    // what brought it
}

// flagOptions maps a flag to its option and value. An empty value is the flag's argument.
var flagOptions = map[byte][2]string{
	'4': {"addressfamily", "inet"}, '6': {"addressfamily", "inet6"},
	'A': {"forwardagent", "yes"}, 'a': {"forwardagent", "no"},
	'B': {"bindinterface"}, 'b': {"bindaddress"}, 'C': {"compression", "yes"}, 'c': {"ciphers"},
	'D': {"dynamicforward"}, 'E': {"logverbose"}, 'e': {"escapechar"}, 'g': {"gatewayports", "yes"},
	'I': {"pkcs11provider"}, 'i': {"identityfile"}, 'J': {"proxyjump"},
	'K': {"gssapiauthentication", "yes"}, 'k': {"gssapidelegatecredentials", "no"},
	'L': {"localforward"}, 'l': {"user"}, 'M': {"controlmaster", "yes"}, 'm': {"macs"},
	'N': {"sessiontype", "none"}, 'n': {"stdinnull", "yes"}, 'P': {"tag"}, 'p': {"port"},
	'q': {"loglevel", "quiet"}, 'R': {"remoteforward"}, 'S': {"controlpath"},
	'T': {"requesttty", "no"}, 't': {"requesttty", "yes"}, 'v': {"loglevel", "debug"}, 'w': {"tunneldevice"},
	'X': {"forwardx11", "yes"}, 'x': {"forwardx11", "no"}, 'Y': {"forwardx11trusted", "yes"},
	'y': {"syslogfacility", "user"}, '2': {"protocol", "2"},
	'o': {}, 'F': {}, 'W': {},
}

var optionAliases = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication",
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
	"hostbasedkeytypes":               "hostbasedacceptedalgorithms",
	"keepalive":                       "tcpkeepalive",
}

func (a *sshArgs) add(key, value string, by Var) {
	a.options = append(a.options, option{key, value, by})
}

// fromClients are the options that are taken from an ssh client's command line. The others are that client's
// own business, or would choose the host or the credentials, which is the inventory's.
var fromClients = strings.Fields(`addressfamily bindaddress bindinterface connecttimeout connectionattempts serveraliveinterval
	serveralivecountmax stricthostkeychecking userknownhostsfile globalknownhostsfile revokedhostkeys knownhostscommand
	ciphers macs kexalgorithms hostkeyalgorithms pubkeyacceptedalgorithms casignaturealgorithms requiredrsasize
	preferredauthentications pubkeyauthentication passwordauthentication kbdinteractiveauthentication`)

func (a *sshArgs) addClients(flags []string) error {
	var all sshArgs
	err := all.parse(flags, Var{Name: "ssh", Source: fromCommandLine})
	a.options = append(a.options, slices.DeleteFunc(all.options, func(o option) bool { return !slices.Contains(fromClients, o.key) })...)
	return err
}

// first returns the earliest option with one of these keys, which is the one that ssh would use.
func (a *sshArgs) first(keys ...string) (option, bool) {
	if i := slices.IndexFunc(a.options, func(o option) bool { return slices.Contains(keys, o.key) }); i >= 0 {
		return a.options[i], true
	}
	return option{}, false
}

// addLine adds the arguments in a variable such as ansible_ssh_common_args. Its errors do not
// quote them, since a ProxyCommand among them may hold a password.
func (a *sshArgs) addLine(v Var) error {
	argv, err := words.Split(v.Value)
	if err != nil {
		return fault.At(v.Source, "%s: %v", v.Name, err)
	}
	if err := a.parse(argv, v); err != nil {
		return err
	}
	if len(a.operands) > 0 || a.stdio != "" {
		return fault.At(v.Source, "%s: it holds a word that is not an ssh option", v.Name).
			WithHint(`quote a value that has spaces, as in -o ProxyCommand="ssh -W %%h:%%p bastion"`)
	}
	return nil
}

func (a *sshArgs) parse(argv []string, by Var) error {
	for i := 0; i < len(argv); i++ {
		word := argv[i]
		if word == "--" {
			a.operands = append(a.operands, argv[i+1:]...)
			break
		}
		if len(word) < 2 || word[0] != '-' {
			a.operands = append(a.operands, word)
			continue
		}
		for rest := word[1:]; rest != ""; {
			flag := rest[0]
			meaning, known := flagOptions[flag]
			if !known {
				return fault.At(by.Source, "%s: pinhop does not support the ssh flag -%c", by.Name, flag)
			}
			if rest = rest[1:]; meaning[1] != "" {
				a.addSwitch(meaning[0], meaning[1], by)
				continue
			}
			if rest == "" {
				if i++; i == len(argv) {
					return fault.At(by.Source, "%s: the ssh flag -%c lacks its argument", by.Name, flag)
				}
				rest = argv[i]
			}
			a.addFlag(flag, meaning[0], rest, by)
			break
		}
	}
	return nil
}

// addSwitch adds a flag without an argument. These beat -o, and the last one wins.
func (a *sshArgs) addSwitch(key, value string, by Var) {
	if before, _ := a.first(key); key == "requesttty" && value == "yes" && (before.value == "yes" || before.value == "force") {
		value = "force"
	}
	a.options = slices.Insert(a.options, 0, option{key, value, by})
}

func (a *sshArgs) addFlag(flag byte, key, argument string, by Var) {
	switch flag {
	case 'F':
		a.configFile = option{"-F", argument, by}
	case 'W':
		a.stdio = argument
	case 'o':
		argument = strings.TrimSpace(argument)
		end := strings.IndexAny(argument+" ", "= \t")
		key = strings.ToLower(argument[:end])
		if alias, ok := optionAliases[key]; ok {
			key = alias
		}
		a.add(key, strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(argument[end:]), "=")), by)
	case 'i', 'l':
		a.add(key, quoteOption(argument), by)
	default:
		a.add(key, argument, by)
	}
}

// quoteOption returns the ssh_config word that means exactly text.
func quoteOption(text string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`) + `"`
}

// fields returns an option's words.
func (o option) fields() []string {
	fields, err := words.Split(o.value)
	if err != nil {
		return []string{o.value}
	}
	return fields
}

func (o option) text() string { return strings.Join(o.fields(), " ") }
