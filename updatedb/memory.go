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
// It serves a series of jobs between which nothing else changes the database. A nil Memory remembers nothing.
type Memory struct {
	seed maphash.Seed

	mu sync.RWMutex
	// settled gives, by a URL's hash, the depth from which links to it are idle. Bytes need no padding.
	settled map[[8]byte]uint8
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory { return &Memory{seed: maphash.MakeSeed(), settled: map[[8]byte]uint8{}} }

func slot(hash uint64) (bytes [8]byte) {
	binary.LittleEndian.PutUint64(bytes[:], hash)
	return bytes
}

// idle reports whether a plain link that reaches a URL at a depth is known to change nothing.
func (m *Memory) idle(url []byte, depth int) bool {
	if m == nil {
		return false
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	from, known := m.settled[slot(maphash.Bytes(m.seed, url))]
	return known && depth >= int(from)
}

func (m *Memory) note(r *crawldb.Record) {
	from, settled := r.IdleFrom()
	if m == nil || !settled || from > math.MaxUint8 {
		return
	}
	key := slot(maphash.String(m.seed, r.Key.URL()))
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.settled) == mostRemembered {
		for random := range m.settled {
			delete(m.settled, random)
			break
		}
	}
	m.settled[key] = uint8(from)
}
