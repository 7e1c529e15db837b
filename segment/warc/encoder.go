package warc

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"nuthatch/segment/internal/deflate"
	"nuthatch/urlfilter"
)

const (
	profiles    = "http://netpreserve.org/warc/1.1/revisit/"
	notModified = "server-not-modified"
	fieldsType  = "application/warc-fields"
	recordEnd   = "\r\n\r\n"
)

var validators = [...]string{"Etag", "Last-Modified"}

// An Encoder appends records to byte slices. It reuses its buffers, and serves one goroutine.
type Encoder struct {
	gzip  deflate.Encoder
	id    recordID // of the last record
	head  []byte   // the WARC header
	block []byte   // the record's block, up to the body
	names []string
}

// NewEncoder returns an Encoder. It takes 200 KB, so keep it.
func NewEncoder() *Encoder { return new(Encoder) }

// Response appends a response record to dst. A zero r.Digest is computed from the body.
func (e *Encoder) Response(dst []byte, r *Response) []byte {
	digest := r.Digest
	if digest == (Digest{}) {
		digest = Sum(r.Body)
	}
	e.beginCapture(TypeResponse, r, digest)
	e.addHTTPHead(r, true)
	if r.Truncated {
		e.head = appendField(e.head, "WARC-Truncated", "length")
	}
	zip := e.gzip.Compress
	if coding := r.Header["Content-Encoding"]; len(coding) > 0 && compresses(coding[0]) {
		zip = e.gzip.Store
	}
	return e.finish(dst, zip, r.Body)
}

// Revisit appends a record saying that r, whose body is left out, is the same as the
// response stored at the time original. r.Digest is the digest of that response.
//
// Of a 304 only the validators are kept, in Heritrix's fields: given any head, pywb would replay that, and not the page.
func (e *Encoder) Revisit(dst []byte, r *Response, original time.Time) []byte {
	e.beginCapture(TypeRevisit, r, r.Digest)
	if r.Status == http.StatusNotModified {
		e.head = appendField(e.head, "WARC-Profile", profiles+notModified)
		for _, name := range validators {
			if value := r.Header.Get(name); value != "" {
				e.head = appendField(e.head, "WARC-"+name, value)
			}
		}
	} else {
		e.head = appendField(e.head, "WARC-Profile", profiles+"identical-payload-digest")
		e.addHTTPHead(r, false)
	}
	e.head = appendField(e.head, "WARC-Refers-To-Target-URI", r.URL)
	if !original.IsZero() {
		e.head = appendDate(e.head, "WARC-Refers-To-Date", original)
	}
	return e.finish(dst, e.gzip.Compress, nil)
}

// Request appends the record of the GET that r answered. r must be what Response or Revisit was last given.
// Of the fields that were sent, it keeps only those that are known to hold no secret.
func (e *Encoder) Request(dst []byte, r *Response, sent http.Header) []byte {
	response := e.id
	e.begin(TypeRequest, r.Date)
	e.head = appendField(e.head, "WARC-Target-URI", r.URL)
	e.head = appendID(e.head, "WARC-Concurrent-To", response)
	e.head = appendField(e.head, "Content-Type", "application/http; msgtype=request")

	url := urlfilter.Split(r.URL)
	e.block = append(append(append(e.block, "GET "...), url.Path...), " HTTP/1.1\r\n"...)
	e.block = appendField(e.block, "Host", url.Authority())
	for _, name := range [...]string{"User-Agent", "Accept", "Accept-Encoding", "Accept-Language", "If-Modified-Since", "If-None-Match"} {
		for _, value := range sent[name] {
			e.block = appendField(e.block, name, value)
		}
	}
	e.block = append(e.block, "\r\n"...)
	return e.finish(dst, e.gzip.Store, nil)
}

// Info appends the record that opens a file and names the software that wrote it.
func (e *Encoder) Info(dst []byte, software string) []byte {
	e.begin(TypeInfo, time.Now())
	e.head = appendField(e.head, "Content-Type", fieldsType)
	e.block = appendField(e.block, "software", software)
	e.block = appendField(e.block, "format", "WARC File Format 1.1")
	return e.finish(dst, e.gzip.Compress, nil)
}

