// Package proptest holds what the property tests share.
package proptest

import (
	"flag"
	"regexp"
	"testing"
)

// RunSeeded runs a package's tests with the same random cases every time. -rapid.seed=0 draws others.
func RunSeeded(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var strayInScriptComment = regexp.MustCompile(`(?is)<script.*<!--.*<([^/a-z].*)?<script`)

// OracleMayMisread reports whether x/net/html may depart from the HTML standard on a document.
// In a script it lets a stray "<" end the escape that "<!--" began, and so overlooks a later "<script".
func OracleMayMisread(document []byte) bool { return strayInScriptComment.Match(document) }
