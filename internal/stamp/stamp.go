// Package stamp caches what was read from files until one of them changes, so that an edit counts
// from the next request on. It imports nothing else from pinhop.
package stamp

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"
)

// A Set remembers the state of some files and folders, present or not. The zero value is empty.
type Set struct {
	files    map[string]state
	volatile bool
}

type state struct {
	inode    uint64
	size     int64
	modified unix.Timespec
	changed  unix.Timespec
}

func look(path string) state {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return state{}
	}
	return state{st.Ino, st.Size, st.Mtim, st.Ctim}
}

// Add records path. Call it before reading the file.
func (s *Set) Add(path string) {
	if s.files == nil {
		s.files = map[string]state{}
	}
	now := look(path)
	s.files[path] = now

	// A second edit within one tick of the file system's clock would leave the same times.
	tick := 25 * time.Millisecond
	if now.changed.Nsec == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(now.changed.Unix())).Abs() < tick {
		s.volatile = true
	}
}

// Volatile says that the result depends on more than files, so that it is never fresh.
func (s *Set) Volatile() { s.volatile = true }

// Fresh reports whether every file is as it was when added.
func (s *Set) Fresh() bool {
	if s.volatile {
		return false
	}
	for path, then := range s.files {
		if look(path) != then {
			return false
		}
	}
	return true
}

// A Cache holds the most recently used results. It is safe for concurrent use.
type Cache[V any] struct {
	entries *lru.Cache[string, entry[V]]
}

type entry[V any] struct {
	value V
	read  *Set
}

// NewCache returns a cache of at most size results. Size must be positive.
func NewCache[V any](size int) *Cache[V] {
	entries, err := lru.New[string, entry[V]](size)
	if err != nil {
		panic(err)
	}
	return &Cache[V]{entries}
}

// Kept returns the value under key, if there is one and its files are as they were.
func (c *Cache[V]) Kept(key string) (value V, found bool) {
	if e, ok := c.entries.Get(key); ok && e.read.Fresh() {
		return e.value, true
	}
	return value, false
}

// Keep stores a value that came from the files in read, which must not be added to any more.
func (c *Cache[V]) Keep(key string, value V, read *Set) { c.entries.Add(key, entry[V]{value, read}) }

// Get returns the result for key, calling load unless the files that it added last time are
// unchanged. Errors are not kept.
func (c *Cache[V]) Get(key string, load func(read *Set) (V, error)) (V, error) {
	if value, found := c.Kept(key); found {
		return value, nil
	}
	read := new(Set)
	value, err := load(read)
	if err == nil {
		c.Keep(key, value, read)
	}
	return value, err
}
