package modules

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func TestCopyConverges(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.project, "files/src", "\x00\xff%\\n\n", 0o751)
		b.put(b.project, "files/vault", "$ANSIBLE_VAULT;1.1;AES256\n", 0o644)
		b.put(b.project, "templates/t.j2", "[% if 1 %]\né{{ 1 }}\n[% endif %]\n", 0o644)
		b.converges("copy", "src", "src", "dest", "kept", "mode", "preserve")
		b.converges("copy", "content", value.MapOf("a", true), "dest", "kept")
		b.converges("copy", "src", "src", "dest", "new/folder/", "directory_mode", "700", "mode", "0604")
		b.converges("copy", "src", "src", "dest", "new", "mode", "u=rw,go=")
		b.converges("copy", "src", "src", "dest", "new", "mode", "g+r")
		b.converges("copy", "src", "vault", "dest", "opened", "mode", "600")
		b.converges("copy", "src", "vault", "dest", "sealed", "mode", "600", "decrypt", false)
		b.converges("copy", "src", "opened", "dest", "twin", "mode", "preserve", "remote_src", true)
		b.converges("template", "src", "t.j2", "dest", "text", "mode", "644", "block_start_string", "[%", "block_end_string", "%]",
			"newline_sequence", `\r\n`, "output_encoding", "latin-1")
		b.symlink(b.host, "followed", "twin")
		b.symlink(b.host, "replaced", "twin")
		b.converges("copy", "content", "through", "dest", "followed", "follow", true)
		b.converges("copy", "content", "through", "dest", "replaced", "mode", "640")
		b.holds("followed -> twin", `kept 751 "{\"a\": true}"`, "new/ 700", "new/folder/ 700", `new/folder/src 604 "\x00\xff%\\n\n"`,
			`new/src 640 "\x00\xff%\\n\n"`, `opened 600 "opened"`, `replaced 640 "through"`, `sealed 600 "$ANSIBLE_VAULT;1.1;AES256\n"`,
			`text 644 "\xe91\r\n"`, `twin 600 "through"`)
	})
}

func TestNamesAreData(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		for _, name := range awkwardNames {
			b.put(b.project, "tree/"+name+"/"+name, name, 0o644)
			b.converges("copy", "content", "one\n", "dest", name, "mode", "600", "validate", "grep -q one %s")
			b.converges("lineinfile", "path", name, "line", "two")
			b.converges("file", "path", "link", "src", name, "state", "link", "mode", "640")
			about := b.run("stat", "path", "link").Value("stat").(*value.Map)
			b.same("the link's end", about.Value("lnk_source"), filepath.Join(b.host, name))
			about = b.run("stat", "path", name).Value("stat").(*value.Map)
			b.same("the checksum", about.Value("checksum"), textSource("one\ntwo\n").sha1)
			b.same("the mode", about.Value("mode"), "0640")
			b.same("the content", b.run("slurp", "src", name).Value("content"), "b25lCnR3bwo=")
			b.same("the fetched file", b.run("fetch", "src", name, "dest", "got").Value("dest"), filepath.Join(b.project, "got/web", name))
			b.converges("file", "path", name, "state", "absent")
		}
		b.converges("copy", "src", "tree", "dest", "-a", "mode", "644", "directory_mode", "755")
		b.converges("copy", "src", "-a/tree/", "dest", "-b\n", "remote_src", true)
		b.same("the copy of the copy", b.listing(b.host+"/-b\n"), b.listing(b.project+"/tree"))
		b.converges("file", "path", "-b\n", "recurse", true, "mode", "go=")
		b.same("modes left open", strings.Count(b.listing(b.host+"/-b\n"), " 600 "), len(awkwardNames))
	})
}

