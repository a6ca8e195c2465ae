package modules

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// putArchives makes a.tgz and a.zip in the project.
func putArchives(b *fileBed) {
	when := time.Unix(1_600_000_001, 0)
	tree := fstest.MapFS{
		"top":        {Mode: os.ModeDir | 0o755, ModTime: when},
		"top/-a $b*": {Data: []byte("one"), Mode: 0o644, ModTime: when},
		"top/é":      {Data: []byte("two"), Mode: 0o600, ModTime: when},
	}
	var tarred, zipped bytes.Buffer
	packer := gzip.NewWriter(&tarred)
	tarWriter, zipWriter := tar.NewWriter(packer), zip.NewWriter(&zipped)
	for _, err := range []error{tarWriter.AddFS(tree), tarWriter.Close(), packer.Close(), zipWriter.AddFS(tree), zipWriter.Close()} {
		testbed.Must(b, err)
	}
	b.put(b.project, "a.tgz", tarred.String(), 0o644)
	b.put(b.project, "a.zip", zipped.String(), 0o644)
}

func TestUnarchiveUnpacksOnlyWhatDiffers(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		putArchives(b)
		if b.tools.Path == folderOf(b.tools.Shell) {
			b.declinesFor("GNU tar", "unarchive", "src", "a.tgz", "dest", b.host)
			b.declinesFor("Info-ZIP", "unarchive", "src", "a.zip", "dest", b.host)
			return
		}
		testbed.Program(b.T, "unzip")
		unpacked := []string{"top/ 755", `top/-a $b* 644 "one"`, `top/é 600 "two"`}
		result := b.runIn(2, "unarchive", "src", "a.tgz", "dest", b.host, "list_files", true)
		b.same("files", value.Repr(result.Value("files")), `['top/', 'top/-a $b*', 'top/é']`)
		b.same("changed", b.runIn(1, "unarchive", "src", "a.tgz", "dest", b.host).Value("changed"), false)
		b.holds(unpacked...)
		b.same("changed", b.runIn(2, "unarchive", "src", "a.tgz", "dest", b.host, "mode", "go=").Value("changed"), true)
		b.holds("top/ 700", `top/-a $b* 600 "one"`, `top/é 600 "two"`)

		testbed.Must(b, os.RemoveAll(b.host+"/top"))
		fromZip := []any{"src", b.project + "/a.zip", "remote_src", true, "dest", b.host}
		b.converges("unarchive", fromZip...)
		testbed.Must(b, os.Chtimes(b.put(b.host, "top/é", "TWO", 0o600), time.Time{}, time.Unix(1_600_000_001, 0)))
		b.same("diff", value.Repr(b.converges("unarchive", fromZip...).Value("diff")), `{'prepared': '.fc......?? top/é\n'}`)
		b.holds(unpacked...)

		b.same("skipped", b.runIn(1, "unarchive", "src", "a.tgz", "dest", b.host, "creates", b.host+"/top").Value("skipped"), true)
		b.fails("must be an existing dir", "unarchive", "src", "a.tgz", "dest", b.host+"/none")
		b.declinesFor("--to-stdout", "unarchive", "src", "a.tgz", "dest", b.host, "extra_opts", "--to-stdout")
		b.declinesFor("keep_newer", "unarchive", "src", "a.zip", "dest", b.host, "keep_newer", true)
		b.declinesFor("nothing to unpack", "unarchive", "src", b.put(b.project, "text", strings.Repeat("x", 2000), 0o644), "dest", b.host)
		b.same("litter", b.listing(b.temp), "")
	})
}

func TestUnarchiveDownloads(t *testing.T) {
	t.Parallel()
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	putArchives(b)
	server := httptest.NewServer(http.FileServer(http.Dir(b.project)))
	defer server.Close()
	b.run("unarchive", "src", server.URL+"/a.tgz", "remote_src", true, "dest", b.host, "extra_opts", "--strip-components=1")
	b.holds(`-a $b* 644 "one"`, `é 600 "two"`)
	b.fails("404", "unarchive", "src", server.URL+"/none.tgz", "remote_src", true, "dest", b.host)
	b.same("litter", b.listing(b.temp), "")
}
