package updatedb

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"sync"

	"nuthatch/crawldb"
)

// mostRemembered keeps a Memory under 50 MB.
const mostRemembered = 2 << 20

// Memory lets the mapper drop a link that would change nothing. Most links lead to a page that has been
// fetched, and lies no deeper than the link would put it; in a large database each would cost a read from disk.
//
// It serves a series of jobs between which nothing else changes the database. The zero Memory remembers nothing.
type Memory struct {
	seed maphash.Seed

	mu sync.Mutex // orders the reducers, which write; the mappers, which read, have all ended by then
	// idleFrom gives, by a URL's hash, the depth from which links to it are idle. Bytes need no padding.
	idleFrom map[[8]byte]uint8
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory { return &Memory{seed: maphash.MakeSeed(), idleFrom: map[[8]byte]uint8{}} }

func slot(hash uint64) (bytes [8]byte) {
	binary.LittleEndian.PutUint64(bytes[:], hash)
	return bytes
}

// idle reports whether a plain link that reaches a URL at a depth is known to change nothing.
func (m *Memory) idle(url []byte, depth int) bool {
	if m.idleFrom == nil {
		return false
	}
	from, known := m.idleFrom[slot(maphash.Bytes(m.seed, url))]
	return known && depth >= int(from)
}

func (m *Memory) note(r *crawldb.Record) {
	from, idle := r.IdleFrom()
	if m.idleFrom == nil || !idle || from > math.MaxUint8 {
		return
	}
	key := slot(maphash.String(m.seed, r.Key.URL()))
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.idleFrom) == mostRemembered {
		for random := range m.idleFrom {
			delete(m.idleFrom, random)
			break
		}
	}
	m.idleFrom[key] = uint8(from)
}
