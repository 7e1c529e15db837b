package parse

import (
	"bytes"
	"regexp"

	"nuthatch/segment"
)

// A page with more text, links or markup than this has content of its own, whatever else it holds.
const (
	gateText   = 2500
	gateLinks  = 60
	gateMarkup = 512 << 10
)

var (
	passwordField = regexp.MustCompile(`(?i)^<input\s[^<>]*\btype\s*=\s*["']?password\b`)
	// challengeMarks are what the scripts of Cloudflare, AWS, Anubis, Imperva, DataDome and HUMAN put only into their tests.
	challengeMarks = [...]string{
		"window._cf_chl_opt", "window.gokuProps", `id="anubis_challenge"`, "/_Incapsula_Resource?CWUDNSAI=",
		"captcha-delivery.com/c.js", `id="px-captcha"`,
	}
)

// gateOf tells a login or a firewall's test from a page. text is what a reader sees of the markup.
func gateOf(markup, text []byte, links int) segment.Gate {
	if len(text) > gateText || links > gateLinks || len(markup) > gateMarkup {
		return segment.NoGate
	}
	const challengeLinks = 8
	for _, mark := range challengeMarks {
		if links <= challengeLinks && bytes.Contains(markup, []byte(mark)) && !bytes.Contains(text, []byte(mark)) {
			return segment.GateChallenge
		}
	}
	if hasPasswordField(markup) {
		return segment.GateLogin
	}
	return segment.NoGate
}

// hasPasswordField looks only around the end of the word, which begins with a rare letter and so is quick to find.
func hasPasswordField(markup []byte) bool {
	const word, longestTag = "word", 1024
	for end := 0; ; {
		at := bytes.Index(markup[end:], []byte(word))
		if at < 0 {
			return false
		}
		end += at + len(word)
		start := max(end-longestTag, 0)
		if !bytes.HasSuffix(markup[:end], []byte("password")) {
			continue
		}
		if tag := bytes.LastIndexByte(markup[start:end], '<'); tag >= 0 && passwordField.Match(markup[start+tag:end]) {
			return true
		}
	}
}
