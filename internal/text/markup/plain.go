package markup

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Most of a document is text and tags that can be read in only one way. They are split
// off here, since html.Tokenizer would take half of a crawl's time over them. All else
// is left to it: comments, raw text, upper case, references in attributes, and errors.

// plainToken returns the token that b begins with and its size, which is 0 unless it is plain.
func plainToken(b []byte) (kind html.TokenType, name []byte, size int) {
	switch end := bytes.IndexByte(b, '<'); {
	case end < 0:
	case end > 0:
		if next := b[end:]; startsWithTag(next) || plainEndTag(next) != nil {
			return html.TextToken, nil, end
		}
	case startsWithTag(b):
		name = plainName(b[1:])
		size, _ = ScanTag(b[:min(len(b), longTag)], func(Attribute) {})
		if name != nil && size > 0 && b[size-2] != '/' && isVerbatim(b[:size]) && !holdsRawText(atom.Lookup(name)) {
			return html.StartTagToken, name, size
		}
	default:
		if name = plainEndTag(b); name != nil {
			return html.EndTagToken, name, len(name) + len("</>")
		}
	}
	return html.ErrorToken, nil, 0
}

// plainEndTag returns the name of the end tag that b begins with, if it has nothing but a plain name.
func plainEndTag(b []byte) []byte {
	if len(b) > 2 && b[1] == '/' {
		if name := plainName(b[2:]); name != nil && b[2+len(name)] == '>' {
			return name
		}
	}
	return nil
}

// plainName returns the tag name that b begins with, if it is whole and has only lower-case letters and digits.
func plainName(b []byte) []byte {
	end := span(b, func(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' })
	if end == 0 || b[0] < 'a' || end == len(b) || !endsName(b[end]) {
		return nil
	}
	return b[:end]
}

// isVerbatim reports whether HTML reads b as it is written.
func isVerbatim(b []byte) bool {
	return bytes.IndexByte(b, '&') < 0 && bytes.IndexByte(b, '\r') < 0 && bytes.IndexByte(b, 0) < 0
}

// plainText is Text for a plain token.
func plainText(raw []byte) string {
	if isVerbatim(raw) {
		return string(raw)
	}
	z := html.NewTokenizer(bytes.NewReader(raw))
	z.Next()
	return string(z.Text())
}
