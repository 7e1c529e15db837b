// Package notation writes in plain text what a page says by where it sets its characters, and reads what its classes name.
// The stored text and the main content both use it, and so agree.
package notation

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const level = "0123456789+-−=()"

// Superscript returns raised text as it is typed: ³¹, ^n or ^(n+1).
func Superscript(text string) string {
	if slices.Contains([]string{"st", "nd", "rd", "th", "er", "re", "ème"}, text) { // 1st
		return text
	}
	return script(text, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "^")
}

// Subscript returns lowered text as it is typed: ₂, _i or _(max).
func Subscript(text string) string {
	return script(text, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", "_")
}

func script(text, shifted, mark string) string {
	switch {
	case strings.Trim(text, level) == "":
		from, to := []rune(level), []rune(shifted)
		return strings.Map(func(r rune) rune { return to[slices.Index(from, r)] }, text)
	case strings.HasPrefix(text, "["), !strings.ContainsFunc(text, isAlphanumeric): // a note's mark, or a sign such as ®
		return text
	case utf8.RuneCountInString(text) == 1:
		return mark + text
	}
	return mark + "(" + text + ")"
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// MathPart returns the text of a MathML element's child, which is counted from 1.
func MathPart(parent string, child int, text string) string {
	switch {
	case parent == "mfrac" && child == 1:
		return group(text)
	case parent == "mfrac":
		return "/" + group(text)
	case parent == "msup" && child == 2, parent == "msubsup" && child == 3:
		return Superscript(text)
	case parent == "msub" && child == 2, parent == "msubsup" && child == 2:
		return Subscript(text)
	}
	return text
}

// SquareRoot returns the text of an msqrt element.
func SquareRoot(text string) string { return "√" + group(text) }

func group(text string) string {
	if strings.TrimFunc(text, unicode.IsDigit) == "" || utf8.RuneCountInString(text) == 1 {
		return text
	}
	return "(" + text + ")"
}

// TeX returns a formula between dollar signs, on one line.
func TeX(source string) string {
	source = strings.Join(strings.Fields(source), " ")
	if inner, ok := strings.CutPrefix(source, `{\displaystyle `); ok { // MediaWiki wraps each so
		source = strings.TrimSuffix(inner, "}")
	}
	return "$" + source + "$"
}

// IsGutter reports whether a class attribute is one that highlighters give to the line numbers beside code.
func IsGutter(class string) bool {
	for name := range strings.FieldsSeq(strings.ToLower(class)) {
		joined := strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", "")
		switch {
		case name == "ln", name == "lnt", name == "blob-num", name == "hljs-ln-numbers", strings.HasSuffix(name, "gutter"):
			return true
		case strings.Contains(joined, "lineno"), strings.Contains(joined, "linenum"):
			return true
		}
	}
	return false
}
