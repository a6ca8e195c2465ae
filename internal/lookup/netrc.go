package lookup

import (
	"cmp"
	"net/url"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/words"
)

// netrcLogin returns what the caller's .netrc has for a host, or nil.
func netrcLogin(caller config.Caller, host string) *url.Userinfo {
	data, _ := textfile.Bytes(cmp.Or(caller.Getenv("NETRC"), caller.ExpandHome("~/.netrc"))) // most people have none
	var tokens []string
	for _, line := range splitLines(string(data)) {
		if found, err := words.Split(line.(string)); err == nil && len(found) > 0 && found[0] != "" && found[0][0] != '#' {
			tokens = append(tokens, found...)
		}
	}
	machines, fields := map[string]map[string]string{}, map[string]string{}
	for i := 0; i+1 < len(tokens); i++ {
		switch token := tokens[i]; token {
		case "default":
			fields = map[string]string{}
			machines[""] = fields
		case "machine":
			i, fields = i+1, map[string]string{}
			machines[tokens[i]] = fields
		case "login", "user", "password", "account":
			i++
			fields[token] = tokens[i]
		}
	}
	if fields = machines[host]; fields == nil {
		fields = machines[""]
	}
	if fields["password"] == "" {
		return nil
	}
	return url.UserPassword(cmp.Or(fields["login"], fields["user"]), fields["password"])
}
