package jinja

import (
	"crypto/sha512"
	"math/big"
	"math/bits"
)

// Seeded returns the source of numbers below n that Python has for a text as its seed.
func Seeded(seed string) (below func(n int) int) {
	sum := sha512.Sum512([]byte(seed))
	return newTwister(new(big.Int).SetBytes(append([]byte(seed), sum[:]...))).below
}

func (t *twister) below(n int) int {
	for size := bits.Len(uint(n)); ; {
		drawn := uint64(t.next() >> max(0, 32-size))
		if size > 32 {
			drawn |= uint64(t.next()>>(64-size)) << 32
		}
		if drawn < uint64(n) {
			return int(drawn)
		}
	}
}

const twisterSize = 624

// twister is Matsumoto and Nishimura's MT19937, seeded from an array.
type twister struct {
	state [twisterSize]uint32
	at    int
}

func newTwister(seed *big.Int) *twister {
	data := seed.Bytes()
	key := make([]uint32, max(1, (len(data)+3)/4))
	for i, b := range data {
		place := len(data) - 1 - i
		key[place/4] |= uint32(b) << (8 * (place % 4))
	}
	t := &twister{state: [twisterSize]uint32{19650218}}
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	advance := func() {
		if i++; i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	for k := range max(twisterSize, len(key)) {
		s[i] = (s[i] ^ spread(i)*1664525) + key[k%len(key)] + uint32(k%len(key))
		advance()
	}
	for range twisterSize - 1 {
		s[i] = (s[i] ^ spread(i)*1566083941) - uint32(i)
		advance()
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterSize
	y := s[i]&(1<<31) | s[t.at]&(1<<31-1)
	s[i] = s[(i+397)%twisterSize] ^ y>>1 ^ y&1*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}
