package textfile

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/pinhop/pinhop/internal/fault"
)

// MakeFolder makes a private folder, unless it is there, and then is CheckFolder.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return CheckFolder(dir)
}

// CheckFolder refuses a folder in which another user could have put a file or a link. Root counts as
// no other user, nor does the user's own group. A folder that is not there passes.
func CheckFolder(dir string) error {
	info, _ := os.Lstat(dir)
	if info != nil && info.Mode()&fs.ModeSymlink != 0 && Ours(info) {
		info, _ = os.Stat(dir)
	}
	switch {
	case info == nil: // whoever goes on to use it hears why
	case !Ours(info):
		return fault.New("the folder %s belongs to another user", dir)
	case info.Mode()&0o002 != 0, info.Mode()&0o020 != 0 && int(info.Sys().(*syscall.Stat_t).Gid) != os.Getegid():
		return fault.New("other users can write to the folder %s", dir)
	}
	return nil
}

// Ours reports whether a file belongs to the user or to root.
func Ours(info fs.FileInfo) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return owner == os.Geteuid() || owner == 0
}
