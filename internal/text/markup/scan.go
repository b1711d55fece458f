package markup

import "bytes"

// An Attribute is one name and value of a tag.
type Attribute struct {
	Name, Value []byte
	source      []byte // both, with the equals sign and quotes
}

// ScanTag splits the start tag that b begins with by HTML's rules, without
// allocating. It gives each attribute as written: not in lower case, nor
// unescaped. size reaches past the tag's ">", and is -1 if b ends before that.
func ScanTag(b []byte, each func(Attribute)) (size int, selfClosing bool) {
	rest := b[nameEnd(b):]
	for {
		gap := span(rest, func(c byte) bool { return isSpace(c) || c == '/' })
		switch {
		case gap == len(rest):
			return -1, false
		case rest[gap] == '>':
			return len(b) - len(rest) + gap + 1, gap > 0 && rest[gap-1] == '/'
		}
		start := rest[gap:]
		// A name's first character may be anything, even "=".
		a := Attribute{Name: start[:1+span(start[1:], func(c byte) bool { return !endsName(c) && c != '=' })]}
		rest = trimSpace(start[len(a.Name):])
		if len(rest) > 0 && rest[0] == '=' {
			a.Value, rest = cutValue(trimSpace(rest[1:]))
		}
		a.source = start[:len(start)-len(rest)]
		each(a)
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

func startsWithTag(b []byte) bool {
	return len(b) > 1 && b[0] == '<' && 'a' <= b[1]|0x20 && b[1]|0x20 <= 'z'
}

func nameEnd(tag []byte) int { return span(tag, func(c byte) bool { return !endsName(c) }) }

// span returns how many bytes at the start of b are accepted.
func span(b []byte, accept func(byte) bool) int {
	n := 0
	for n < len(b) && accept(b[n]) {
		n++
	}
	return n
}

func trimSpace(b []byte) []byte { return b[span(b, isSpace):] }
func endsName(c byte) bool      { return isSpace(c) || c == '/' || c == '>' }
func isSpace(c byte) bool       { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }
