package bridge

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// bundle is a module with the module_utils that it needs.
type bundle struct {
	number int
	module string // as Python imports it
	files  []*zip.File
}

// bundles numbers those of a run. A kept Python's state lists the ones that it has been sent.
type bundles struct {
	mu  sync.Mutex
	all []*bundle
}

func (b *Bridge) pack(f *found) (*bundle, error) {
	return once(b, question{topic: "pack", about: f.path}, func() (*bundle, error) {
		name := strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
		packed, err := b.ask("pack", "name", cmp.Or(f.fullName, name), "path", f.path)
		if err != nil {
			return nil, err
		}
		data, _ := base64.StdEncoding.DecodeString(value.Str(packed)) // if it is damaged, it is no zip
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return nil, fault.New("cannot read what Ansible has packed for %s: %v", f.name, err)
		}
		made := &bundle{files: archive.File}
		for _, file := range archive.File {
			if !strings.Contains(file.Name, "/module_utils/") && file.UncompressedSize64 > 0 && filepath.Base(file.Name) != "__init__.py" {
				made.module = strings.ReplaceAll(strings.TrimSuffix(file.Name, ".py"), "/", ".")
			}
		}
		b.bundles.mu.Lock()
		defer b.bundles.mu.Unlock()
		made.number, b.bundles.all = len(b.bundles.all), append(b.bundles.all, made)
		return made, nil
	})
}

// missing returns a zip of the files of a bundle that are in none of some others, or nil if that one is among them.
func (all *bundles) missing(wanted *bundle, sent []string) []byte {
	if slices.Contains(sent, strconv.Itoa(wanted.number)) {
		return nil
	}
	has := map[string]*zip.File{}
	all.mu.Lock()
	for _, number := range sent {
		n, _ := strconv.Atoi(number) // runInPython wrote it
		for _, file := range all.all[n].files {
			has[file.Name] = file
		}
	}
	all.mu.Unlock()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, file := range wanted.files {
		// An __init__.py that a bundle has only to make a package is empty, and must not replace a real one.
		if there := has[file.Name]; there == nil || there.CRC32 != file.CRC32 && file.UncompressedSize64 > 0 {
			_ = archive.Copy(file) // from memory to memory
		}
	}
	_ = archive.Close()
	return packed.Bytes()
}