// Metadata appends a record that says something of a URL in one field. With any other content, pywb would replay it as the page.
func (e *Encoder) Metadata(dst []byte, url string, date time.Time, name, value string) []byte {
	e.begin(TypeMetadata, date)
	e.head = appendField(e.head, "WARC-Target-URI", url)
	e.head = appendField(e.head, "Content-Type", fieldsType)
	e.block = appendField(e.block, name, value)
	return e.finish(dst, e.gzip.Compress, nil)
}

func (e *Encoder) begin(kind string, date time.Time) {
	e.id, e.block = newID(), e.block[:0]
	e.head = append(e.head[:0], "WARC/1.1\r\n"...)
	e.head = appendField(e.head, "WARC-Type", kind)
	e.head = appendID(e.head, "WARC-Record-ID", e.id)
	e.head = appendDate(e.head, "WARC-Date", date)
}

func (e *Encoder) beginCapture(kind string, r *Response, digest Digest) {
	e.begin(kind, r.Date)
	e.head = appendField(e.head, "WARC-Target-URI", r.URL)
	if r.IP.IsValid() {
		e.head = append(r.IP.AppendTo(append(e.head, "WARC-IP-Address: "...)), "\r\n"...)
	}
	if digest != (Digest{}) {
		e.head = append(digest.appendTo(append(e.head, "WARC-Payload-Digest: "...)), "\r\n"...)
	}
}

func (e *Encoder) addHTTPHead(r *Response, withBody bool) {
	e.head = appendField(e.head, "Content-Type", "application/http; msgtype=response")
	e.block = strconv.AppendInt(append(e.block, "HTTP/1.1 "...), int64(r.Status), 10)
	e.block = append(append(append(e.block, ' '), http.StatusText(r.Status)...), "\r\n"...)
	e.names = e.names[:0]
	for name := range r.Header {
		if !withheld(name) && (!withBody || !strings.EqualFold(name, "Content-Length")) {
			e.names = append(e.names, name)
		}
	}
	slices.Sort(e.names)
	for _, name := range e.names {
		for _, value := range r.Header[name] {
			e.block = appendField(e.block, name, value)
		}
	}
	if withBody {
		e.block = appendLength(e.block, len(r.Body))
	}
	e.block = append(e.block, "\r\n"...)
}

func (e *Encoder) finish(dst []byte, zip func(dst []byte, parts ...[]byte) []byte, body []byte) []byte {
	e.head = append(appendLength(e.head, len(e.block)+len(body)), "\r\n"...)
	return zip(dst, e.head, e.block, body, []byte(recordEnd))
}

// withheld reports whether an HTTP header stays out of the record: a cookie may be
// a credential, and the stored body has no transfer coding.
func withheld(name string) bool {
	return strings.EqualFold(name, "Set-Cookie") || strings.EqualFold(name, "Set-Cookie2") || strings.EqualFold(name, "Transfer-Encoding")
}

// compresses tells real content codings from "identity" and the charsets that servers put there.
func compresses(coding string) bool {
	first, _, _ := strings.Cut(coding, ",")
	switch strings.ToLower(first) {
	case "gzip", "x-gzip", "deflate", "br", "zstd":
		return true
	}
	return false
}

// appendField appends one header line; a line break in the value becomes a space.
func appendField(dst []byte, name, value string) []byte {
	start := len(dst)
	dst = append(append(append(dst, name...), ": "...), value...)
	for i, c := range dst[start:] {
		if c == '\r' || c == '\n' {
			dst[start+i] = ' '
		}
	}
	return append(dst, "\r\n"...)
}

func appendLength(dst []byte, n int) []byte {
	return append(strconv.AppendInt(append(dst, "Content-Length: "...), int64(n), 10), "\r\n"...)
}

func appendDate(dst []byte, name string, t time.Time) []byte {
	dst = append(append(dst, name...), ": "...)
	return append(t.UTC().Truncate(time.Microsecond).AppendFormat(dst, time.RFC3339Nano), "\r\n"...)
}

// recordID is a random (version 4) UUID.
type recordID [16]byte

func newID() (id recordID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()&^0xF000|0x4000)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64()>>2|1<<63)
	return id
}

func appendID(dst []byte, name string, id recordID) []byte {
	dst = append(append(dst, name...), ": <urn:uuid:"...)
	for _, part := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, part), '-')
	}
	return append(hex.AppendEncode(dst, id[10:]), ">\r\n"...)
}
