package javare

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// Prefilter tells which of many patterns may match a text, at a cost that does not grow with their number.
//
// It knows literals that the patterns cannot match without. Each is filed in a hash table under one
// piece of itself, 1, 2, 4 or 8 bytes long, and a scan looks up every such piece of the text.
type Prefilter struct {
	always []int // the patterns that need no literal

	slots   []int32 // each the first of a chain of entries, or 0
	shift   int     // leaves of a hash its slot
	entries []entry
	masks   []uint64 // one for each length of piece in use

	// If gated, every pattern with a literal needs one of these bytes, which most URLs lack.
	gate  []byte
	gated bool
}

type entry struct {
	literal         string
	pattern, offset int32 // of the piece in the literal
	next, chained   int32 // the rest of its chain, and the length of that from here
}

// NewPrefilter builds the prefilter of a list of patterns.
func NewPrefilter(patterns []*Pattern) *Prefilter {
	needs := make([][]literals, len(patterns))
	for i, p := range patterns {
		needs[i] = p.needs
	}
	return newPrefilter(needs)
}

func newPrefilter(needs [][]literals) *Prefilter {
	shared := map[string]int{}
	for _, choices := range needs {
		for _, choice := range choices {
			for _, literal := range choice {
				shared[literal]++
			}
		}
	}
	chosen, count := make([]literals, len(needs)), 0
	for i, choices := range needs {
		chosen[i] = rarest(choices, shared)
		count += len(chosen[i])
	}
	size := max(bits.Len(uint(4*count)), 12)
	f := &Prefilter{slots: make([]int32, 1<<size), shift: 64 - size, entries: make([]entry, 1, 1+count), gated: true}
	for i, choice := range chosen {
		if choice == nil {
			f.always = append(f.always, i)
		}
		for _, literal := range choice {
			f.insert(literal, i)
		}
		if f.gated && choice != nil {
			f.widenGate(needs[i])
		}
	}
	return f
}

// widenGate lets through what a pattern needs, or else takes the gate away.
func (f *Prefilter) widenGate(choices []literals) {
	const rare = "=?&;%#"
	lacksRare := func(literal string) bool { return !strings.ContainsAny(literal, rare) }
	at := slices.IndexFunc(choices, func(choice literals) bool { return choice != nil && !slices.ContainsFunc(choice, lacksRare) })
	if at < 0 {
		f.gated = false
		return
	}
	for _, literal := range choices[at] {
		if c := literal[strings.LastIndexAny(literal, rare)]; !slices.Contains(f.gate, c) {
			f.gate = append(f.gate, c)
		}
	}
}

// insert files a literal under its piece with the shortest chain, so that pieces which many share are avoided.
func (f *Prefilter) insert(literal string, pattern int) {
	length := 1 << (bits.Len(uint(min(len(literal), 8))) - 1)
	mask := ^uint64(0) >> (64 - 8*length)
	if !slices.Contains(f.masks, mask) {
		f.masks = append(f.masks, mask)
	}
	var best *int32
	added := entry{literal: literal, pattern: int32(pattern)}
	for offset := 0; offset+length <= len(literal) && (best == nil || *best != 0); offset++ {
		var piece [8]byte
		copy(piece[:], literal[offset:])
		slot := f.slot(piece[:], mask)
		if best == nil || f.entries[*slot].chained < f.entries[*best].chained {
			best, added.offset = slot, int32(offset)
		}
	}
	added.next, added.chained = *best, f.entries[*best].chained+1
	*best = int32(len(f.entries))
	f.entries = append(f.entries, added)
}

func (f *Prefilter) slot(piece []byte, mask uint64) *int32 {
	const mixer = 0x9E3779B97F4A7C15
	return &f.slots[(binary.LittleEndian.Uint64(piece)&mask)*mixer>>(f.shift&63)]
}

// Scan adds to candidates the places of the patterns that may match text, and returns them in order.
func (f *Prefilter) Scan(text string, candidates []int) []int {
	candidates = append(candidates, f.always...)
	if !f.gated || slices.ContainsFunc(f.gate, func(c byte) bool { return strings.IndexByte(text, c) >= 0 }) {
		candidates = f.find(text, candidates)
	}
	slices.Sort(candidates)
	return slices.Compact(candidates)
}

func (f *Prefilter) find(text string, found []int) []int {
	const padding = endOfText + "\xff\xff\xff\xff\xff\xff\xff"
	lower := append(append(make([]byte, 0, 256), strings.ToLower(text)...), padding...)
	for _, mask := range f.masks {
		for at := 0; at+8 <= len(lower); at++ {
			for i := *f.slot(lower[at:], mask); i != 0; i = f.entries[i].next {
				e := &f.entries[i]
				start := at - int(e.offset)
				if start >= 0 && string(lower[start:min(start+len(e.literal), len(lower))]) == e.literal {
					found = append(found, int(e.pattern))
				}
			}
		}
	}
	return found
}
