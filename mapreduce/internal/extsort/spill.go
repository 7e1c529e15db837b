package extsort

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"
)

// blockSize is about how many bytes of whole records are compressed together.
const blockSize = 64 << 10

// spillFile takes runs from one writer at a time, and serves any number of readers through one descriptor.
type spillFile struct {
	file          *os.File
	size          int64
	block, packed []byte
}

type spilledRun struct {
	file   *os.File
	offset int64
	blocks []uint32 // compressed sizes
}

func newSpillFile(dir string) (*spillFile, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, fmt.Errorf("spill sorted records: %w", err)
		}
	}
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, fmt.Errorf("spill sorted records: %w", err)
	}
	// Where an open file can lose its name, even a killed process leaves nothing behind.
	os.Remove(file.Name())
	return &spillFile{file: file}, nil
}

func (f *spillFile) remove() {
	f.file.Close()
	os.Remove(f.file.Name())
}

func (f *spillFile) writeRun(ctx context.Context, from *Reader) (spilledRun, error) {
	run := spilledRun{file: f.file, offset: f.size}
	for ended := false; !ended && ctx.Err() == nil; {
		f.block = f.block[:0]
		for len(f.block) < blockSize && !ended {
			switch key, value, err := from.Next(); {
			case err == nil:
				f.block = appendRecord(f.block, key, value)
			case errors.Is(err, io.EOF):
				ended = true
			default:
				return run, err
			}
		}
		if len(f.block) == 0 {
			break
		}
		f.packed = s2.EncodeSnappy(f.packed[:cap(f.packed)], f.block)
		if _, err := f.file.WriteAt(f.packed, f.size); err != nil {
			return run, fmt.Errorf("spill sorted records: %w", err)
		}
		f.size += int64(len(f.packed))
		run.blocks = append(run.blocks, uint32(len(f.packed)))
	}
	return run, context.Cause(ctx)
}

// takeBlock decodes the run's first block into block, by way of *packed.
func (r *spilledRun) takeBlock(block []byte, packed *[]byte) ([]byte, error) {
	size := int(r.blocks[0])
	*packed = slices.Grow((*packed)[:0], size)[:size]
	if n, err := r.file.ReadAt(*packed, r.offset); n < size {
		// Not wrapped: an io.EOF from here must not pass for the end of the records.
		return nil, errors.New("read spilled records: " + err.Error())
	}
	r.offset, r.blocks = r.offset+int64(size), r.blocks[1:]
	return s2.Decode(block[:cap(block)], *packed)
}
