package htmlscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Text gathers valid UTF-8 into lines that are not empty, hold no control characters, and
// have single spaces between their words. A no-break space counts as a space.
type Text struct {
	// KeepLines makes a line feed in the input end a line, as it does in a pre element.
	KeepLines bool
	buf       []byte
	decoded   []byte // the last character reference
}

// Reset empties the text.
func (t *Text) Reset() { *t = Text{buf: t.buf[:0], decoded: t.decoded} }

// Len returns the position that the next word will have, for Since.
func (t *Text) Len() int { return len(t.buf) }

// Since returns what was added after Len gave mark. It may begin or end in white space.
func (t *Text) Since(mark int) []byte { return t.buf[mark:] }

// Bytes returns the text, which is valid until the next change.
func (t *Text) Bytes() []byte { return bytes.TrimRight(t.buf, " \n") }

// Cut takes back what was added after Len gave mark.
func (t *Text) Cut(mark int) { t.buf = t.buf[:mark] }

// InWord reports whether what is added next would join the word before it.
func (t *Text) InWord() bool { return len(t.buf) > 0 && t.buf[len(t.buf)-1] > ' ' }

// Break ends the line.
func (t *Text) Break() {
	t.Gap()
	if n := len(t.buf); n > 0 {
		t.buf[n-1] = '\n'
	}
}

// Gap ends the word.
func (t *Text) Gap() {
	if t.InWord() {
		t.buf = append(t.buf, ' ')
	}
}

// AddChars adds text in which character references count.
func (t *Text) AddChars(src []byte) { t.add(src, true) }

// AddLiteral adds text as it stands.
func (t *Text) AddLiteral(src []byte) { t.add(src, false) }

func (t *Text) add(src []byte, references bool) {
	for len(src) > 0 {
		if isSpace(src[0]) && !t.KeepLines { // much of a page is indentation
			t.Gap()
			src = src[skipSpace(src, 1):]
		}
		if len(src) > 0 {
			src = src[t.copyWords(src):]
		}
		if len(src) == 0 {
			return
		}
		used := 1
		switch c := src[0]; {
		case c == '\n' && t.KeepLines, c == '\r' && t.KeepLines:
			t.Break()
		case isSpace(c) || c == '\v':
			t.Gap()
			for used < len(src) && src[used] == ' ' {
				used++
			}
		case c == '&' && references:
			t.decoded, used = appendReference(t.decoded[:0], src, inText)
			t.add(t.decoded, false)
		case c == '&':
			t.buf = append(t.buf, c)
		case c == 0xC2 && len(src) > 1:
			used = 2
			if src[1] > 0xA0 {
				t.buf = append(t.buf, c, src[1])
			} else if src[1] == 0xA0 || src[1] == 0x85 {
				t.Gap()
			}
		case c > ' ' && c != 0x7F && c != 0xC2:
			t.buf = append(t.buf, c)
		}
		src = src[used:]
	}
}

// In a word of eight bytes, a byte is marked by its top bit.
const ones, tops = 0x0101010101010101, 0x8080808080808080

// atLeast and differs mark bytes of a word that has no marks. The other bits of what they return mean nothing.
func atLeast(low uint64, c byte) uint64 { return low + ones*uint64(0x80-c) }
func differs(low uint64, c byte) uint64 { return atLeast(low^ones*uint64(c), 1) }

// copyWords copies, eight bytes at a time, up to the first that needs thought, and returns its position.
// It looks past the end of src where its capacity allows, as markup follows nearly every text.
func (t *Text) copyWords(src []byte) (copied int) {
	if cap(t.buf)-len(t.buf) < len(src)+8 {
		t.buf = slices.Grow(t.buf, max(len(src)+8, len(t.buf)))
	}
	from, to := src[:cap(src)], t.buf[len(t.buf):cap(t.buf)]
	var afterBlank uint64
	if !t.InWord() {
		afterBlank = 0x80
	}
	for ; copied+8 <= len(from); copied += 8 {
		word := binary.LittleEndian.Uint64(from[copied : copied+8])
		binary.LittleEndian.PutUint64(to[copied:copied+8], word)
		low := word &^ tops
		blanks := tops &^ (atLeast(low, ' '+1) | word)
		plain := atLeast(low, ' ')&differs(low, '&')&^atLeast(low, 0x7F) | word
		stops := tops&^plain | blanks&(blanks<<8|afterBlank)
		if word&tops != 0 {
			stops |= word & tops &^ differs(low, 0xC2&^0x80) // C2 leads the C1 controls
		}
		if stops != 0 || copied+8 >= len(src) {
			copied = min(copied+bits.TrailingZeros64(stops)/8, len(src))
			break
		}
		afterBlank = blanks >> 56
	}
	t.buf = t.buf[:len(t.buf)+copied]
	return copied
}
