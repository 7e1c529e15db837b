// Package keyfile stores values in key order, so that those of one key can be read without the rest.
//
// A file is compressed blocks of entries, then a block that lists the last key
// and the size of each, then the size of that list in eight bytes. A key may repeat.
package keyfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sort"

	"github.com/klauspost/compress/s2"

	"nuthatch/internal/wire"
	"nuthatch/storage"
)

const (
	blockSize             = 32 << 10
	checkSize, footerSize = 4, 8
)

// Writer writes a file.
type Writer struct {
	to           io.Writer
	block, index wire.Writer
	packed       []byte
	last         string
}

// NewWriter starts a file.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// Add appends an entry, whose key must not be less than the last.
func (w *Writer) Add(key string, value []byte) error {
	w.block.Text(key)
	w.block.Bytes(value)
	w.last = key
	if len(w.block) < blockSize {
		return nil
	}
	return w.endBlock()
}

func (w *Writer) endBlock() error {
	size, err := w.write(w.block)
	w.index.Text(w.last)
	w.index.Int(size)
	w.block = w.block[:0]
	return err
}

func (w *Writer) write(block []byte) (int, error) {
	w.packed = s2.EncodeSnappy(w.packed[:cap(w.packed)], block)
	w.packed = binary.LittleEndian.AppendUint32(w.packed, crc32.ChecksumIEEE(w.packed))
	return w.to.Write(w.packed)
}

// Close ends the file. It does not close the writer beneath.
func (w *Writer) Close() error {
	if err := w.endBlock(); err != nil {
		return err
	}
	size, err := w.write(w.index)
	if err != nil {
		return err
	}
	return binary.Write(w.to, binary.LittleEndian, uint64(size))
}

type block struct {
	last         []byte
	offset, size int64
}

type entry struct{ key, value []byte }

// Reader reads a file. It keeps the last block, so asking for keys in order reads each block once. It is for one goroutine.
type Reader struct {
	file   storage.File
	blocks []block

	loaded  int
	entries []entry
}

// NewReader reads a file's list of blocks.
func NewReader(file storage.File) (*Reader, error) {
	r, end := &Reader{file: file, loaded: -1}, file.Size()-footerSize
	var size int64
	if err := binary.Read(io.NewSectionReader(file, max(end, 0), footerSize), binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	in, err := r.read(end-size, size)
	if err != nil {
		return nil, err
	}
	for offset := int64(0); in.More(); {
		b := block{last: in.Bytes(), offset: offset, size: in.Int64()}
		r.blocks, offset = append(r.blocks, b), offset+b.size
	}
	return r, in.Err()
}

func (r *Reader) read(offset, size int64) (*wire.Reader, error) {
	if offset < 0 || size < checkSize || size > r.file.Size()-offset {
		return nil, wire.ErrDamaged
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(r.file, offset, size), data); err != nil {
		return nil, err
	}
	packed, check := data[:size-checkSize], data[size-checkSize:]
	if crc32.ChecksumIEEE(packed) != binary.LittleEndian.Uint32(check) {
		return nil, wire.ErrDamaged
	}
	plain, err := s2.Decode(nil, packed)
	return wire.NewReader(plain), err
}

func (r *Reader) load(i int) error {
	if i == r.loaded {
		return nil
	}
	in, err := r.read(r.blocks[i].offset, r.blocks[i].size)
	if err != nil {
		return err
	}
	for r.loaded, r.entries = i, nil; in.More(); {
		r.entries = append(r.entries, entry{in.Bytes(), in.Bytes()})
	}
	return in.Err()
}

// Each passes on a key's values in the order in which they were added, until take returns false.
func (r *Reader) Each(key string, take func(value []byte) bool) error {
	wanted := []byte(key)
	for i := sort.Search(len(r.blocks), func(i int) bool { return bytes.Compare(r.blocks[i].last, wanted) >= 0 }); i < len(r.blocks); i++ {
		if err := r.load(i); err != nil {
			return err
		}
		first := sort.Search(len(r.entries), func(j int) bool { return bytes.Compare(r.entries[j].key, wanted) >= 0 })
		for _, e := range r.entries[first:] {
			if !bytes.Equal(e.key, wanted) || !take(e.value) {
				return nil
			}
		}
	}
	return nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
