// Package deflate writes gzip members (RFC 1952 and 1951), twice as fast as a general encoder and a tenth larger.
//
// A general encoder finds a block's matches, builds a Huffman code for them, and then writes them. One web page is
// much like the next, so this one keeps the code that fitted the blocks before, and writes each match as it finds it.
// Every block still states its code, so any reader can take a member alone.
package deflate

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
)

const (
	// gzipHeader says: deflate, no name, no time, an unknown system.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

	blockSize = math.MaxUint16 // the most that can be stored as it is
	window    = 32 << 10
	tableBits = 13
	// outSize has room for a block of nothing but the longest codes.
	outSize = 128 << 10

	// The code is fitted again after so many bytes: soon at first and after a block that it did not suit, then ever more seldom.
	soonestFit, latestFit = 8 << 10, 512 << 10

	storedBlock, dynamicBlock = 0, 2
)

// Encoder appends gzip members to byte slices. It serves one goroutine, and its zero value is ready to use.
//
// Its arrays are a word longer than any index of their type or mask, which spares the inner loop all checks of bounds.
type Encoder struct {
	in  [1<<16 + 8]byte
	out [outSize + 8]byte
	// latest has, by the hash of a word, where in a block one stood last. What an earlier block has left does no harm.
	latest [1 << tableBits]uint16

	huffman
	fitAfter, sinceFit int
}

// Compress appends the member that holds the parts, one after the other.
func (e *Encoder) Compress(dst []byte, parts ...[]byte) []byte {
	return e.member(dst, parts, e.compressBlock)
}

// Store is like Compress, for what would not get shorter.
func (e *Encoder) Store(dst []byte, parts ...[]byte) []byte {
	return e.member(dst, parts, e.storeBlock)
}

// A blockWriter writes the first size bytes of in to out, from their type on.
type blockWriter func(w bitWriter, size int) bitWriter

func (e *Encoder) member(dst []byte, parts [][]byte, write blockWriter) []byte {
	dst = append(dst, gzipHeader...)
	var w bitWriter
	var sum, total uint32
	size := 0
	endBlock := func(last uint) {
		sum, total = crc32.Update(sum, crc32.IEEETable, e.in[:size]), total+uint32(size)
		w = write(w.add(number(last, 1)), size)
		dst = append(dst, e.out[:w.at]...)
		w.at, size = 0, 0
	}
	for _, part := range parts {
		for len(part) > 0 {
			if size == blockSize {
				endBlock(0)
			}
			n := copy(e.in[size:blockSize], part)
			size, part = size+n, part[n:]
		}
	}
	endBlock(1)
	if w.count > 0 {
		dst = append(dst, byte(w.bits))
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, sum), total)
}

func (e *Encoder) storeBlock(w bitWriter, size int) bitWriter {
	w = w.add(number(storedBlock, 2))
	w = w.add(number(0, -w.count%8))
	w = e.flush(w.add(number(uint(size), 16)).add(number(uint(^uint16(size)), 16)))
	w.at += copy(e.out[w.at:], e.in[:size])
	return w
}

func (e *Encoder) compressBlock(before bitWriter, size int) bitWriter {
	if e.sinceFit >= e.fitAfter {
		e.fit()
		e.fitAfter, e.sinceFit = min(max(2*e.fitAfter, soonestFit), latestFit), 0
	}
	e.sinceFit += size
	w := before.add(number(dynamicBlock, 2))
	for _, c := range e.statement {
		w = e.flush(w.add(c))
	}
	w, done := e.writeMatches(w, size)
	for _, b := range e.in[done:size] {
		w = e.flush(w.add(e.literals[b]))
	}
	w = e.flush(w.add(e.literals[endOfBlock]))
	if size >= soonestFit && w.at > size/2 {
		e.fitAfter = soonestFit
	}
	if w.at > size {
		return e.storeBlock(before, size)
	}
	return w
}

// writeMatches writes all but the end of a block, and says how far it got.
//
// Its time goes to branches that the processor guesses wrong, two for each match. So a match is at least a word long,
// and is looked for only at every other byte.
func (e *Encoder) writeMatches(w bitWriter, size int) (_ bitWriter, at int) {
	const word = 8
	for end := size - 2*word; at < end; {
		next := e.wordAt(at)
		slot := &e.latest[hash(next)]
		from := int(*slot)
		*slot = uint16(at)
		if next != e.wordAt(from) || uint(at-from-1) >= window {
			e.latest[hash(e.wordAt(at+1))] = uint16(at + 1)
			e.literalCounts[byte(next)] += 2
			w = e.flush(w.add(e.literals[byte(next)]).add(e.literals[byte(next>>8)]))
			at += 2
			continue
		}
		length, difference := 0, uint64(0)
		for most := min(longestMatch-2*word, end-at); difference == 0 && length < most; {
			length += word
			difference = e.wordAt(at+length) ^ e.wordAt(from+length)
		}
		length += bits.TrailingZeros64(difference) / 8
		symbol, extra := distanceSymbol(uint(at - from))
		e.lengthCounts[byte(length-shortestMatch)]++
		e.distanceCounts[symbol]++
		w = e.flush(w.add(e.lengths[byte(length-shortestMatch)]).add(e.distances[symbol]).add(extra))
		at += length
		e.latest[hash(e.wordAt(at-1))] = uint16(at - 1)
	}
	return w, at
}

func (e *Encoder) wordAt(i int) uint64 {
	i = int(uint16(i))
	return binary.LittleEndian.Uint64(e.in[i : i+8])
}

func hash(word uint64) uint64 { return word * 0x9E3779B97F4A7C15 >> (64 - tableBits) }

// A bitWriter is a place in out, and the bits that wait to go there. As a value it stays in registers.
type bitWriter struct {
	at    int
	bits  uint64
	count uint
}

// add takes up to 56 bits between flushes.
func (w bitWriter) add(c code) bitWriter {
	return bitWriter{w.at, w.bits | uint64(c>>8)<<(w.count%64), w.count + c.size()}
}

// flush writes the whole bytes.
func (e *Encoder) flush(w bitWriter) bitWriter {
	at := w.at & (outSize - 1)
	binary.LittleEndian.PutUint64(e.out[at:at+8], w.bits)
	return bitWriter{at + int(w.count/8), w.bits >> (w.count & 56), w.count % 8}
}