func TestCopyOfATreeGoesInBatches(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		for i := range batchFiles + 1 {
			b.put(b.project, fmt.Sprintf("tree/%d/%d", i%7, i), fmt.Sprint(i), 0o644)
		}
		b.put(b.project, "tree/z-large", noise(maxPrinted+1), 0o700)
		b.symlink(b.project, "tree/link", "0/0")
		args := []any{"src", "tree/", "dest", "copy", "mode", "preserve", "directory_mode", "755", "local_follow", false}
		b.run("copy", args...)
		b.same("round trips to copy", b.trips.Swap(0), int64(3))
		b.same("the copy", b.listing(b.host+"/copy"), b.listing(b.project+"/tree"))
		b.same("changed", b.run("copy", args...).Value("changed"), false)
		b.same("round trips to compare", b.trips.Load(), int64(1))
	})
}

func TestCopyOfATreeLeavesExistingFoldersAlone(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.project, "tree/a/1", "1", 0o644)
		b.put(b.project, "tree/2", "2", 0o644)
		b.symlink(b.project, "tree/a/up", "..")
		b.put(b.host, "top/dest/other", "", 0o644)
		b.converges("copy", "src", "tree/", "dest", "top/dest", "mode", "600", "directory_mode", "700")
		b.holds("top/ 755", "top/dest/ 755", `top/dest/2 600 "2"`, "top/dest/a/ 700", `top/dest/a/1 600 "1"`, "top/dest/a/up -> ..", `top/dest/other 644 ""`)
	})
}

func TestCopyOnTheHostFollowsLinksButNotLoops(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "else/file", "x", 0o640)
		testbed.Must(b, os.MkdirAll(b.host+"/src/sub", 0o755))
		b.symlink(b.host, "src/folder", "../else")
		b.symlink(b.host, "src/file", "../else/file")
		b.symlink(b.host, "src/sub/self", ".")
		b.symlink(b.host, "else/back", "../src")
		for _, changed := range []bool{true, false} {
			b.same("changed", b.run("copy", "src", "src/", "dest", "dest", "remote_src", true, "local_follow", true).Value("changed"), changed)
		}
		b.same("the copy", b.listing(b.host+"/dest"),
			"file 640 \"x\"\nfolder/ 755\nfolder/back -> ../src\nfolder/file 640 \"x\"\nsub/ 755\nsub/self -> .\n")
	})
}

// It is not parallel, since it counts all that the process allocates.
func TestLargeFilesAreNotHeldInMemory(t *testing.T) {
	const size = 64 << 20
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	testbed.Must(t, os.Truncate(b.put(b.project, "large", noise(1000), 0o644), size))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sent := b.run("copy", "src", "large", "dest", "large")
	fetched := b.run("fetch", "src", "large", "dest", "back", "flat", true)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > size/4 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
	b.same("the size", sent.Value("size"), int64(size))
	b.same("the checksum", fetched.Value("checksum"), sent.Value("checksum"))
	b.same("the MD5", fetched.Value("md5sum"), sent.Value("md5sum"))
}

func TestInputThatIsCutReplacesNothing(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		text := noise(2 * maxPrinted)
		b.put(b.project, "large", text, 0o644)
		b.converges("copy", "src", "large", "dest", "file")
		b.put(b.project, "large", text+"more", 0o644)
		before := b.listing(b.host)
		b.tamper = func(p shell.Process, data []byte) (int, error) {
			if !bytes.HasPrefix(data, []byte(text[:100])) {
				return p.Write(data)
			}
			_, err := p.Write(data[:1000])
			testbed.Must(b, err)
			testbed.Await(b, "the temporary file", func() bool {
				found, _ := filepath.Glob(b.host + "/.pinhop-*")
				return len(found) > 0
			})
			p.Close()
			return 0, io.ErrClosedPipe
		}
		if _, err := b.try("copy", "src", "large", "dest", "file"); err == nil {
			b.Error("the task did not fail")
		}
		testbed.Await(b, "the temporary file's removal", func() bool {
			entries, _ := os.ReadDir(b.host)
			return len(entries) == 1
		})
		b.same("the host", b.listing(b.host), before)
	})
}

