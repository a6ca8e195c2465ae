package pool

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/resolver"
)

// A pin ties a host, on its route as written, to the key that it showed there. This is the stored format.
type pin struct {
	Inventory string    `json:"inventory"`      // within its project
	Path      string    `json:"path,omitempty"` // the same, absolute
	Name      string    `json:"name"`
	Route     string    `json:"route"`
	Type      string    `json:"type"`
	Key       string    `json:"key"`               // its SHA256 fingerprint
	Peer      string    `json:"peer"`              // the address that answered
	Earlier   []string  `json:"earlier,omitempty"` // the last few keys that this pin had
	Time      time.Time `json:"time"`
}

const earlierKept = 8

func pinOf(hop *resolver.Hop) *pin {
	id := hop.HostKeys.Inventory
	return &pin{Inventory: id.InProject, Path: id.Absolute, Name: hop.Name, Route: hop.Written()}
}

func pinShown(hop *resolver.Hop, key ssh.PublicKey, peer string) *pin {
	shown := pinOf(hop)
	shown.Type, shown.Key, shown.Peer = plainKey(key).Type(), ssh.FingerprintSHA256(plainKey(key)), peer
	return shown
}

func (p *pin) sameInventory(other *pin) bool {
	return p.Inventory == other.Inventory || p.Path == other.Path && p.Path != ""
}

// pinSet holds the pins in force, by name.
type pinSet map[string][]*pin

func (s pinSet) index(like *pin) int {
	return slices.IndexFunc(s[like.Name], func(p *pin) bool { return p.Route == like.Route && p.sameInventory(like) })
}

func (s pinSet) find(like *pin) *pin {
	if i := s.index(like); i >= 0 {
		return s[like.Name][i]
	}
	return nil
}

// holding returns the pins that a host is held to. In a project's own file, an inventory that has none for it, such as
// one that a job has generated, takes those of the others.
func (s pinSet) holding(like *pin) []*pin {
	if own := s.find(like); own != nil {
		return []*pin{own}
	} else if like.Path != "" || like.Inventory == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s[like.Name]), func(p *pin) bool { return p.Route != like.Route })
}

func (s pinSet) knows(shown *pin) bool {
	return slices.ContainsFunc(s.holding(shown), func(held *pin) bool { return held.Key == shown.Key })
}

func (s pinSet) put(p *pin) {
	if i := s.index(p); i >= 0 {
		s[p.Name][i] = p
	} else {
		s[p.Name] = append(s[p.Name], p)
	}
}

// swapped is the swapped-key guard. It returns nil if there is nothing against the key.
func (s pinSet) swapped(shown *pin) *failure {
	if s.knows(shown) {
		return nil
	}
	for _, held := range s.holding(shown) {
		if owner := s.ownerOf(shown, held); owner != nil {
			return swapFailure(shown, held, owner)
		}
	}
	return nil
}

// ownerOf returns the pin of another host that has the key which a host shows in place of the one that it held.
func (s pinSet) ownerOf(shown, held *pin) (owner *pin) {
	for name, pins := range s {
		for _, other := range pins {
			if name == shown.Name || other.Key != shown.Key || !other.sameInventory(shown) && !other.sameInventory(held) {
				continue
			}
			// Two names for one rebuilt machine: they shared the old key, and lead to one place still.
			if slices.Contains(other.Earlier, held.Key) && (other.Route == held.Route || other.Peer == held.Peer && held.Peer == shown.Peer) {
				return nil
			}
			// Two names for one place, whose machine has keys of several types.
			if other.Route == held.Route && shown.Type != held.Type {
				return nil
			}
			if owner == nil || name < owner.Name {
				owner = other
			}
		}
	}
	return owner
}

func swapFailure(shown, held, owner *pin) *failure {
	return &failure{
		step: stepHostKey, personal: true,
		summary: fmt.Sprintf("swapped-key: %q at %s answers with the key of %q", shown.Name, shown.Route, owner.Name),
		details: []string{
			fmt.Sprintf("%s   pinned to %q at %s on %s", owner.Key, owner.Name, owner.Route, owner.Time.Format(time.DateOnly)),
			fmt.Sprintf("%s   pinned to %q on %s", held.Key, held.Name, held.Time.Format(time.DateOnly)),
		},
		hint: fmt.Sprintf("correct the address or DNS; if %q really is that machine now, run `%s`",
			shown.Name, words.Join("pinhop", "forget", shown.Name)),
	}
}

// check refuses a key before any credential is sent to its holder.
func (f *pinFiles) check(hop *resolver.Hop, key ssh.PublicKey, peer string) error {
	shown := pinShown(hop, key, peer)
	return f.read(placeOf(hop), func(pins pinSet) error {
		if swap := pins.swapped(shown); swap != nil && !hop.HostKeys.AllowSwap {
			return swap
		}
		return nil
	})
}

// checkAndRecord runs for every use of a connection. A key is pinned only here, after a login, so
// that a stranger who merely answered at the address is not.
func (f *pinFiles) checkAndRecord(hop *resolver.Hop, key ssh.PublicKey, peer string, who Asker) error {
	shown := pinShown(hop, key, peer)
	var swap *failure
	place := placeOf(hop)
	news, err := f.update(place, func(pins pinSet) *pin {
		if swap = pins.swapped(shown); swap != nil || pins.knows(shown) {
			return nil
		}
		held := pins.find(shown)
		if shown.Time = time.Now().UTC().Truncate(time.Second); held != nil {
			shown.Earlier = append([]string{held.Key}, held.Earlier[:min(len(held.Earlier), earlierKept-1)]...)
		}
		return shown
	})
	for _, message := range news {
		who.warn(message)
	}
	if swap != nil && hop.HostKeys.AllowSwap {
		who.warn(swap.summary + " (allowed)")
	} else if swap != nil {
		return swap
	}
	return err
}

// keyType returns the type of the key that is pinned to hop, or "".
func (f *pinFiles) keyType(hop *resolver.Hop) (kind string, err error) {
	err = f.read(placeOf(hop), func(pins pinSet) error {
		if held := pins.holding(pinOf(hop)); len(held) > 0 {
			kind = held[0].Type
		}
		return nil
	})
	return kind, err
}
