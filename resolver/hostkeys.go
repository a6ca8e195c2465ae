package resolver

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
)

func (b *hopBuilder) hostKeys() (err error) {
	if b.tunnelsTo(b.spec) {
		return nil
	}
	keys := &b.HostKeys
	b.From["host_key_checking"] = b.source("stricthostkeychecking")
	switch keys.Policy = strings.ToLower(cmp.Or(b.values.one("stricthostkeychecking"), "ask")); keys.Policy {
	case "true":
		keys.Policy = "yes"
	case "false", "off":
		keys.Policy = "no"
	case "yes", "no", "ask", "accept-new":
	default:
		return about(b.From["host_key_checking"], "StrictHostKeyChecking: unknown value %q", keys.Policy)
	}

	if alias := b.values.one("hostkeyalias"); alias != "" {
		if err := checkAddress(Var{Value: strings.NewReplacer("[", "", "]", "").Replace(alias), Source: b.source("hostkeyalias")}); err != nil {
			return err
		}
		keys.Names = []string{strings.ToLower(alias)}
	} else {
		// The second differs only for a jump host that the inventory gives an address, which is
		// the name under which Ansible's own logins to that host recorded its key.
		for _, host := range []string{b.values.one("hostname"), b.Host} {
			if host = strings.ToLower(host); b.Port != 22 {
				host = "[" + host + "]:" + strconv.Itoa(b.Port)
			}
			keys.Names = appendNew(keys.Names, host)
		}
	}

	own, err := b.knownHostsFiles("userknownhostsfile")
	if err != nil {
		return err
	}
	global, err := b.knownHostsFiles("globalknownhostsfile")
	if err != nil {
		return err
	}
	keys.Files, keys.Hash = slices.Concat(own, global), b.values.yes("hashknownhosts")
	// A stranger's inventory must not be able to append to a file of its choice.
	if o, _ := b.spec.args.first("userknownhostsfile"); len(own) > 0 && !o.by.Untrusted {
		keys.Record = own[0]
	}
	if revoked := b.values.one("revokedhostkeys"); revoked != "" && revoked != "none" {
		if keys.Revoked, err = b.expandPath(revoked, b.source("revokedhostkeys")); err != nil {
			return err
		}
	}
	if b.values.yes("nohostauthenticationforlocalhost") && b.Via == nil && b.Command == nil && net.ParseIP(b.Addresses[0]).IsLoopback() {
		keys.Policy, keys.Files, keys.Record = "no", nil, ""
	}

	keys.PinsFile, keys.ProjectPins, keys.Inventory = b.cfg.Caller.PinsFile(), b.cfg.Pins.Path, b.cfg.PinnedAs()
	keys.AllowSwap, err = b.allowed("swapped-key")
	return err
}

func (b *hopBuilder) knownHostsFiles(key string) ([]string, error) {
	var written []string
	o, given := b.spec.args.first(key)
	if given {
		written = o.fields()
	} else {
		// ssh -G joins the paths with spaces, and a path may have spaces of its own.
		for _, word := range strings.Fields(b.values.one(key)) {
			if len(written) == 0 || word[0] == '/' || word[0] == '~' {
				written = append(written, word)
			} else {
				written[len(written)-1] += " " + word
			}
		}
	}
	var paths []string
	for _, name := range written {
		if name == "none" {
			continue
		}
		path, err := b.expandPath(name, b.source(key))
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
