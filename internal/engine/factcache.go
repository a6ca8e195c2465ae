package engine

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// factCache is fact_caching = jsonfile. Its files are in a folder of their own within Ansible's, which
// would take pinhop's fewer facts for all that there are.
type factCache struct {
	dir, prefix string // without a folder, nothing is kept
	lasts       time.Duration
}

const factCacheVersion = 1

func readFactCache(s *reader) factCache {
	const plugin = "CACHE_PLUGIN defaults.fact_caching"
	if s.choice(plugin, "memory", "jsonfile") == "memory" {
		return factCache{}
	}
	dir := s.path("CACHE_PLUGIN_CONNECTION defaults.fact_caching_connection")
	if setting, _ := s.get(plugin); dir == "" {
		s.err = cmp.Or[error](s.err, fault.At(setting.Source, "fact_caching needs a folder in fact_caching_connection"))
	}
	prefix, _ := s.get("CACHE_PLUGIN_PREFIX defaults.fact_caching_prefix")
	return factCache{filepath.Join(dir, ".pinhop"), prefix.Value, time.Duration(s.number("CACHE_PLUGIN_TIMEOUT defaults.fact_caching_timeout", 86400)) * time.Second}
}

func (c factCache) path(host string) string {
	return filepath.Join(c.dir, url.PathEscape(c.prefix+host)+".json")
}

// load returns nil if there are no recent facts that can be read. They are then gathered again.
func (c factCache) load(host string) *value.Map {
	if c.dir == "" || textfile.CheckFolder(c.dir) != nil { // save tells of it
		return nil
	}
	if info, err := os.Stat(c.path(host)); err != nil || !textfile.Ours(info) || c.lasts > 0 && time.Since(info.ModTime()) > c.lasts {
		return nil
	}
	data, _ := textfile.Bytes(c.path(host))
	document, _ := value.ParseReply(string(data))
	stored, _ := value.MarkUnsafe(document).(*value.Map)
	if stored.Value("version") != int64(factCacheVersion) {
		return nil
	}
	facts, _ := stored.Value("facts").(*value.Map)
	return facts
}

// save removes the host's file if it has no facts.
func (c factCache) save(host string, facts *value.Map) error {
	if c.dir == "" {
		return nil
	} else if err := textfile.MakeFolder(c.dir); err != nil {
		return err
	} else if facts.Len() == 0 {
		return os.RemoveAll(c.path(host))
	}
	return textfile.Replace(c.path(host), value.JSON{}.Append(nil, value.MapOf("version", int64(factCacheVersion), "facts", facts)))
}
