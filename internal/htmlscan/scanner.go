// Package htmlscan splits markup into tokens as the HTML standard's tokenizer does, and
// turns the text among them into plain lines.
//
// Tokens are slices of the input, which is never changed or copied. Any bytes are valid
// input, and take time in proportion to their number. The scanner knows nothing of the
// tree: its caller says where raw text begins and where CDATA sections count.
package htmlscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Token is the kind of thing that a Scanner has reached. Comments and doctypes are passed over.
type Token uint8

// The kinds of token.
const (
	End   Token = iota // of the input; a tag that the end cuts short is dropped
	Chars              // text that may hold character references
	CDATA              // text to be taken as it stands
	StartTag
	EndTag
)

// Scanner reads tokens. Its exported fields, but for AllowCDATA, describe the current one.
type Scanner struct {
	AllowCDATA  bool // as in XML, SVG and MathML; elsewhere a CDATA section is a comment
	Name        Name
	Key         uint64 // tells apart the tags that share a Name
	SelfClosing bool

	src        []byte
	start, pos int  // of the current token
	data       span // its text, or its name
	present    Set  // the attributes in attrs
	attrs      [Area]span
}

type span struct{ from, to int }

// New returns a scanner at the start of src.
func New(src []byte) Scanner { return Scanner{src: src} }

// Data returns the text of a text token, or the name of a tag as it is written.
func (s *Scanner) Data() []byte { return s.src[s.data.from:s.data.to] }

// Offset returns how much of the markup has been read.
func (s *Scanner) Offset() int { return s.pos }

// Start returns where the token begins.
func (s *Scanner) Start() int { return s.start }

// Source returns the whole token as it is written.
func (s *Scanner) Source() []byte { return s.src[s.start:s.pos] }

// Attr returns the first value of an attribute, with its character references undecoded.
func (s *Scanner) Attr(name Name) (value []byte, ok bool) {
	if !s.Has(name) {
		return nil, false
	}
	return s.src[s.attrs[name].from:s.attrs[name].to], true
}

// Has reports whether the tag has an attribute.
func (s *Scanner) Has(name Name) bool { return name.In(s.present) }

// HasAny reports whether the tag has one of a set of attributes.
func (s *Scanner) HasAny(names Set) bool { return s.present&names != 0 }

// Is reports whether an attribute has a value, in any case and with any white space around it.
func (s *Scanner) Is(name Name, want string) bool {
	value, _ := s.Attr(name)
	return len(value) > 0 && bytes.EqualFold(bytes.TrimSpace(value), []byte(want))
}

// Next moves to the next token.
func (s *Scanner) Next() Token {
	src, i := s.src, s.pos
	s.start = i
	if i+2 >= len(src) {
		return s.rare()
	}
	if src[i] != '<' {
		return s.chars(i + 1)
	}
	from, kind := i+1, StartTag
	if src[from] == '/' {
		from, kind = i+2, EndTag
	}
	if !isLetter(src[from]) {
		return s.rare()
	}
	key, i := lowerCaseRun(src, from)
	for ; i < len(src) && nameByte[src[i]] != 0; i++ {
		key = key<<8 | uint64(nameByte[src[i]])
	}
	s.data, s.Key, s.Name = span{from, i}, key, lookUp(key)
	if i-from >= 8 && !isSpelt(key, src[from:i]) {
		s.Name = Other
	}
	s.present, s.SelfClosing = 0, false
	if i < len(src) && src[i] == '>' {
		s.pos = i + 1
		return kind
	}
	return s.attributes(i, kind)
}

// rare reads what is neither a tag nor plain text, and the last two bytes.
func (s *Scanner) rare() Token {
	for ; s.pos < len(s.src); s.start = s.pos {
		i, rest := s.pos, s.src[s.pos:]
		switch {
		case rest[0] != '<' || len(rest) == 1:
			return s.chars(i + 1)
		case isLetter(rest[1]) && len(rest) == 2:
			s.pos = len(s.src)
		case isLetter(rest[1]), rest[1] == '/' && len(rest) > 2 && isLetter(rest[2]):
			return s.Next()
		case bytes.HasPrefix(rest, []byte("<!--")):
			s.skipComment(i + 4)
		case s.AllowCDATA && bytes.HasPrefix(rest, []byte("<![CDATA[")):
			s.data = span{i + 9, s.skipPast(i+9, "]]>")}
			return CDATA
		case rest[1] == '!' || rest[1] == '?' || rest[1] == '/' && len(rest) > 2:
			s.skipPast(i+2, ">")
		default:
			return s.chars(i + 1)
		}
	}
	return End
}

