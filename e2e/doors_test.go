package e2e_test

import (
	"cmp"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/pinhop/pinhop/internal/testbed"
)

// way is a bed in which `ssh db` takes one way to one kind of server.
type way struct {
	*bed
	door     string // "plain" for none
	dropbear bool
	data     string // what the file "noise" holds
}

// TestDoorsDoWhatPlainSSHDoes holds both doors and plain ssh to the same results.
func TestDoorsDoWhatPlainSSHDoes(t *testing.T) {
	t.Parallel()
	for client, folder := range testbed.SSHClients(t) {
		for _, server := range []string{"openssh", "dropbear"} {
			for _, door := range []string{"plain", "pinned", "control"} {
				t.Run(client+"/"+server+"/"+door, func(t *testing.T) {
					t.Parallel()
					w := newWay(t, folder, door, server == "dropbear")
					w.commands()
					w.transfers()
					w.forwards()
					w.agents()
					w.NeedsRemoteTerminal()
					w.shell(t)
					w.tookItsDoor()
				})
			}
		}
	}
}

func newWay(t *testing.T, client, door string, dropbear bool) *way {
	w := &way{bed: testbed.WithPinhop(t), door: door, dropbear: dropbear}
	w.Start(host{Name: "db", Dropbear: dropbear, Alias: "deploy"})
	w.Write("hosts", "db ansible_host=<db>")
	w.data = noise(w.bed)
	withBlock(w.bed)
	// That option is Debian's default, which other builds of ssh do not know.
	flags := "-oIgnoreUnknown=GSSAPIAuthentication "
	switch door {
	case "plain":
		w.SSHConfig("Host db\nHostName <db>\nKexAlgorithms curve25519-sha256")
		w.UseSSH(client, flags)
	case "pinned":
		w.UseSSH(client, flags+"-oControlPath=none")
	case "control":
		w.UseSSH(client, flags)
		w.Run("sh", "-ec", "ssh db true; ssh deploy@db true").Succeeds()
	}
	return w
}

func (w *way) tookItsDoor() {
	firstCalls := 0
	entries := logged(w.bed)
	for _, entry := range entries {
		if entry.Door != w.door {
			firstCalls++
		}
	}
	if want := map[string]int{"control": 2}[w.door]; firstCalls != want || (len(entries) == 0) != (w.door == "plain") {
		w.T.Errorf("%d of %d sessions took another door, not %d", firstCalls, len(entries), want)
	}
}

type result struct {
	status         int
	stdout, stderr string
}

func (w *way) gives(script string, want result) {
	w.T.Helper()
	want.stdout = w.Text(want.stdout)
	done := w.Run("sh", "-c", script)
	if got := (result{done.Status, done.Stdout, done.Stderr}); got != want {
		w.T.Errorf("%s\ngives %+v, not %+v", script, got, want)
	}
}

func (w *way) commands() {
	sent := map[bool]string{false: "sent set"}[w.dropbear] // which takes no variables
	w.gives(`LC_ONE=sent OTHER=kept ssh -oSetEnv=LC_TWO=set db 'echo $USER $LC_ONE $LC_TWO $OTHER; echo err >&2; exit 3'`,
		result{3, strings.TrimSpace("<user> "+sent) + "\n", "err\n"})
	w.gives(`ssh -l deploy db 'echo $USER; kill -TERM $$'`, result{255, "deploy\n", ""})
	// Each way ends without the other: the first command answers after EOF, the second reads after its own.
	w.gives(`echo 'tr a-z A-Z <<END; echo late
		shell
		END' | ssh -T db`, result{0, "SHELL\nlate\n", ""})
	w.gives(`mkfifo gate; { cat gate; echo after; } | ssh db 'exec >&- 2>&-; echo before > <dir>/gate; cat > got'; cat <hosts>/db/got`,
		result{0, "before\nafter\n", ""})
	w.gives(`yes | ssh db 'head -1'`, result{0, "y\n", ""})
	if !w.dropbear { // which is never told that nobody reads, and so goes on
		w.gives(`ssh db 'yes 2> /dev/null' | head -1`, result{0, "y\n", ""})
	}
}

func (w *way) transfers() {
	testbed.Program(w.T, "rsync")
	testbed.Program(w.T, "git")
	w.gives(`set -e
		scp noise db:by-sftp
		scp -O db:by-sftp by-scp
		printf 'rename by-sftp renamed\nget renamed by-batch\n' | sftp -b - db > /dev/null
		rsync noise db:by-rsync
		ssh db 'tee by-pipe' < noise > back
		git init -q --bare <hosts>/db/repo; git init -q work; cp noise work; git -C work add noise
		git -C work -c user.name=test -c user.email=test@example.com commit -qm noise
		git -C work push -q db:repo HEAD:refs/heads/pushed
		git clone -q -b pushed ssh://db/~/repo clone`, result{})
	for _, name := range []string{"<hosts>/db/renamed", "by-scp", "by-batch", "<hosts>/db/by-rsync", "<hosts>/db/by-pipe", "back", "clone/noise"} {
		if w.Read(name) != w.data {
			w.T.Errorf("%s is not what was sent", name)
		}
	}
}

func (w *way) agents() {
	one, two := w.AgentWith("one"), w.AgentWith("two")
	const list = `'test -z "$SSH_AUTH_SOCK" && echo none || ssh-add -L | cut -d" " -f1,2'`
	// The first session stays open meanwhile, so that a connection with its agent is there to be mistaken.
	w.gives(`mkfifo hold held; export SSH_AUTH_SOCK=`+one+`
		ssh -A db `+list+`'; echo > <dir>/held; cat <dir>/hold' > first < /dev/null &
		read line < held
		ssh db `+list+`
		ssh -oForwardAgent=`+two+` db `+list+`
		: > hold; wait; cat first`, result{0, "none\n" + w.Public("two") + w.Public("one"), ""})
}

func (w *way) shell(t *testing.T) {
	term := onTerminal(t, w.bed, "TERM=vt220", "ssh", "db")
	term.answer("", "PS1='rea''dy> '; echo $TERM $(stty size)\n")
	term.answer("vt220 31 101", "")
	testbed.Must(t, pty.Setsize(term.File, &pty.Winsize{Rows: 40, Cols: 120}))
	term.answer("", `sh -c 'until [ "$(stty size)" = "40 120" ]; do sleep 0.01; done; echo re"sized"; exec sleep 999'`+"\n")
	term.answer("resized", "\x03")
	term.answer("^C", "echo status $?\n")
	term.answer("status 130", "cat > typed\n~~one ~.\n~two\n\x04echo writ''ten\n")
	term.answer("written", "~.")
	if err := term.wait(); cmp.Or(err, io.EOF).Error() != "exit status 255" {
		t.Errorf("~. ended ssh with %v", err)
	}
	if typed := w.Host("db").Read("typed"); typed != "~one ~.\n~two\n" {
		t.Errorf("the host got %q", typed)
	}
}
