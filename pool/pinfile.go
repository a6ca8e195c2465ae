package pool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
	"github.com/pinhop/pinhop/resolver"
)

// A pins file is JSON lines: a header, then pins, of which a later one replaces an earlier one for
// the same host and route. New pins are appended, so that a first run over a large fleet stays
// linear. Writers hold a lock in the state folder, as several daemons and `pinhop forget` may share a file.
type pinHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// HasPins tells a file that was cut off after its header from one whose last pin was forgotten.
	HasPins bool `json:"has_pins,omitempty"`
}

var currentHeader = pinHeader{Format: "pinhop-pins", Version: 1}

// pinPlace is the user's own pins file and, if set, a project's that takes its place.
type pinPlace struct{ own, project string }

func placeOf(hop *resolver.Hop) pinPlace {
	return pinPlace{hop.HostKeys.PinsFile, hop.HostKeys.ProjectPins}
}

func (p pinPlace) path() string { return cmp.Or(p.project, p.own) }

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
	// torn is the number of such a line, until someone has been told of it.
	torn int
}

func (f *pinFiles) read(place pinPlace, look func(pinSet) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.load(place)
	if err != nil {
		return err
	}
	return look(file.pins)
}

// update stores the pin that decide returns, if any. It may call decide twice. News is what the user should be warned of.
func (f *pinFiles) update(place pinPlace, decide func(pinSet) *pin) (news []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.load(place)
	if err != nil {
		return nil, err
	}
	path := place.path()
	if file.torn > 0 {
		news = append(news, fmt.Sprintf("%s:%d: the pins file ends in mid-line, so at least one pin is lost, and its host is pinned anew", path, file.torn))
	}
	if file.torn = 0; decide(file.pins) == nil {
		return news, nil
	}
	if place.project != "" {
		if unix.Access(filepath.Dir(path), unix.W_OK) != nil || file.info != nil && unix.Access(path, unix.W_OK) != nil {
			return append(news, path+" lacks a pin and cannot be written; run where it can be, and check it in"), nil
		}
		news = append(news, path+" has new pins; check it in")
	}
	return news, f.writing(place, func(file *pinFile) error {
		added := decide(file.pins)
		if added == nil {
			return nil
		}
		first := len(file.pins) == 0
		if file.pins.put(added); first || !file.complete {
			return file.replace(place)
		}
		return file.append(path, added)
	})
}

// append takes back a line that does not fit in full.
func (file *pinFile) append(path string, p *pin) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if err = json.NewEncoder(out).Encode(p); err != nil {
		err = errors.Join(err, out.Truncate(file.info.Size()))
	}
	return errors.Join(err, out.Close())
}

func (f *pinFiles) rewrite(place pinPlace, change func(pinSet) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.writing(place, func(file *pinFile) error {
		if err := change(file.pins); err != nil {
			return err
		}
		return file.replace(place)
	})
}

// writing calls write with the file as it is under the lock. After an error, the file is read afresh.
func (f *pinFiles) writing(place pinPlace, write func(*pinFile) error) (err error) {
	path := place.path()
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
	if err := os.MkdirAll(filepath.Dir(place.own), 0o700); err != nil {
		return err
	} else if err := checkPinsFolder(place.own); err != nil {
		return err
	}
	lock, err := os.OpenFile(place.own+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	file, err := f.load(place)
	if err != nil {
		return err
	}
	if err := write(file); err != nil {
		return err
	}
	file.info, err = os.Stat(path)
	return err
}

func checkPinsFolder(path string) error {
	if err := textfile.CheckFolder(filepath.Dir(path)); err != nil {
		return fault.At(path, "cannot trust the pins: %v", err).WithHint("make it yours alone, or name another folder in PINHOP_STATE_DIR")
	}
	return nil
}

func (f *pinFiles) load(place pinPlace) (*pinFile, error) {
	path := place.path()
	info, err := os.Stat(path)
	if file := f.byPath[path]; file != nil && err == nil &&
		os.SameFile(info, file.info) && info.Size() == file.info.Size() && info.ModTime().Equal(file.info.ModTime()) {
		return file, nil
	}
	if err := checkPinsFolder(path); err != nil && place.project == "" { // whoever can write to a project can run programs by it
		return nil, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		if target, _ := os.Readlink(path); target == "" { // a link that leads nowhere stands for pins that are out of reach
			return &pinFile{pins: pinSet{}}, nil
		}
	}
	data, readErr := textfile.Bytes(path)
	if err := errors.Join(err, readErr); err != nil {
		return nil, fault.At(path, "cannot read the pins: %v", textfile.Reason(err)).WithHint(restorePins)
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

const restorePins = "restore the file from a backup; removing it pins every host anew"

func (file *pinFile) parse(data []byte, path string) error {
	damaged := func(line int) error {
		return fault.At(value.Pos{File: path, Line: line}, "the pins file is damaged").
			WithHint("mend or remove that line; removing the file pins every host anew")
	}
	lines := bytes.Split(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n"))
	var header pinHeader
	if json.Unmarshal(lines[0], &header) != nil || header.Format != currentHeader.Format {
		return fault.At(value.Pos{File: path, Line: 1}, "the pins file is damaged: it has no header").WithHint(restorePins)
	}
	if header.Version != currentHeader.Version {
		return fault.At(path, "the pins are in format version %d, and this pinhop reads %d", header.Version, currentHeader.Version).
			WithHint("upgrade pinhop")
	}
	file.complete = len(lines[len(lines)-1]) == 0
	for i, line := range lines[1:] {
		p := new(pin)
		switch err := json.Unmarshal(line, p); {
		case err == nil && p.Name != "" && p.Route != "" && p.Key != "":
			file.pins.put(p)
		case errors.As(err, new(*json.SyntaxError)) && i == len(lines)-2 && bytes.HasPrefix(line, []byte("{")):
			file.torn = i + 2
		case len(bytes.TrimSpace(line)) > 0:
			return damaged(i + 2)
		}
	}
	if len(file.pins) == 0 && (header.HasPins || !file.complete) {
		return fault.At(path, "the pins file is damaged: it ends before its first pin").WithHint(restorePins)
	}
	return nil
}

func (file *pinFile) replace(place pinPlace) error {
	data, err := file.encode()
	if err != nil {
		return err
	}
	file.complete, file.torn = true, 0
	if place.project == "" {
		return textfile.Replace(place.own, data)
	}
	mode := fs.FileMode(0o644)
	if file.info != nil {
		mode = file.info.Mode().Perm()
	}
	return cmp.Or(textfile.Replace(place.project, data), os.Chmod(place.project, mode))
}

func (file *pinFile) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	maps.DeleteFunc(file.pins, func(_ string, pins []*pin) bool { return len(pins) == 0 })
	header := currentHeader
	header.HasPins = len(file.pins) > 0
	err := encoder.Encode(header)
	for _, name := range slices.Sorted(maps.Keys(file.pins)) {
		for _, p := range file.pins[name] {
			err = errors.Join(err, encoder.Encode(p))
		}
	}
	return out.Bytes(), err
}