// chars ends a text token at the first '<' from i on.
func (s *Scanner) chars(i int) Token {
	if i < len(s.src) && s.src[i] != '<' {
		if n := bytes.IndexByte(s.src[i:], '<'); n >= 0 {
			i += n
		} else {
			i = len(s.src)
		}
	}
	s.data, s.pos = span{s.start, i}, i
	return Chars
}

// skipPast moves beyond the next mark, or to the end, and returns where the mark began.
func (s *Scanner) skipPast(from int, mark string) int {
	n := bytes.Index(s.src[from:], []byte(mark))
	if n < 0 {
		s.pos = len(s.src)
		return s.pos
	}
	s.pos = from + n + len(mark)
	return from + n
}

// skipComment moves past "-->" or "--!>". The dashes that open a comment may also close it.
func (s *Scanner) skipComment(from int) {
	for s.pos = from; s.pos < len(s.src); {
		end := s.skipPast(s.pos, ">")
		if bytes.HasSuffix(s.src[from-2:end], []byte("--")) || bytes.HasSuffix(s.src[from:end], []byte("--!")) {
			return
		}
	}
}

// lowerCaseRun returns the key of up to seven small letters at i, and where they end. It has no branch to guess wrong.
func lowerCaseRun(src []byte, i int) (key uint64, end int) {
	if i+8 > len(src) {
		return 0, i
	}
	word := binary.BigEndian.Uint64(src[i : i+8])
	rest := uint(bits.Len64(^word&(ones*0x60)|1)+7) &^ 7 // in bits
	return word >> 8 >> ((rest - 8) % 64), i + 8 - int(rest/8)
}

// attributes reads the rest of a tag, from the end of its name.
func (s *Scanner) attributes(i int, kind Token) Token {
	src := s.src
	for i < len(src) {
		c := src[i]
		if c == '>' {
			s.pos = i + 1
			return kind
		}
		if nameByte[c] == 0 {
			i++
			s.SelfClosing = c == '/' && i < len(src) && src[i] == '>'
			continue
		}
		from := i
		var key uint64
		// The first character is part of the name even if it is '='.
		for key, i = lowerCaseRun(src, i); i < len(src) && (src[i] != '=' || i == from) && nameByte[src[i]] != 0; i++ {
			key = key<<8 | uint64(nameByte[src[i]])
		}
		name := lookUp(key)
		if name.isAttribute() && i-from >= 8 && !isSpelt(key, src[from:i]) {
			name = Other
		}
		var value span
		if i+1 < len(src) && src[i] == '=' && src[i+1] == '"' { // as nearly all are written
			value, i = quoted(src, i+1)
		} else {
			value, i = valueAt(src, i)
		}
		if name.isAttribute() && !s.Has(name) {
			s.present |= 1 << (name % 64)
			s.attrs[name] = value
		}
	}
	s.pos = len(src)
	return End
}

// valueAt reads what follows an attribute's name, and returns where that ends.
func valueAt(src []byte, i int) (value span, end int) {
	i = skipSpace(src, i)
	if i == len(src) || src[i] != '=' {
		return span{}, i
	}
	i = skipSpace(src, i+1)
	if i < len(src) && (src[i] == '"' || src[i] == '\'') {
		return quoted(src, i)
	}
	value.from = i
	for i < len(src) && src[i] != '>' && !isSpace(src[i]) {
		i++
	}
	return span{value.from, i}, i
}

// quoted reads a value from its opening quote. Without a closing one, it ends with the input.
func quoted(src []byte, i int) (value span, end int) {
	n := bytes.IndexByte(src[i+1:], src[i])
	if n < 0 {
		return span{}, len(src)
	}
	return span{i + 1, i + 1 + n}, i + n + 2
}

func skipSpace(src []byte, i int) int {
	for i < len(src) && isSpace(src[i]) {
		i++
	}
	return i
}
