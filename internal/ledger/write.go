package ledger

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

const (
	// The ledger is this many files of about this size.
	files    = 4
	fileSize = 16 << 20
	// maxText bounds what a client or a host can put into one field.
	maxText = 512
)

// A Ledger is the files in one state folder.
type Ledger struct {
	dir  string
	size int64
}

// In returns the ledger of a state folder, which need not exist yet.
func In(stateDir string) Ledger { return Ledger{stateDir, fileSize} }

// path returns a file's path. The newest is number zero.
func (l Ledger) path(n int) string {
	if n == 0 {
		return filepath.Join(l.dir, "ledger")
	}
	return filepath.Join(l.dir, fmt.Sprint("ledger.", n))
}

// Add writes an entry, and fills in its version, its ID and, if it has none, its time. One without an
// outcome is Unfinished until Finish is called with it.
func (l Ledger) Add(e *Entry) error {
	e.Version, e.ID, e.Outcome = Version, strings.ToLower(rand.Text()[:12]), cmp.Or(e.Outcome, Unfinished)
	e.Time = cmp.Or(e.Time, time.Now()).UTC().Truncate(time.Millisecond)
	for _, text := range []*string{&e.Task, &e.Source, &e.Name, &e.DelegatedBy, &e.Container, &e.Host, &e.Address, &e.User, &e.Reason} {
		if len(*text) > maxText {
			*text = strings.ToValidUTF8((*text)[:maxText], "") + "…"
		}
	}
	return l.write(e)
}

// Finish says how an entry ended.
func (l Ledger) Finish(e *Entry, end End) error {
	end.Seconds = time.Since(e.Time).Round(time.Millisecond).Seconds()
	return l.write(&Entry{Version: Version, ID: e.ID, End: end})
}

func (l Ledger) write(e *Entry) error {
	line, err := json.Marshal(e)
	if err == nil {
		err = l.append(append(line, '\n'))
	}
	if err != nil {
		return fault.At(l.path(0), "cannot write the ledger, so some work goes unrecorded: %v", textfile.Reason(err))
	}
	return nil
}

// appending lets the goroutines of one process queue in order, and without a descriptor each.
var appending sync.Mutex

// append keeps no file open, so it follows whatever another process, or a person, has done to the folder.
func (l Ledger) append(line []byte) error {
	appending.Lock()
	defer appending.Unlock()
	if err := textfile.CheckFolder(l.dir); err != nil {
		return err
	}
	for {
		file, err := os.OpenFile(l.path(0), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
		if errors.Is(err, fs.ErrNotExist) {
			if err = textfile.MakeFolder(l.dir); err == nil {
				file, err = os.OpenFile(l.path(0), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
			}
		}
		if err != nil {
			return err
		}
		written, err := l.appendTo(file, line)
		if err := errors.Join(err, file.Close()); written || err != nil {
			return err
		}
	}
}

// appendTo writes nothing to a file that is full, or is no longer the newest.
func (l Ledger) appendTo(file *os.File, line []byte) (written bool, err error) {
	lock(file)
	defer unix.Flock(int(file.Fd()), unix.LOCK_UN) //nolint:errcheck // sooner than a child that is being forked closes its copy
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if now, err := os.Stat(l.path(0)); err != nil || !os.SameFile(now, info) {
		return false, nil // opening it again tells what is wrong
	} else if info.Size() >= l.size {
		return false, l.rotate()
	}
	last := []byte{'\n'}
	if info.Size() > 0 {
		if _, err := file.ReadAt(last, info.Size()-1); err != nil {
			return false, err
		}
	}
	if last[0] != '\n' { // a crash or a full disk tore that line
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(line)
	return true, err
}

// lock waits for other writers, but not for one that has been suspended with the lock in its hands. An
// append is whole without the lock, which keeps two writers from both rotating the files.
func lock(file *os.File) {
	for pause := 20 * time.Microsecond; pause < 50*time.Millisecond; pause *= 2 {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return
		}
		time.Sleep(pause)
	}
}

func (l Ledger) rotate() error {
	for n := files - 1; n > 0; n-- {
		if err := os.Rename(l.path(n-1), l.path(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
