package article

import (
	"math"
	"slices"

	"nuthatch/extractor/internal/notation"
)

// place is where a box stands in its page.
type place struct {
	within    signs            // its own and those of all around it
	nearness  [signCount]uint8 // of each sign: 100 on the box itself, and less for each level above
	before    measures         // of all the lines that precede it
	style     *measures        // of all the boxes that are marked up as it is
	inDensest bool             // in the box with the most open prose for the least of all else
	inThread  bool
	traits    []uint8
}

// survey places a page's boxes, and returns its lines.
func survey(page *box, about subject) []*box {
	type markup struct {
		parent     *measures
		tag, class string
	}
	styles := map[markup]*measures{}
	var soFar measures
	var boxes []*box // each before those that it holds
	var visit func(b *box, around *place)
	visit = func(b *box, around *place) {
		boxes = append(boxes, b)
		// A wrapper called "sidebar-layout" holds everything.
		if b.holds[headlines] > 0 && 4*b.holds[prose] > page.holds[prose] || 10*b.holds[text] > 9*page.holds[text] {
			b.signs &^= against
		}
		b.within, b.before = around.within|b.signs, soFar
		for i, above := range around.nearness {
			b.nearness[i] = max(uint8(b.signs>>i&1)*100, above-above/5)
		}
		key := markup{parent: around.style}
		if n := b.nodes[0]; isBlock(n) {
			key.tag, key.class = n.Data, firstName(attr(n, "class"))
		}
		if styles[key] == nil {
			styles[key] = new(measures)
		}
		b.style = styles[key]
		if b.isLine() && b.within&foreign == 0 {
			b.holds[openProse], b.holds[openText] = b.holds[prose], b.holds[text]+b.holds[linkedText]
		}
		if b.isLine() {
			soFar.add(&b.holds)
		}
		for _, child := range b.children {
			visit(child, &b.place)
			b.holds[openProse] += child.holds[openProse]
			b.holds[openText] += child.holds[openText]
		}
		b.style.add(&b.holds)
	}
	visit(page, &place{})

	densest := slices.MaxFunc(boxes, func(a, b *box) int { return int(a.density() - b.density()) })
	var headline measures
	for _, b := range boxes {
		b.inThread = about.isThread
		b.inDensest = b == densest || b != page && b.parent.inDensest
		if b.holds[headlines] > 0 {
			headline = b.before
		}
		b.traits = b.describe(page, densest, (1+b.before[prose]-headline[prose])*b.before[headlines])
	}
	return slices.DeleteFunc(boxes, func(b *box) bool { return !b.isLine() })
}

func (b *box) density() int32 {
	if b.isLine() && b.parent != nil {
		return math.MinInt32 / 2
	}
	return 3*b.holds[openProse] - b.holds[openText]
}

// briefTraits is how many of a box's traits also describe a line's neighbours.
const briefTraits = 7

// describe returns a box's traits, as numbers from 0 to 100. None depends on the language of its text.
func (b *box) describe(page, densest *box, sinceHeadline int32) []uint8 {
	m, all := &b.holds, &page.holds
	ofText := func(i int) uint8 { return share(m[i], m[text]) }
	ofLines := func(i int) uint8 { return share(m[i], 2*m[lines]) }
	ofPage := func(i int) uint8 { return share(m[i], all[i]) }
	after := func(i int) int32 { return all[i] - b.before[i] - m[i] }
	return []uint8{
		size(m[text]), ofText(linkedText), ofText(headingText), ofText(prose), ofText(openProse), ofLines(sentences), share(one(b.inDensest), 1),

		ofText(codeText), ofText(tableText), ofText(repeatedText), ofText(titleText), ofText(stops), ofText(digits),
		ofLines(teasers), ofLines(questions), ofLines(prices), ofLines(links), ofLines(images), ofLines(toggles), ofLines(terms),
		size(m[lines]), size(m[text] / m[lines]), size(m[prose]), size(m[openProse]), size(m[terms]), size(int32(len(b.children))),

		ofPage(text), ofPage(prose), ofPage(openProse), ofPage(headlines), share(b.density(), densest.density()),
		share(b.before[openProse], all[openProse]), share(after(openProse), all[openProse]), size(after(openProse)),
		share(b.before[text], all[text]), share(b.before[headlines], 1), size(sinceHeadline), share(densest.holds[openProse], all[openProse]),
		size(b.style[text] / m[text]), size(b.style[text] / b.style[lines]), share(b.style[text], all[text]), share(b.style[prose], all[prose]),
	}
}

// appendFeatures adds what the model knows of a line: its signs, its traits, and those of its neighbours and of the boxes around it.
// The model must be fitted again after any change to them.
func appendFeatures(row []uint8, all []*box, i int) []uint8 {
	b := all[i]
	row = append(row, b.nearness[:]...)
	row = append(row, uint8(one(b.inThread)))
	for _, detail := range [...]int{jumpText, boldText, italicText, capitals} {
		row = append(row, share(b.holds[detail], b.holds[text]))
	}
	row = append(row, b.traits...)
	row = append(row, all[max(i-1, 0)].traits[:briefTraits]...)
	row = append(row, all[min(i+1, len(all)-1)].traits[:briefTraits]...)
	for _, least := range [...]int32{b.holds[text] + 1, 150, 700, 3000, math.MaxInt32} {
		for b.holds[text] < least && b.parent != nil {
			b = b.parent
		}
		row = append(row, b.traits...)
	}
	return row
}

func size(n int32) uint8 { return uint8(min(8*math.Log(float64(1+max(n, 0))), 100)) }

func share(part, whole int32) uint8 {
	return uint8(min(100*int64(max(part, 0))/int64(max(whole, 1)), 100))
}

func firstName(class string) string {
	for name := range notation.NameParts(class) {
		return name
	}
	return ""
}
