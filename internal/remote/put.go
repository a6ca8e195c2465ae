package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path"
	"syscall"

	"github.com/pkg/sftp"

	"github.com/pinhop/pinhop/internal/words"
)

// putScript is one line, since the login shell that passes it on may be csh. What is not a plain file of the
// user's, in a folder that the user can write to, is written in place.
const putScript = `if [ -f "$1" ] && [ -O "$1" ] && [ -w "$1" ] && [ -w "$2" ]; then [ -L "$1" ] || { ` +
	`cp -p "$1" "$3" && cat >"$3" && mv -f "$3" "$1" && exit; rm -f "$3"; exit 1; }; fi; ` +
	`if [ -e "$1" ] || [ -L "$1" ]; then cat >"$1"; else cat >"$1" || { rm -f "$1"; exit 1; }; fi`

// Put writes content to a file on the host. If there is no room for it, the host keeps what it had.
func (h Host) Put(ctx context.Context, name string, content io.Reader) error {
	operand := name
	if !path.IsAbs(name) {
		operand = "./" + name
	}
	folder, _ := path.Split(operand) // not cleaned: only the host knows where ".." leads
	draft := folder + ".pinhop-" + rand.Text()[:12]
	return h.transfer(ctx, "write", name,
		func(client *sftp.Client) error { return putBySFTP(client, name, draft, content) },
		Command{Line: words.Join("/bin/sh", "-c", putScript, "sh", operand, folder, draft), Stdin: content, Stdout: io.Discard})
}

func putBySFTP(client *sftp.Client, name, drafts string, content io.Reader) error {
	file, err := client.OpenFile(name, onlyNew)
	made := err == nil
	if !made {
		if file, err = openDraft(client, name, drafts); err == nil {
			defer removeDraft(client, drafts) //nolint:errcheck // it is only litter
		} else if file, err = client.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC); err != nil {
			return err
		}
	}
	_, err = file.ReadFromWithConcurrency(content, 0)
	if err = errors.Join(err, file.Close()); err == nil && file.Name() != name {
		err = client.PosixRename(file.Name(), name)
	}
	if errors.As(err, new(*sftp.StatusError)) { // SFTP has no word for a full disk
		if disk, statErr := client.StatVFS(file.Name()); statErr == nil && disk.Bavail == 0 {
			err = syscall.ENOSPC
		}
	}
	if err != nil && made {
		_ = client.Remove(name) // it is only litter
	}
	return err
}

const onlyNew = os.O_WRONLY | os.O_CREATE | os.O_EXCL

// openDraft makes a file that can take the place of another. It lies in a new private folder, since the
// library cannot give a file its mode from the start.
func openDraft(client *sftp.Client, name, folder string) (*sftp.File, error) {
	old, err := client.Lstat(name)
	if _, renames := client.HasExtension("posix-rename@openssh.com"); err != nil || !renames || !old.Mode().IsRegular() || old.Mode()&0o200 == 0 {
		return nil, errors.ErrUnsupported
	} else if err := client.Mkdir(folder); err != nil {
		return nil, err
	}
	var file *sftp.File
	if err = client.Chmod(folder, 0o700); err == nil {
		file, err = client.OpenFile(folder+"/draft", onlyNew)
	}
	if err == nil {
		owner := old.Sys().(*sftp.FileStat)
		if err = errors.Join(file.Chown(int(owner.UID), int(owner.GID)), file.Chmod(old.Mode())); err == nil {
			return file, nil
		}
		file.Close()
	}
	return nil, errors.Join(err, removeDraft(client, folder))
}

func removeDraft(client *sftp.Client, folder string) error {
	_ = client.Remove(folder + "/draft") // it may have been moved, or never made
	return client.RemoveDirectory(folder)
}
