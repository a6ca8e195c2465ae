// Package hostsfile keeps a marked block of lines in a file such as /etc/hosts. It may import fault
// and textfile.
package hostsfile

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/textfile"
)

// The lines that mark the block.
const (
	Begin = "# BEGIN pinhop hosts"
	End   = "# END pinhop hosts"
)

var marker = lazyregexp.New(`(?m)^(?:\x{feff})?(` + Begin + "|" + End + `)[ \t]*\r?(?:\n|\z)`)

// Write puts lines in the block, and leaves every other byte of the file as it is.
//
// It writes in place. A rename would fail on a bind mount, go unseen by containers that have the file
// mounted, and lose its links and labels.
func Write(path, lines string) (changed bool, err error) {
	defer func() {
		if explained := new(fault.Error); err != nil && !errors.As(err, &explained) {
			err = fault.At(path, "cannot write the hosts: %v", textfile.Reason(err))
		}
	}()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return false, err
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return false, err
	}
	text, problem := withBlock(string(old), lines)
	if problem != nil {
		return false, problem.At(path)
	} else if text == string(old) {
		return false, nil
	}
	// Room comes first, so that a full disk stops the change before any old byte is overwritten.
	if _, err := file.WriteAt([]byte(strings.Repeat("\n", max(0, len(text)-len(old)))), int64(len(old))); err != nil {
		return false, errors.Join(err, file.Truncate(int64(len(old))))
	}
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return false, err
	}
	return true, errors.Join(file.Truncate(int64(len(text))), file.Sync())
}

func withBlock(old, lines string) (string, *fault.Error) {
	if strings.Contains(old, "\x00") {
		return "", fault.New("this is not a UTF-8 text file")
	}
	block, newline := Begin+"\n"+lines+End+"\n", "\n"
	if strings.Contains(old, "\r\n") {
		block, newline = strings.ReplaceAll(block, "\n", "\r\n"), "\r\n"
	}
	switch marks := marker().FindAllStringSubmatchIndex(old, -1); {
	case len(marks) == 0 && old != "" && !strings.HasSuffix(old, "\n"):
		return old + newline + block, nil
	case len(marks) == 0:
		return old + block, nil
	case len(marks) == 2 && old[marks[0][2]:marks[0][3]] == Begin && old[marks[1][2]:marks[1][3]] == End:
		return old[:marks[0][2]] + block + old[marks[1][1]:], nil
	}
	return "", fault.New("it must have the lines %q and %q once each and in that order, or neither", Begin, End).
		WithHint("mend them by hand; nothing was changed")
}
