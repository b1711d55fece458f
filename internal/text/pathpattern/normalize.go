package pathpattern

import (
	"strconv"
	"strings"
)

const (
	// Besides letters and digits, these mean the same escaped or not: the
	// unreserved marks, and the reserved ones that are only data in a path.
	dataMarks = "-._~:@!'(),[]"
	// These mean something else when escaped, so both spellings are kept.
	delimiters = "/?&=+;"

	upperHex = "0123456789ABCDEF"
)

// normalize gives every byte of s its one spelling.
func normalize(s string, isPattern bool) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if decoded, ok := unescape(s[i:]); ok {
			out = appendData(out, decoded)
			i += 2
			continue
		}
		switch {
		case isPlain(c), isPattern && (c == '*' || c == '$' && i == len(s)-1):
			out = append(out, c)
		case isPattern && c == '%' && isOpenEnded(s[i+1:]):
			out = append(out, c)
		default:
			out = appendData(out, c)
		}
	}
	return string(out)
}

// isOpenEnded reports whether the percent sign before rest stands for the start
// of any escape, as in "/*%" and "/*%2*".
func isOpenEnded(rest string) bool {
	if rest != "" && strings.IndexByte(upperHex, rest[0]) >= 0 {
		rest = rest[1:]
	}
	return rest == "" || rest[0] == '*'
}

// openQuery unescapes "/" and "?" in the query of s, where they are only data.
// s is in normal form.
func openQuery(s string) string {
	path, query, _ := strings.Cut(s, "?")
	if query == "" {
		return s
	}
	return path + "?" + strings.ReplaceAll(strings.ReplaceAll(query, "%2F", "/"), "%3F", "?")
}

func unescape(s string) (byte, bool) {
	if len(s) < 3 || s[0] != '%' {
		return 0, false
	}
	value, err := strconv.ParseUint(s[1:3], 16, 8)
	return byte(value), err == nil
}

func appendData(out []byte, c byte) []byte {
	if isData(c) {
		return append(out, c)
	}
	return append(out, '%', upperHex[c>>4], upperHex[c&15])
}

func isData(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte(dataMarks, c) >= 0
}

func isPlain(c byte) bool { return isData(c) || strings.IndexByte(delimiters, c) >= 0 }
