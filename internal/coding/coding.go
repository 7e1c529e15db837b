// Package coding undoes the Content-Encoding of a body.
//
// No step yields more than the limit, however far the body would inflate. Bytes after the
// end of a stream and wrong checksums are ignored; a stream that breaks off gives what came before.
// A label that names no coding is ignored too, as long as the body can be read without it.
package coding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

const (
	// maxStacked is how many codings may lie on one body.
	maxStacked = 5
	// zstdWindow is the most that RFC 9659 lets a server ask for.
	zstdWindow = 8 << 20
)

// Body is a body with codings undone.
type Body struct {
	Bytes   []byte
	Limited bool // there was more than the limit
	Broken  bool // a stream ended early or turned corrupt
}

// Decoder keeps its buffers from one body to the next. The zero value is ready to use.
type Decoder struct {
	source  bytes.Reader
	header  gzip.Reader // reads no more than that, as nothing is gained by a checksum
	flate   io.ReadCloser
	brotli  *brotli.Reader
	zstd    *zstd.Decoder
	buffers [2][]byte // a step reads one and writes the other
	next    int
}

// Decode undoes the codings that the values of a Content-Encoding header list.
// The result is valid until the next call.
func (d *Decoder) Decode(header []string, encoded []byte, limit int64) (Body, error) {
	codings, unknown := make([]string, 0, maxStacked), ""
	for _, value := range header {
		for name := range strings.SplitSeq(value, ",") {
			switch name = strings.ToLower(strings.TrimSpace(name)); name {
			case "gzip", "x-gzip", "deflate", "br", "zstd":
				codings = append(codings, name)
			case "", "identity":
			default:
				unknown = name
			}
		}
	}
	if len(codings) > maxStacked {
		return Body{}, fmt.Errorf("the body has %d content encodings, and the limit is %d", len(codings), maxStacked)
	}
	d.next = 0
	body := Body{Bytes: encoded}
	for _, name := range slices.Backward(codings) {
		var err error
		if body, err = d.Undo(name, body, limit); err != nil {
			return Body{}, err
		}
	}
	if unknown != "" && http.DetectContentType(body.Bytes) == "application/octet-stream" {
		return Body{}, fmt.Errorf("the body cannot be read, and has the unknown Content-Encoding %.40q", unknown)
	}
	return body.Cut(limit), nil
}

// Cut returns no more than limit bytes of a body.
func (b Body) Cut(limit int64) Body {
	if int64(len(b.Bytes)) > limit {
		b.Bytes, b.Limited = b.Bytes[:limit], true
	}
	return b
}

// Undo removes one more coding from the body that the last call returned.
func (d *Decoder) Undo(name string, body Body, limit int64) (Body, error) {
	if len(body.Bytes) == 0 {
		return body, nil
	}
	var out []byte
	stream, err := d.open(name, body.Bytes)
	if err == nil {
		out, err = readUpTo(d.buffers[d.next][:0], stream, limit, 6*len(body.Bytes))
		d.buffers[d.next], d.next = out, 1-d.next
	}
	if err != nil && !errors.Is(err, io.EOF) {
		if len(out) == 0 {
			return Body{}, fmt.Errorf("the body is not the %s that it is said to be: %w", name, err)
		}
		body.Broken = body.Broken || !isAfterTheEnd(err)
	}
	body.Bytes = out
	return body.Cut(limit), nil
}

func (d *Decoder) open(name string, encoded []byte) (stream io.Reader, err error) {
	d.source.Reset(encoded)
	switch name {
	case "gzip", "x-gzip":
		return gzipMembers{d}, d.beginMember()
	case "deflate":
		if hasZlibHeader(encoded) { // some servers leave it out
			d.source.Reset(encoded[2:])
		}
		err = d.beginFlate()
		return d.flate, err
	case "br":
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		d.brotli.Reset(&d.source)
		return d.brotli, nil
	case "zstd":
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(&d.source, zstd.WithDecoderConcurrency(1), zstd.IgnoreChecksum(true),
				zstd.WithDecoderMaxWindow(zstdWindow), zstd.WithDecoderMaxMemory(zstdWindow))
			return d.zstd, err
		}
		return d.zstd, d.zstd.Reset(&d.source)
	}
	return nil, errors.ErrUnsupported
}

func hasZlibHeader(b []byte) bool {
	return len(b) >= 2 && b[0]&0x8F == 8 && (int(b[0])<<8|int(b[1]))%31 == 0
}

// isAfterTheEnd reports whether an error came only once the content was whole.
func isAfterTheEnd(err error) bool {
	return errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, brotli.ErrExcessiveInput)
}

func (d *Decoder) beginFlate() error {
	if d.flate == nil {
		d.flate = flate.NewReader(nil)
	}
	return d.flate.(flate.Resetter).Reset(&d.source, nil)
}

func (d *Decoder) beginMember() error {
	return cmp.Or(d.header.Reset(&d.source), d.beginFlate())
}

// gzipMembers reads one member after another, up to the first bytes that begin none.
type gzipMembers struct{ *Decoder }

func (g gzipMembers) Read(p []byte) (int, error) {
	n, err := g.flate.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	var trailer [8]byte
	if read, _ := g.source.Read(trailer[:]); read < len(trailer) {
		return n, io.ErrUnexpectedEOF
	}
	if g.beginMember() == nil {
		err = nil
	}
	return n, err
}

// readUpTo reads until an error, or until it has more than limit bytes. It grows in long
// strides, so that the buffers it leaves behind add little to the last.
func readUpTo(buf []byte, r io.Reader, limit int64, guess int) (_ []byte, err error) {
	for err == nil && int64(len(buf)) <= limit {
		if len(buf) == cap(buf) {
			size := int64(max(4*len(buf), guess, 4096))
			if size > limit/2 && len(buf) > 0 || size > limit {
				size = limit + 1
			}
			buf = append(make([]byte, 0, size), buf...)
		}
		var n int
		n, err = r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
	}
	return buf, err
}

// Accepted is the Accept-Encoding header that offers what Decode can undo.
const Accepted = "gzip, deflate, br, zstd"

// Decode undoes a body's Content-Encoding, and gives at most limit bytes.
// Truncated means that there were more, or that the stream broke off.
func Decode(header http.Header, body []byte, limit int64) (decoded []byte, truncated bool, err error) {
	b, err := new(Decoder).Decode(header["Content-Encoding"], body, limit)
	return b.Bytes, b.Limited || b.Broken, err
}