func TestARefusedWriteLeavesNoTrace(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "a b/file", "good\n", 0o644)
		args := func(more ...any) []any {
			return append([]any{"content", "bad", "dest", "a b/file", "backup", true}, more...)
		}
		b.env = []string{"WORD=no"}
		result := b.fails("failed to validate", "copy", args("validate", `sh -c 'cat "$1"; echo; env | grep ^WORD= >&2; exit 3' sh %s`)...)
		b.same("what it printed", fmt.Sprint(result.Value("exit_status"), result.Value("stdout"), result.Value("stderr")), "3bad\nWORD=no\n")
		b.same("rc", b.fails("Error executing command.", "copy", args("validate", "no-such-program %s")...).Value("rc"), int64(2))
		b.fails("validate must contain %s: true", "copy", args("validate", "true")...)
		b.fails("does not match the expected checksum", "copy", args("checksum", "0")...)
		b.fails("failed to look up user no-such-user", "copy", args("owner", "no-such-user")...)
		b.fails("failed to look up group no-such-group", "copy", args("group", "no-such-group")...)
		b.fails("mode must be in octal or symbolic form", "copy", args("mode", "u+q")...)
		b.fails("failed to validate: rc:1", "lineinfile", "path", "a b/file", "line", "bad", "validate", "false %s")
		b.fails("Destination directory none does not exist", "copy", "content", "", "dest", "none/file")

		for _, mode := range []string{"600", "644"} {
			b.converges("copy", "content", "", "dest", "unit.service", "mode", mode, "validate", `sh -c 'test "${1##*.}" = service' sh %s`)
			b.run("file", "path", "unit.service", "state", "absent")
		}

		b.env = []string{"PATH=" + b.project} // only the user's program is looked for there
		b.put(b.project, "accept", "#!/bin/sh\nprintf 'noise\\0'\n", 0o755)
		backup := b.converges("copy", args("validate", "accept %s", "checksum", textSource("bad").sha1)...).Value("backup_file")
		b.holds("a b/ 755", `a b/file 644 "bad"`, fmt.Sprintf(`%s 644 "good\n"`, backup))
	})
}

// Only root can give a file away. For any other user the owner stays, and a write must still keep the mode.
func TestAReplacedFileKeepsItsOwner(t *testing.T) {
	uid, gid := os.Geteuid(), os.Getegid()
	root := uid == 0
	if root {
		uid, gid = 12345, 54321
	}
	eachToolset(t, func(b *fileBed) {
		path := b.put(b.host, "file", "old", 0o644)
		testbed.Must(b, os.Chown(path, uid, gid))
		testbed.Must(b, syscall.Chmod(path, 0o6750))
		show := func(m *value.Map, owner, group string) string {
			return fmt.Sprint(m.Value(owner), ":", m.Value(group), " ", m.Value("mode"))
		}
		b.same("the new file", show(b.converges("copy", "content", "new", "dest", "file"), "uid", "gid"), fmt.Sprint(uid, ":", gid, " 06750"))
		if root {
			given := b.converges("file", "path", "file", "owner", "root", "group", "daemon", "mode", "6750")
			b.same("the file given away", show(given, "owner", "group"), "root:daemon 06750")
		}
	})
}

// rewriting has the host's scripts say one thing in place of another.
func rewriting(pairs ...string) func(shell.Process, []byte) (int, error) {
	return func(p shell.Process, data []byte) (int, error) {
		_, err := io.WriteString(p, strings.NewReplacer(pairs...).Replace(string(data)))
		return len(data), err
	}
}

func TestUnsafeWritesAreALastResort(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.host, "file", "old", 0o644)
		testbed.Must(b, os.Link(b.host+"/file", b.host+"/same"))
		for i, obstacle := range [][]string{{"mv -f", "false"}, {"mktemp ./", "false "}} {
			b.tamper = rewriting(obstacle...)
			b.fails([]string{"Unable to replace", "not writable"}[i], "copy", "content", fmt.Sprint(i), "dest", "file", "mode", "600")
			b.converges("copy", "content", fmt.Sprint(i), "dest", "file", "mode", "600", "unsafe_writes", true)
			b.holds(fmt.Sprintf(`file 600 "%d"`, i), fmt.Sprintf(`same 600 "%d"`, i))
		}
		b.tamper = nil
		b.converges("copy", "content", "safe", "dest", "file", "unsafe_writes", true)
		b.holds(`file 600 "safe"`, `same 600 "1"`)
	})
}

