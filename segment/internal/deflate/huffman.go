package deflate

import (
	"cmp"
	"math/bits"
	"slices"
)

// The alphabets of RFC 1951, section 3.2.5. Literals, the end of a block and lengths share the first.
const (
	endOfBlock                  = 256
	literalSymbols              = 286
	distanceSymbols             = 30
	shortestMatch, longestMatch = 3, 258

	longestCode = 15
	// The sizes of the codes are stated in a code of their own.
	sizeSymbols, longestSizeCode = 19, 7
)

// A code is some bits, the first lowest, above a byte that says how many they are.
type code uint32

func number(value, size uint) code { return code(value<<8 | size) }

func (c code) size() uint { return uint(byte(c)) }

func (c code) then(next code) code {
	return number(uint(c>>8|next>>8<<c.size()), c.size()+next.size())
}

// huffman is a code for every symbol, and the counts from which the next will be made.
type huffman struct {
	literals  [literalSymbols]code
	lengths   [longestMatch - shortestMatch + 1]code // with their extra bits
	distances [32]code
	statement []code // the head of a block in this code

	literalCounts  [literalSymbols]uint32
	lengthCounts   [longestMatch - shortestMatch + 1]uint32
	distanceCounts [32]uint32
}

// lengthSymbol takes a length less the shortest. The longest has a symbol of its own, and is not used.
func lengthSymbol(length uint) (symbol uint, extra code) {
	size := uint(max(bits.Len(length)-3, 0))
	return endOfBlock + 1 + 4*size + length>>size, number(length&(1<<size-1), size)
}

func distanceSymbol(distance uint) (symbol uint, extra code) {
	distance--
	size := uint(bits.Len(distance|2)-2) % 16
	return (2*size + distance>>size) % 32, number(distance&(1<<size-1), size)
}

// fit makes the code that suits what has been counted, and begins to count afresh.
func (h *huffman) fit() {
	for length, count := range h.lengthCounts {
		symbol, _ := lengthSymbol(uint(length))
		h.literalCounts[symbol] += count
	}
	makeCodes(h.literals[:], h.literalCounts[:], longestCode)
	makeCodes(h.distances[:], h.distanceCounts[:distanceSymbols], longestCode)
	clear(h.literalCounts[:])
	clear(h.lengthCounts[:])
	clear(h.distanceCounts[:])
	for length := range h.lengths {
		symbol, extra := lengthSymbol(uint(length))
		h.lengths[length] = h.literals[symbol].then(extra)
	}
	h.state(slices.Concat(h.literals[:], h.distances[:distanceSymbols]))
}

// state makes the statement of some codes (section 3.2.7).
func (h *huffman) state(codes []code) {
	const repeat, leastRepeats, mostRepeats = 16, 3, 6
	type entry struct {
		symbol uint
		extra  code
	}
	entries := make([]entry, 0, literalSymbols+distanceSymbols)
	var counts [sizeSymbols]uint32
	for i := 0; i < len(codes); {
		run := 0
		for i > 0 && run < mostRepeats && i+run < len(codes) && codes[i+run].size() == codes[i-1].size() {
			run++
		}
		next := entry{repeat, number(uint(run-leastRepeats), 2)}
		if run < leastRepeats {
			next, run = entry{symbol: codes[i].size()}, 1
		}
		entries = append(entries, next)
		counts[next.symbol]++
		i += run
	}
	var sizeCodes [sizeSymbols]code
	makeCodes(sizeCodes[:], counts[:], longestSizeCode)
	h.statement = append(h.statement[:0], number(literalSymbols-257, 5), number(distanceSymbols-1, 5), number(sizeSymbols-4, 4))
	for _, symbol := range [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15} {
		h.statement = append(h.statement, number(sizeCodes[symbol].size(), 3))
	}
	for _, e := range entries {
		h.statement = append(h.statement, sizeCodes[e.symbol].then(e.extra))
	}
}

// makeCodes gives each symbol, counted or not, its canonical code (section 3.2.2) of at most longest bits.
func makeCodes(codes []code, counts []uint32, longest uint8) {
	var total uint32
	for _, count := range counts {
		total += count
	}
	var sizes []uint8
	for least := total>>longest + 1; sizes == nil || slices.Max(sizes) > longest; least *= 2 {
		sizes = treeDepths(counts, least)
	}
	var next [longestCode + 2]uint16
	for _, size := range sizes {
		next[size+1]++
	}
	for size := 2; size <= longestCode; size++ {
		next[size] = (next[size-1] + next[size]) * 2
	}
	for symbol, size := range sizes {
		codes[symbol] = number(uint(bits.Reverse16(next[size])>>(16-size)), uint(size))
		next[size]++
	}
}

// treeDepths returns each symbol's depth in Huffman's tree, where none counts for less than least.
func treeDepths(counts []uint32, least uint32) []uint8 {
	type node struct{ weight, id uint32 }
	leaves := len(counts)
	nodes := make([]node, leaves, 2*literalSymbols)
	for symbol, count := range counts {
		nodes[symbol] = node{max(count, least), uint32(symbol)}
	}
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(a.weight, b.weight) })
	// Inner nodes are made in the order of their weights, so the lightest node is the first of them or of the leaves.
	var parents [2 * literalSymbols]uint32
	for leaf, inner := 0, leaves; len(nodes) < 2*leaves-1; {
		parent := node{id: uint32(len(nodes))}
		for range 2 {
			lightest := &inner
			if leaf < leaves && (inner == len(nodes) || nodes[leaf].weight <= nodes[inner].weight) {
				lightest = &leaf
			}
			parent.weight += nodes[*lightest].weight
			parents[nodes[*lightest].id] = parent.id
			*lightest++
		}
		nodes = append(nodes, parent)
	}
	depths := make([]uint8, len(nodes))
	for id := len(nodes) - 2; id >= 0; id-- {
		depths[id] = depths[parents[id]] + 1
	}
	return depths[:leaves]
}
