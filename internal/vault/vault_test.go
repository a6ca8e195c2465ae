package vault_test

import (
	"context"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/vault"
)

func TestEachOpensWhatTheOtherSealed(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("ansible.cfg", "")
	b.Write("pw", "sésame\n")
	for label, text := range map[string]string{"default": "exactly 16 bytes", "prod": "é\n\n"} {
		b.Write("theirs", text)
		b.Run(testbed.Program(t, "ansible-vault"), "encrypt", "--vault-id", label+"@pw", "theirs").Succeeds()
		if got, err := vault.Decrypt(strings.ReplaceAll(b.Read("theirs"), "\n", " \r\n"), "sésame"); got != text {
			t.Errorf("got %q, %v", got, err)
		}
		b.Write("ours", vault.Encrypt(text, "sésame", label, ""))
		b.Run(testbed.Program(t, "ansible-vault"), "decrypt", "--vault-id", "pw", "ours").Succeeds()
		if b.Read("ours") != text {
			t.Errorf("Ansible read %q", b.Read("ours"))
		}
	}
}

func TestWherePasswordsComeFrom(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write("right", " sesame \n")
	b.Write("wrong", "hush")
	b.Script("script", "echo sesame")
	b.Script("broken", "echo locked >&2; exit 1")
	b.Script("keyring-client.sh", `[ "$*" = "--vault-id prod" ] && echo sesame`)
	b.Write("conf/pw", "sesame")
	b.Write("conf/file.cfg", "[defaults]\nvault_password_file = pw")
	b.Write("conf/list.cfg", "[defaults]\nvault_identity_list = dev@../wrong, prod@pw")
	sealed := vault.Encrypt("text", "sesame", "prod", "")
	for _, c := range []struct{ ids, env, says string }{
		{ids: "right"}, {ids: "wrong missing broken dev@right"}, {ids: "script"}, {ids: "prod@keyring-client.sh"}, {ids: "prod@prompt"},
		{env: "ANSIBLE_CONFIG=conf/file.cfg"}, {env: "ANSIBLE_CONFIG=conf/list.cfg"}, {env: "ANSIBLE_ASK_VAULT_PASS=yes"},
		{says: "there is no password"},
		{ids: "wrong missing", says: "the password from wrong does not fit; missing: no such file"},
		{ids: "broken", says: "broken: the program failed"},
		{ids: "dev@right", env: "ANSIBLE_VAULT_ID_MATCH=1", says: "there is no password"},
	} {
		caller := b.Caller()
		caller.VaultIDs, caller.Env = strings.Fields(c.ids), append([]string{c.env}, b.Env...)
		cfg, err := config.Load(caller)
		testbed.Must(t, err)
		keyring := vault.Keyring{Config: cfg, Memory: new(vault.Memory), Ask: func(context.Context, string, bool) (string, error) { return "sesame", nil }}
		text, err := keyring.Open(t.Context(), sealed)
		if c.says != "" {
			testbed.Fails(t, err, c.says)
		} else if text != "text" {
			t.Errorf("%+v: got %q, %v", c, text, err)
		}
	}
}
