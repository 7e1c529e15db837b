package segment

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/klauspost/compress/s2"

	"nuthatch/crawldb"
	"nuthatch/internal/wire"
)

// A stored page is two parts, links and then content, so that graph work reads no text.
// Each is its length and its CRC-32 in four bytes each, and an S2 block.
const partHeader = 8

// A link's kind and place share a number, the kind in its lowest bits.
const kindBits = 3

// PageEncoder turns pages into stored form. It is for one goroutine.
type PageEncoder struct {
	plain  wire.Writer
	packed []byte
}

// Encode returns the stored form of the page at a URL, valid until the next call.
func (e *PageEncoder) Encode(url string, page *Page) []byte {
	e.plain, e.packed = e.plain[:0], e.packed[:0]
	e.plain.Int(len(page.Links))
	previous := url
	for i := range page.Links {
		link := &page.Links[i]
		dated := !link.Modified.IsZero()
		e.plain.Flags(link.NoFollow, dated, link.Asset)
		e.plain.Int(int(link.Place)<<kindBits | int(link.Kind))
		e.plain.Near(previous, link.URL)
		e.plain.Text(link.Anchor)
		if dated {
			e.plain.Int64(link.Modified.UnixMilli())
		}
		previous = link.URL
	}
	e.plain.Text(page.Title)
	e.plain.Near(url, page.Canonical)
	e.pack()

	e.plain.Int(int(page.Form))
	outlined := len(page.Text) > 0 && len(page.Sections)+len(page.Menus) > 0
	e.plain.Flags(page.NoIndex, page.Truncated, page.ScriptShell, outlined)
	e.plain.Text(page.Lang)
	e.plain.Text(page.ContentType)
	e.plain.Int(len(page.Fields))
	for _, field := range page.Fields {
		e.plain.Text(field.Name)
		e.plain.Int(len(field.Values))
		for _, value := range field.Values {
			e.plain.Text(value)
		}
	}
	e.plain.Bytes(page.Text)
	if outlined {
		e.outline(page)
	}
	for _, at := range page.HeadingsAt {
		e.plain.Int(at)
	}
	e.pack()
	return e.packed
}

// outline keeps its offsets within the text, which a plugin may have cut.
func (e *PageEncoder) outline(page *Page) {
	e.plain.Int(len(page.Sections))
	for _, section := range page.Sections {
		e.plain.Int(min(section.At, len(page.Text)))
		e.plain.Text(section.ID)
	}
	e.plain.Int(len(page.Menus))
	for _, menu := range page.Menus {
		e.plain.Int(min(menu.From, len(page.Text)))
		e.plain.Int(min(menu.To, len(page.Text)))
	}
}

func (e *PageEncoder) pack() {
	start := len(e.packed)
	if need := start + partHeader + s2.MaxEncodedLen(len(e.plain)); cap(e.packed) < need {
		e.packed = append(make([]byte, 0, need), e.packed...)
	}
	block := s2.EncodeSnappy(e.packed[start+partHeader:cap(e.packed)], e.plain)
	e.packed = e.packed[:start+partHeader+len(block)]
	binary.LittleEndian.PutUint32(e.packed[start:], uint32(len(block)))
	binary.LittleEndian.PutUint32(e.packed[start+4:], crc32.ChecksumIEEE(block))
	e.plain = e.plain[:0]
}

// partLength returns the length of the part that data starts with, header included.
func partLength(data []byte) int {
	if len(data) < partHeader {
		return partHeader
	}
	return partHeader + int(binary.LittleEndian.Uint32(data))
}

// unpack decodes the part that data starts with, into buf if it fits.
func unpack(buf, data []byte) ([]byte, error) {
	if !soundPart(data) {
		return nil, wire.ErrDamaged
	}
	return s2.Decode(buf[:cap(buf)], data[partHeader:partLength(data)])
}

func soundPart(data []byte) bool {
	end := partLength(data)
	return partHeader < end && end <= len(data) && crc32.ChecksumIEEE(data[partHeader:end]) == binary.LittleEndian.Uint32(data[4:])
}

// RawLink is a Link whose text is valid only during the call that receives it.
type RawLink struct {
	URL, Anchor []byte
	Kind        LinkKind
	NoFollow    bool
	Modified    crawldb.Time
	Place       Place
	Asset       bool
}

// IsHop reports whether the link adds no depth.
func (l *RawLink) IsHop() bool { return l.Kind == KindRedirect || l.Kind == KindSitemap || l.Asset }

// Outline is what is stored with a page's links.
type Outline struct{ Title, Canonical string }

func (r *Reader) decodeLinks(url string, plain []byte, each func(link *RawLink, count int)) (Outline, error) {
	in, link := wire.NewReader(plain), &r.link
	link.URL = append(link.URL[:0], url...)
	for count, i := in.Count(), 0; i < count; i++ {
		var dated bool
		in.Flags(&link.NoFollow, &dated, &link.Asset)
		both := in.Below(placeCount << kindBits)
		link.Kind, link.Place = LinkKind(both&(1<<kindBits-1)), Place(both>>kindBits)
		link.URL = link.URL[:in.Below(len(link.URL)+1)]
		link.URL = append(link.URL, in.Bytes()...)
		link.Anchor, link.Modified = in.Bytes(), 0
		if dated {
			link.Modified = crawldb.Time(in.Int64())
		}
		if in.Err() != nil {
			break
		}
		each(link, count)
	}
	return Outline{Title: in.Text(), Canonical: in.Near(url)}, in.Err()
}

// Copy returns the link in a form that stays valid.
func (l *RawLink) Copy() Link {
	link := Link{URL: string(l.URL), Anchor: string(l.Anchor), Kind: l.Kind, NoFollow: l.NoFollow, Place: l.Place, Asset: l.Asset}
	if l.Modified != 0 {
		link.Modified = time.UnixMilli(int64(l.Modified)).UTC()
	}
	return link
}

func decodeContent(plain []byte, page *Page) error {
	in := wire.NewReader(plain)
	page.Form = Form(in.Below(int(FormListing) + 1))
	var outlined bool
	in.Flags(&page.NoIndex, &page.Truncated, &page.ScriptShell, &outlined)
	page.Lang, page.ContentType = in.Text(), in.Text()
	for range in.Count() {
		field := Field{Name: in.Text()}
		for range in.Count() {
			field.Values = append(field.Values, in.Text())
		}
		page.Fields = append(page.Fields, field)
	}
	page.Text = in.Bytes()
	if outlined {
		for range in.Count() {
			page.Sections = append(page.Sections, Section{At: in.Int(), ID: in.Text()})
		}
		for range in.Count() {
			page.Menus = append(page.Menus, Span{From: in.Int(), To: in.Int()})
		}
	}
	for in.More() {
		page.HeadingsAt = append(page.HeadingsAt, in.Int())
	}
	return in.Err()
}
