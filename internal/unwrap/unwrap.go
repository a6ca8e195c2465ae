// Package unwrap takes out of an environment what `pinhop wrap` put there, so that its values do not
// pass for the user's. It may import config.
package unwrap

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
)

// Variable holds wrap's settings, as a JSON object. Its "replaced" has a Replacement for each variable.
const Variable = "PINHOP_WRAP"

// Replacement is the value that wrap gave a variable, and the user's, if there was one.
type Replacement struct {
	Ours   string  `json:"ours"`
	Theirs *string `json:"theirs"`
}

// Env returns env with the user's values back in place.
func Env(env []string) []string {
	wrapped := config.Caller{Env: env}
	var settings struct{ Replaced map[string]Replacement }
	if json.Unmarshal([]byte(wrapped.Getenv(Variable)), &settings) != nil {
		return env
	}
	env = slices.Clone(env)
	for name, r := range settings.Replaced {
		if now, set := wrapped.LookupEnv(name); !set || now != r.Ours {
			continue
		}
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if r.Theirs != nil {
			env = append(env, name+"="+*r.Theirs)
		}
	}
	return env
}
