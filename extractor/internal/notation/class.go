package notation

import (
	"iter"
	"slices"
	"strings"
)

// NamesTab reports whether a class is that of a tab's label, which stands apart from the word before it.
func NamesTab(class string) bool { return HasNamePart(class, "tab", "tabs", "tablinks") }

// NamesSkipLink reports whether a class is that of a link such as "Skip to content".
func NamesSkipLink(class string) bool { return HasNamePart(class, "skip", "skiplink", "jump") }

// HasNamePart reports whether one of the lower-case words is a part of the name.
func HasNamePart(name string, words ...string) bool {
	for part := range NameParts(name) {
		if slices.Contains(words, part) {
			return true
		}
	}
	return false
}

// NameParts yields the lower-case words of a name in kebab, snake or camel case.
func NameParts(name string) iter.Seq[string] {
	isLower := func(i int) bool { return i < len(name) && 'a' <= name[i] && name[i] <= 'z' }
	isUpper := func(i int) bool { return i < len(name) && 'A' <= name[i] && name[i] <= 'Z' }
	return func(yield func(string) bool) {
		var end int
		for start := 0; start < len(name); start = max(end, start+1) {
			for end = start; isUpper(end); end++ {
			}
			for isLower(end) {
				end++
			}
			if end > start && !yield(strings.ToLower(name[start:end])) {
				return
			}
		}
	}
}
