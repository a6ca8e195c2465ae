package pool

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// A pins file is JSON lines: a header, then pins, of which a later one replaces an earlier one for
// the same host and route. New pins are appended, so that a first run over a large fleet stays
// linear. Writers hold a lock beside it, as several daemons and `pinhop forget` may share a file.
type pinHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

var currentHeader = pinHeader{"pinhop-pins", 1}

// pinFiles holds the pins files that have been read.
type pinFiles struct {
	mu     sync.Mutex
	byPath map[string]*pinFile
}

type pinFile struct {
	pins pinSet
	info fs.FileInfo // nil if there is no file
	// complete is false if there is no file, or if a crash cut its last line short.
	complete bool
}

func (f *pinFiles) read(path string, look func(pinSet) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.load(path)
	if err != nil {
		return err
	}
	return look(file.pins)
}

// update stores the pin that decide returns, if any. It may call decide twice.
func (f *pinFiles) update(path string, decide func(pinSet) *pin) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if file, err := f.load(path); err != nil || decide(file.pins) == nil {
		return err
	}
	return f.writing(path, func(file *pinFile) error {
		added := decide(file.pins)
		if added == nil {
			return nil
		}
		if file.pins.put(added); !file.complete {
			return file.replace(path)
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return errors.Join(json.NewEncoder(out).Encode(added), out.Close())
	})
}

func (f *pinFiles) rewrite(path string, change func(pinSet) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.writing(path, func(file *pinFile) error {
		if err := change(file.pins); err != nil {
			return err
		}
		return file.replace(path)
	})
}

// writing calls write with the file as it is under the lock. After an error, the file is read afresh.
func (f *pinFiles) writing(path string, write func(*pinFile) error) (err error) {
	defer func() {
		var explained *fault.Error
		if err != nil {
			delete(f.byPath, path)
		}
		if err != nil && !errors.As(err, &explained) {
			err = fault.At(path, "cannot store pins: %v", textfile.Reason(err)).
				WithHint("make room there, or name another folder in PINHOP_STATE_DIR")
		}
	}()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	file, err := f.load(path)
	if err != nil {
		return err
	}
	if err := write(file); err != nil {
		return err
	}
	file.info, err = os.Stat(path)
	return err
}

func (f *pinFiles) load(path string) (*pinFile, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &pinFile{pins: pinSet{}}, nil
	}
	if file := f.byPath[path]; file != nil && err == nil &&
		os.SameFile(info, file.info) && info.Size() == file.info.Size() && info.ModTime().Equal(file.info.ModTime()) {
		return file, nil
	}
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr); err != nil {
		return nil, fault.At(path, "cannot read the pins: %v", textfile.Reason(err))
	}
	file := &pinFile{pins: pinSet{}, info: info}
	if err := file.parse(data, path); err != nil {
		return nil, err
	}
	if f.byPath == nil {
		f.byPath = map[string]*pinFile{}
	}
	f.byPath[path] = file
	return file, nil
}

func (file *pinFile) parse(data []byte, path string) error {
	damaged := func(line int) error {
		return fault.At(value.Pos{File: path, Line: line}, "the pins file is damaged").
			WithHint("mend or remove that line; removing the file pins every host anew")
	}
	lines := bytes.Split(data, []byte("\n"))
	var header pinHeader
	if json.Unmarshal(lines[0], &header) != nil || header.Format != currentHeader.Format {
		return damaged(1)
	}
	if header.Version != currentHeader.Version {
		return fault.At(path, "the pins are in format version %d, and this pinhop reads %d", header.Version, currentHeader.Version).
			WithHint("upgrade pinhop")
	}
	file.complete = len(lines[len(lines)-1]) == 0
	for i, line := range lines[1:] {
		p := new(pin)
		torn := i == len(lines)-2 && bytes.HasPrefix(line, []byte("{"))
		if err := json.Unmarshal(line, p); err == nil && p.Name != "" && p.Key != "" {
			file.pins.put(p)
		} else if len(bytes.TrimSpace(line)) > 0 && !torn {
			return damaged(i + 2)
		}
	}
	return nil
}

func (file *pinFile) replace(path string) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	err := encoder.Encode(currentHeader)
	for _, name := range slices.Sorted(maps.Keys(file.pins)) {
		for _, p := range file.pins[name] {
			err = errors.Join(err, encoder.Encode(p))
		}
	}
	if err != nil {
		return err
	}
	file.complete = true
	return textfile.Replace(path, out.Bytes())
}
