package dedup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nuthatch/internal/proptest"
	"nuthatch/segment"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

func textFrom(words []string) *text {
	return textOf(&segment.Page{Text: []byte(strings.Join(words, " "))})
}

func TestSharedCountsAsAScanDoes(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c"}))
	rapid.Check(t, func(t *rapid.T) {
		whole, part := textFrom(words.Draw(t, "whole")), textFrom(words.Draw(t, "part"))
		want := 0
		for _, shingle := range whole.inOrder {
			if slices.Contains(part.inOrder, shingle) {
				want++
			}
		}
		if got := whole.shared(part); got != want {
			t.Errorf("%d shingles are shared; want %d", got, want)
		}
	})
}

// A book's pages often name as canonical the one page that holds them all.
func TestAPartDoesNotDeferToTheWholeBook(t *testing.T) {
	const pages, wordsEach = 100, 50
	words := make([]string, pages*wordsEach)
	for i := range words {
		words[i] = fmt.Sprint("w", i)
	}
	book := textFrom(words)
	for i := range pages {
		if textFrom(words[i*wordsEach:][:wordsEach]).defersTo(book) {
			t.Fatalf("page %d defers to the whole book", i)
		}
	}
}
