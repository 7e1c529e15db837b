// Package wire reads and writes the varint-based fields of which stored records are made.
package wire

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

// ErrDamaged means that a record ends early or holds an impossible value.
var ErrDamaged = errors.New("damaged record")

// Writer appends fields to itself.
type Writer []byte

// Uint writes a varint.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int writes a number that is seldom negative.
func (w *Writer) Int(v int) { w.Uint(uint64(v)) }

// Int64 writes a number that is seldom negative.
func (w *Writer) Int64(v int64) { w.Uint(uint64(v)) }

// Fixed writes eight bytes, which suits hashes.
func (w *Writer) Fixed(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Float writes four bytes.
func (w *Writer) Float(v float32) { *w = binary.LittleEndian.AppendUint32(*w, math.Float32bits(v)) }

// Text writes a string after its length.
func (w *Writer) Text(s string) {
	w.Int(len(s))
	*w = append(*w, s...)
}

// Bytes writes a slice after its length.
func (w *Writer) Bytes(b []byte) {
	w.Int(len(b))
	*w = append(*w, b...)
}

// Texts writes a list of strings.
func (w *Writer) Texts(list []string) {
	w.Int(len(list))
	for _, s := range list {
		w.Text(s)
	}
}

// Hashes appends a list of hashes.
func (w *Writer) Hashes(hashes []uint32) {
	w.Int(len(hashes))
	for _, hash := range hashes {
		w.Uint(uint64(hash))
	}
}

// Near writes s without the prefix that it shares with base.
func (w *Writer) Near(base, s string) {
	shared := SharedPrefix(base, s)
	w.Int(shared)
	w.Text(s[shared:])
}

// Pairs writes a map, in the order of its keys.
func (w *Writer) Pairs(pairs map[string]string) {
	w.Int(len(pairs))
	if len(pairs) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		w.Text(name)
		w.Text(pairs[name])
	}
}

// Flags packs booleans into one varint, the first into the lowest bit.
func (w *Writer) Flags(flags ...bool) {
	var bits uint64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	w.Uint(bits)
}

// SharedPrefix returns the length of the longest common prefix.
func SharedPrefix(a, b string) int {
	i, n := 0, min(len(a), len(b))
	for i+8 <= n && a[i:i+8] == b[i:i+8] {
		i += 8
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// Reader takes fields from the front of a record. After a fault it returns zeros, and Err reports it.
type Reader struct {
	data    []byte
	damaged bool
}

// NewReader reads data.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Err returns ErrDamaged if any read has failed.
func (r *Reader) Err() error {
	if r.damaged {
		return ErrDamaged
	}
	return nil
}

// More reports whether bytes are left.
func (r *Reader) More() bool { return len(r.data) > 0 }

func (r *Reader) fail() { r.data, r.damaged = nil, true }

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[n:]
	return v
}

// Int reads what Writer.Int wrote.
func (r *Reader) Int() int { return int(r.Uint()) }

// Int64 reads what Writer.Int64 wrote.
func (r *Reader) Int64() int64 { return int64(r.Uint()) }

// Below reads a number that must be less than limit, such as a member of an enumeration.
func (r *Reader) Below(limit int) int {
	v := r.Uint()
	if v >= uint64(limit) {
		r.fail()
		return 0
	}
	return int(v)
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int { return r.Below(max(len(r.data), 1)) }

// Fixed reads eight bytes.
func (r *Reader) Fixed() uint64 {
	if b := r.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float reads four bytes.
func (r *Reader) Float() float32 {
	if b := r.take(4); b != nil {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

// Bytes reads a slice that shares the record's memory.
func (r *Reader) Bytes() []byte { return r.take(r.Uint()) }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Texts reads a list of strings; an empty one is nil.
func (r *Reader) Texts() (list []string) {
	for range r.Count() {
		list = append(list, r.Text())
	}
	return list
}

// Near reads what Writer.Near wrote with the same base.
func (r *Reader) Near(base string) string { return base[:r.Below(len(base)+1)] + string(r.Bytes()) }

// Pairs reads a map; an empty one is nil.
func (r *Reader) Pairs() (pairs map[string]string) {
	for range r.Count() {
		if pairs == nil {
			pairs = map[string]string{}
		}
		name := r.Text()
		pairs[name] = r.Text()
	}
	return pairs
}

// Flags unpacks what Writer.Flags wrote.
func (r *Reader) Flags(flags ...*bool) {
	bits := r.Uint()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// Hashes reads what Writer.Hashes wrote.
func (r *Reader) Hashes() (hashes []uint32) {
	count := r.Count()
	hashes = slices.Grow(hashes, count)
	for range count {
		hashes = append(hashes, uint32(r.Uint()))
	}
	return hashes
}
