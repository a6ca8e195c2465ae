package remote_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// eachMethod runs a test on a host that takes files by SFTP, and then by a pipe.
func eachMethod(t *testing.T, test func(t *testing.T, b *testbed.Bed, h remote.Host)) {
	t.Parallel()
	b, p := testbed.New(t), pool.New()
	defer p.Close()
	b.Hosts("db")
	b.Write("pinhop.yaml", "inventory: hosts")
	b.Write("hosts", "sftp\npiped\n[all:vars]\nansible_host=<db>\nansible_ssh_transfer_method={{ inventory_hostname }}")
	cfg, err := config.Load(b.Caller())
	testbed.Must(t, err)
	for _, method := range []string{"sftp", "piped"} {
		route, err := resolver.New().Resolve(t.Context(), cfg, resolver.Request{Name: method})
		testbed.Must(t, err)
		t.Run(method, func(t *testing.T) { test(t, b, remote.Host{Pool: p, Route: route}) })
	}
}

func TestEndlessFilesAndOutputAreRefused(t *testing.T) {
	eachMethod(t, func(t *testing.T, b *testbed.Bed, h remote.Host) {
		const most = 64 << 10
		b.Write("full", strings.Repeat("x", most))
		b.Write("over", strings.Repeat("x", most+1))
		for _, path := range []string{"/dev/zero", b.Path("over")} {
			var got bytes.Buffer
			_, err := h.Fetch(t.Context(), path, &got, most)
			if testbed.Fails(t, err, "larger than 64 KiB"); got.Len() > most {
				t.Errorf("%d bytes of %s came", got.Len(), path)
			}
		}
		_, err := h.Run(t.Context(), remote.Command{Line: "yes >&2", Stdout: io.Discard, Stderr: io.Discard, MaxOutput: most})
		testbed.Fails(t, err, "printed more than 64 KiB")
		_, err = h.Fetch(t.Context(), b.Path("full"), io.Discard, most)
		testbed.Must(t, err)
	})
}

func TestPutKeepsTheModeAndTheLinksOfWhatItReplaces(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ *testbed.Bed, h remote.Host) {
		dir := t.TempDir()
		testbed.Must(t, os.WriteFile(dir+"/it's old", []byte("a longer text"), 0o640))
		testbed.Must(t, os.Symlink("it's old", dir+"/link"))
		for _, name := range []string{"it's old", "link"} {
			testbed.Must(t, h.Put(t.Context(), dir+"/"+name, strings.NewReader(name)))
			got, _ := os.ReadFile(dir + "/it's old")
			info, _ := os.Stat(dir + "/it's old")
			if left, _ := os.ReadDir(dir); string(got) != name || info.Mode() != 0o640 || len(left) != 2 {
				t.Errorf("the file holds %q with the mode %v, among %v", got, info.Mode(), left)
			}
		}
	})
}
