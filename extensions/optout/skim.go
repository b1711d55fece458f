package optout

import "bytes"

// skimAttributes splits the attributes at the start of b by HTML's rules, without
// allocating. size reaches past the tag's ">", and is -1 if b ends before that.
func skimAttributes(b []byte) (tag metaTag, size int) {
	total := len(b)
	for {
		b = b[span(b, func(c byte) bool { return isSpace(c) || c == '/' }):]
		if len(b) == 0 {
			return tag, -1
		}
		if b[0] == '>' {
			return tag, total - len(b) + 1
		}
		// A name's first character may be anything, even "=".
		end := 1 + span(b[1:], func(c byte) bool { return !isSpace(c) && c != '/' && c != '>' && c != '=' })
		key := b[:end]
		b = b[end+span(b[end:], isSpace):]
		var value []byte
		if len(b) > 0 && b[0] == '=' {
			value, b = cutValue(b[1+span(b[1:], isSpace):])
		}
		tag.set(key, value)
	}
}

func cutValue(b []byte) (value, rest []byte) {
	if len(b) > 0 && (b[0] == '"' || b[0] == '\'') {
		value, rest, _ = bytes.Cut(b[1:], b[:1])
		return value, rest
	}
	end := span(b, func(c byte) bool { return !isSpace(c) && c != '>' })
	return b[:end], b[end:]
}

// span returns how many bytes at the start of b are accepted.
func span(b []byte, accept func(byte) bool) int {
	n := 0
	for n < len(b) && accept(b[n]) {
		n++
	}
	return n
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }

// startTagName returns the name of the start tag that b begins with, or nil.
func startTagName(b []byte) []byte {
	if len(b) < 2 || b[0] != '<' || b[1]|0x20 < 'a' || b[1]|0x20 > 'z' {
		return nil
	}
	return b[1 : 1+span(b[1:], func(c byte) bool { return !isSpace(c) && c != '/' && c != '>' })]
}