func TestContextsAreSetOnlyWhereThereIsSELinux(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.bin, "chcon", "#!/bin/sh\nwhile [ $# -gt 1 ]; do printf '%s ' \"$1\"; shift; done >>~/chcon\n", 0o755)
		b.put(b.bin, "matchpathcon", "#!/bin/sh\necho policy_u:policy_r:policy_t:s0\n", 0o755)
		b.tamper = rewriting("/sys/fs/selinux/enforce", "/none")
		b.converges("copy", "content", "1", "dest", "file", "mode", "644", "setype", "new_t")
		b.holds(`file 644 "1"`)

		b.tamper = rewriting("/sys/fs/selinux/enforce", "/", "_context=%C", "_context=u:r:old_t:s0:c1")
		b.same("the context", b.run("file", "path", "file", "setype", "old_t", "selevel", "s0:c1").Value("secontext"), "u:r:old_t:s0:c1")
		b.run("copy", "content", "2", "dest", "file", "setype", "new_t", "seuser", "_default")
		b.run("copy", "content", "3", "dest", "other")
		asked, err := os.ReadFile(b.host + "/chcon")
		testbed.Must(b, err)
		b.same("what chcon was asked", string(asked), "u:r:old_t:s0:c1 -h -u policy_u -h -t new_t policy_u:policy_r:policy_t:s0 ")
	})
}

func TestCopyShowsItsDiff(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.diff = true
		for _, row := range [][2]string{
			{"one", `[{'before': '', 'after_header': 'file', 'after': 'one'}]`},
			{"\x00", `[{'before_header': 'file', 'before': 'one', 'src_binary': 1}]`},
			{strings.Repeat("x", 104449), `[{'dst_binary': 1, 'src_larger': 104448}]`},
			{"two", `[{'dst_larger': 104448, 'after_header': 'file', 'after': 'two'}]`},
		} {
			b.same("the diff", value.Repr(b.converges("copy", "content", row[0], "dest", "file", "mode", "644").Value("diff")), row[1])
		}
		b.same("the diff", value.Repr(b.converges("copy", "content", "two", "dest", "file", "mode", "600").Value("diff")),
			`{'before': {'path': 'file', 'mode': '0644'}, 'after': {'path': 'file', 'mode': '0600'}}`)
	})
}

func TestAReplacedFileKeepsItsACL(t *testing.T) {
	t.Parallel()
	b := newFileBed(t, testbed.Toolsets(t)["dash"])
	path := b.put(b.host, "file", "old", 0o600)
	// In Linux's own form: the owner and the user 1 may write, the group nothing, and others nothing.
	const name, acl = "system.posix_acl_access", "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\x01\x00\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	if err := unix.Setxattr(path, name, []byte(acl), 0); err != nil {
		testbed.Lacking(t, "a file system with ACLs: "+err.Error())
	}
	b.converges("copy", "content", "new", "dest", "file")
	got := make([]byte, len(acl))
	_, err := unix.Getxattr(path, name, got)
	testbed.Must(t, err)
	b.same("the ACL", string(got), acl)
}

func TestADiffStaysWithinMaxOutput(t *testing.T) {
	b := newFileBed(t, testbed.Toolset{Shell: "/bin/sh", Path: "/usr/bin:/bin"})
	b.diff, b.maxOutput = true, 16<<10
	b.put(b.host, "file", strings.Repeat("x", 32<<10), 0o644)
	b.same("the diff", value.Repr(b.run("copy", "content", "new", "dest", "file").Value("diff")), `[{'dst_larger': 8192, 'after_header': 'file', 'after': 'new'}]`)
	b.holds(`file 644 "new"`)
}
