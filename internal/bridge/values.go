package bridge

import (
	"encoding/base64"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// What JSON lacks travels as a map with one of these keys. values.py is the other end.
const (
	pairsKey = "__pinhop_pairs"
	timeKey  = "__pinhop_time"
	bytesKey = "__pinhop_bytes"
	tupleKey = "__pinhop_tuple"
	lazyKey  = "__pinhop_lazy"
	knownKey = "__pinhop_known"
)

// handles numbers the sets of variables that one conversation has passed on unread.
type handles []jinja.Vars

// partial is variables of which those that can be listed are passed on at once, and any other when it is asked for.
type partial struct {
	known any
	rest  jinja.Vars
}

func (h *handles) of(number any) jinja.Vars {
	if n, ok := number.(int64); ok && n >= 0 && n < int64(len(*h)) {
		return (*h)[n]
	}
	return jinja.Over(nil, nil)
}

func (h *handles) outgoing(v any) any {
	switch v := v.(type) {
	case string, value.Unsafe:
		if text := value.Str(v); !utf8.ValidString(text) {
			return value.MapOf(bytesKey, base64.StdEncoding.EncodeToString([]byte(text)))
		}
	case value.Time:
		return value.MapOf(timeKey, v.ISO("T"))
	case partial:
		m := h.outgoing(v.rest).(*value.Map)
		m.Put(knownKey, h.outgoing(v.known))
		return m
	case jinja.Vars:
		lazy, _ := v.(jinja.Lazy)
		*h = append(*h, v)
		return value.MapOf(lazyKey, int64(len(*h)-1), "hosts", lazy != nil && lazy.OfHosts())
	case *value.List, value.Tuple:
		list := value.ListOf(value.AsList(v))
		for i, item := range list.Items {
			list.Items[i] = h.outgoing(item)
		}
		return list
	case *value.Map:
		return h.outgoingMap(v)
	}
	return v
}

func (h *handles) outgoingMap(v *value.Map) *value.Map {
	m, pairs, plain := new(value.Map), new(value.List), true
	for _, e := range v.Entries() {
		name, isText := e.Key.(string)
		plain = plain && isText && !strings.HasPrefix(name, "__ansible_") && !strings.HasPrefix(name, "__pinhop_")
		m.Put(e.Key, h.outgoing(e.Value))
	}
	if plain {
		return m
	}
	for _, e := range m.Entries() {
		pairs.Items = append(pairs.Items, value.Tuple{e.Key, e.Value})
	}
	return value.MapOf(pairsKey, pairs)
}

func (h *handles) incoming(v any) any {
	if list, ok := v.(*value.List); ok {
		for i, item := range list.Items {
			list.Items[i] = h.incoming(item)
		}
	}
	written, ok := v.(*value.Map)
	if !ok {
		return v
	}
	m := new(value.Map)
	for _, e := range written.Entries() {
		switch e.Key {
		case timeKey:
			return parseTime(value.Str(e.Value))
		case bytesKey:
			data, _ := base64.StdEncoding.DecodeString(value.Str(e.Value)) // values.py wrote it
			return string(data)
		case tupleKey:
			return value.Tuple(value.AsList(h.incoming(e.Value)))
		case lazyKey:
			return h.of(e.Value)
		case pairsKey:
			for _, pair := range value.AsList(h.incoming(e.Value)) {
				if parts := value.AsList(pair); len(parts) == 2 {
					m.Put(parts[0], parts[1])
				}
			}
		default:
			m.Put(e.Key, h.incoming(e.Value))
		}
	}
	return m
}

func parseTime(text string) any {
	for layout, kind := range map[string]value.Time{time.DateOnly: {DateOnly: true}, "2006-01-02T15:04:05": {}, time.RFC3339: {Zoned: true}} {
		if t, err := time.Parse(layout, text); err == nil {
			kind.Time = t
			return kind
		}
	}
	return text
}
