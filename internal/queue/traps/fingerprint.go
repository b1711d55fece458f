package traps

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint is the same for two pages at one path that hold the same texts, links and
// images, in whatever order. It is never 0. Links that only change the page's own query
// are left out, since a listing's "sort by" links differ with its order.
//
// It runs on every page, so it splits at angle brackets and does not tokenize. A stray
// one can only make two pages differ that are alike.
func Fingerprint(body []byte, isHTML bool, path string) (sum uint64) {
	if !isHTML {
		return xxhash.Sum64(body) | 1
	}
	ownPath := []byte(path)
	for len(body) > 0 {
		var text, tag []byte
		text, body = cut(body, '<')
		if text = bytes.TrimSpace(text); len(text) > 0 {
			sum += xxhash.Sum64(text)
		}
		if len(body) > 0 && !startsTag(body[0]) { // "a < b" in a script
			continue
		}
		tag, body = cut(body, '>')
		sum += attributeSum(tag, ownPath)
	}
	return sum | 1
}

// cut is bytes.Cut for one byte, which is much faster over such short runs.
func cut(b []byte, at byte) (before, after []byte) {
	if i := bytes.IndexByte(b, at); i >= 0 {
		return b[:i], b[i+1:]
	}
	return b, nil
}

func startsTag(c byte) bool { return c == '/' || c == '!' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// attributeSum hashes a tag's attributes, unless they may change with a listing's order, as a row's class "odd" does.
func attributeSum(tag, ownPath []byte) uint64 {
	name, attributes := cut(tag, ' ')
	if len(attributes) == 0 {
		return 0
	}
	switch string(name) {
	case "tr", "td", "th", "li", "option", "link":
		return 0
	case "a":
		_, target, _ := bytes.Cut(attributes, []byte("href="))
		target = bytes.TrimLeft(target, `"'`)
		if bytes.HasPrefix(bytes.TrimPrefix(target, ownPath), []byte("?")) {
			return 0
		}
	}
	return xxhash.Sum64(attributes)
}
