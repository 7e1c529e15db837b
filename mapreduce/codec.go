package mapreduce

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// String encodes a string as its bytes.
var String = Codec[string]{
	Append: func(buf []byte, s string) []byte { return append(buf, s...) },
	Decode: func(data []byte) (string, error) { return string(data), nil },
}

// Bytes encodes bytes as they are.
var Bytes = Codec[[]byte]{
	Append: func(buf, value []byte) []byte { return append(buf, value...) },
	Decode: func(data []byte) ([]byte, error) { return bytes.Clone(data), nil },
}

// Uint64 encodes a number in eight bytes that sort as the numbers do.
var Uint64 = Codec[uint64]{
	Append: binary.BigEndian.AppendUint64,
	Decode: func(data []byte) (uint64, error) {
		if len(data) != 8 {
			return 0, fmt.Errorf("a number takes 8 bytes, not %d", len(data))
		}
		return binary.BigEndian.Uint64(data), nil
	},
}
