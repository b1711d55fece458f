package markup

import "bytes"

// An Attribute is one name and value of a tag.
type Attribute struct {
	Name, Value []byte
	source      []byte // both, with the equals sign and quotes
}

// is compares lengths too, because Unicode folds "ſrc" to "src".
func (a *Attribute) is(name string) bool {
	return len(a.Name) == len(name) && bytes.EqualFold(a.Name, []byte(name))
}

// ScanTag splits the start tag that b begins with by HTML's rules, without
// allocating. It gives each attribute as written: not in lower case, nor
// unescaped. size reaches past the tag's ">", and is -1 if b ends before that.
func ScanTag(b []byte, each func(Attribute)) (size int, selfClosing bool) {
	rest := b[1+len(rawName(b)):]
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

// rawName returns the name that follows the first byte of tag.
func rawName(tag []byte) []byte {
	return tag[1 : 1+span(tag[1:], func(c byte) bool { return !endsName(c) })]
}

// startsWithMarkup reports whether b begins with a "<" that is not just text.
func startsWithMarkup(b []byte) bool {
	return len(b) > 1 && b[0] == '<' && (isLetter(b[1]) || b[1] == '/' || b[1] == '!' || b[1] == '?')
}

// textSize returns how many bytes of b come before any markup.
func textSize(b []byte) int {
	for size := 0; ; size++ {
		skipped := bytes.IndexByte(b[size:], '<')
		if skipped < 0 {
			return len(b)
		}
		if size += skipped; startsWithMarkup(b[size:]) {
			return size
		}
	}
}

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
func isLetter(c byte) bool      { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSpace(c byte) bool       { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }
