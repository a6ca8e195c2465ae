package value

import (
	"maps"
	"math"
	"slices"
)

// Entry is one key of a Map, with the place where it was written.
type Entry struct {
	Key   any
	Value any
	Pos   Pos
}

// Name returns the key as text.
func (e Entry) Name() string { return Str(e.Key) }

// Map keeps its keys in the order of their first appearance. As in Python, 1, 1.0 and True are one
// key. A nil *Map reads as empty.
type Map struct {
	entries []Entry
	index   map[any]int // made only once a search through entries would be slow
}

const indexFrom = 16

// MapOf returns a map of keys and values, which take turns.
func MapOf(pairs ...any) *Map {
	m := new(Map)
	for pair := range slices.Chunk(pairs, 2) {
		m.Put(pair[0], pair[1])
	}
	return m
}

// printedKey stands for a key that Go cannot compare.
type printedKey string

// Hash returns what is equal, to Go, for values that are one key.
func Hash(key any) any {
	switch k := key.(type) {
	case nil, string, int64:
		return key
	case Unsafe:
		return string(k)
	case bool:
		if k {
			return int64(1)
		}
		return int64(0)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<62 {
			return int64(k)
		}
		return key
	}
	return printedKey(Repr(key))
}

func (m *Map) find(key any) (int, bool) {
	if m == nil {
		return 0, false
	}
	if m.index != nil {
		i, ok := m.index[Hash(key)]
		return i, ok
	}
	key = Hash(key)
	for i := range m.entries {
		if Hash(m.entries[i].Key) == key {
			return i, true
		}
	}
	return 0, false
}

// Set adds e, or replaces the value and place of the entry with its key.
func (m *Map) Set(e Entry) {
	if i, ok := m.find(e.Key); ok {
		m.entries[i].Value, m.entries[i].Pos = e.Value, e.Pos
		return
	}
	if text, ok := e.Key.(Unsafe); ok { // keys are never rendered
		e.Key = string(text)
	}
	if m.entries = append(m.entries, e); m.index != nil {
		m.index[Hash(e.Key)] = len(m.entries) - 1
	} else if len(m.entries) >= indexFrom {
		m.index = make(map[any]int, 2*len(m.entries))
		for i, e := range m.entries {
			m.index[Hash(e.Key)] = i
		}
	}
}

// Put is Set for a value that was written nowhere.
func (m *Map) Put(key, v any) { m.Set(Entry{Key: key, Value: v}) }

// Update sets each entry of other.
func (m *Map) Update(other *Map) {
	for _, e := range other.Entries() {
		m.Set(e)
	}
}

// Get returns the entry for key.
func (m *Map) Get(key any) (Entry, bool) {
	if i, ok := m.find(key); ok {
		return m.entries[i], true
	}
	return Entry{}, false
}

// Value returns the value for key, or nil.
func (m *Map) Value(key any) any {
	e, _ := m.Get(key)
	return e.Value
}

// Delete removes key, if it is there.
func (m *Map) Delete(key any) {
	i, ok := m.find(key)
	if !ok {
		return
	}
	m.entries = slices.Delete(m.entries, i, i+1)
	if m.index != nil {
		delete(m.index, Hash(key))
		for ; i < len(m.entries); i++ {
			m.index[Hash(m.entries[i].Key)] = i
		}
	}
}

// Entries returns the entries in order. The caller must not change them.
func (m *Map) Entries() []Entry {
	if m == nil {
		return nil
	}
	return m.entries
}

// Sorted returns the entries in the order of their keys. Keys that cannot be compared go by their text.
func (m *Map) Sorted() []Entry {
	sorted := slices.Clone(m.Entries())
	slices.SortFunc(sorted, func(a, b Entry) int {
		order, ok := Compare(a.Key, b.Key)
		if !ok {
			order, _ = Compare(a.Name(), b.Name())
		}
		return order
	})
	return sorted
}

// Len returns the number of entries.
func (m *Map) Len() int { return len(m.Entries()) }

// Clone returns a copy that shares its values with m.
func (m *Map) Clone() *Map {
	if m == nil {
		return new(Map)
	}
	return &Map{slices.Clone(m.entries), maps.Clone(m.index)}
}

// Merge returns over, or, if both are maps, a new one in which over is laid on under at every depth.
func Merge(under, over any) any {
	lower, lowerOK := under.(*Map)
	upper, upperOK := over.(*Map)
	if !lowerOK || !upperOK {
		return over
	}
	merged := lower.Clone()
	for _, e := range upper.Entries() {
		e.Value = Merge(lower.Value(e.Key), e.Value)
		merged.Set(e)
	}
	return merged
}
