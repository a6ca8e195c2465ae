package modules

import (
	"errors"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// concealPassword takes the password out of the result, and out of the error that it returns, as Ansible does.
func (c *Call) concealPassword(err error) error {
	password := c.Args.Text("url_password")
	if password == "" {
		return err
	}
	var conceal func(v any) any
	conceal = func(v any) any {
		switch v := v.(type) {
		case string:
			if v == password {
				return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
			}
			return strings.ReplaceAll(v, password, "********")
		case *value.List:
			for i, item := range v.Items {
				v.Items[i] = conceal(item)
			}
		case *value.Map:
			for _, e := range v.Entries() {
				v.Put(e.Key, conceal(e.Value))
			}
		}
		return v
	}
	if conceal(c.Result); err == nil || errors.As(err, new(Declined)) || fault.IsUnreachable(err) || !strings.Contains(err.Error(), password) {
		return err
	}
	return failf("%s", conceal(err.Error()))
}
