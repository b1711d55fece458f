// Package pathpattern matches URL paths against the patterns of RFC 9309.
//
// A pattern matches from the start of the path and query, letter case counting.
// "*" stands for any run of bytes and a final "$" for the end; "%2A" and "%24"
// stand for those characters themselves. Both sides are compared in one
// spelling, so "/é" equals "/%c3%a9" and "?u=a:/b" equals "?u=a%3A%2Fb", while
// "/a%2Fb" differs from "/a/b".
package pathpattern

import (
	"strconv"
	"strings"

	"github.com/temoto/robotstxt"
)

// Path is a path and query in normal form. It counts the work that patterns have
// cost, so make one for each search of a list, and use it in one goroutine.
type Path struct {
	escaped string
	opened  string // after openQuery
	budget  *int64 // what is left of regexpBudget
}

// NewPath returns the normal form of pathAndQuery.
func NewPath(pathAndQuery string) Path {
	escaped := normalize(pathAndQuery, false)
	return Path{escaped, openQuery(escaped), new(int64(regexpBudget))}
}

// For returns the spelling of the path that pattern is compared with. Only a
// pattern that holds a "?" is known to speak of the query: "/*/cart" must not
// match "/login?next=%2Fcart".
func (p Path) For(pattern Pattern) string {
	if len(p.opened) != len(p.escaped) && strings.Contains(string(pattern), "?") {
		return p.opened
	}
	return p.escaped
}

// Pattern is a pattern in normal form: printable ASCII with no space, "#" or
// "^". Where several match, RFC 9309 prefers the longest.
type Pattern string

// NewPattern returns the normal form of pattern.
func NewPattern(pattern string) Pattern { return Pattern(openQuery(normalize(pattern, true))) }

const (
	// anchor goes before the pattern and the path, because robotstxt would let a
	// wildcard pattern match anywhere. No normal form holds a "^".
	anchor = "/^"

	// A regular expression costs its length times the path's to run, and its
	// length times compileCost to compile. One Path may spend regexpBudget, which
	// is about 10 ms. Only a file made to stall a crawler gets that far.
	compileCost  = 256
	regexpBudget = 1 << 20
)

// Match reports whether the pattern matches path. An empty pattern matches nothing.
//
// temoto/robotstxt decides. It gets one pattern at a time, since it has its own
// order of precedence and does not say which rule decided. Nothing compiled is
// kept: a wildcard takes kilobytes, and few patterns get past mayMatch.
func (p Pattern) Match(path Path) bool {
	text := path.For(p)
	if p == "" || !p.mayMatch(text) {
		return false
	}
	*path.budget -= int64(len(anchor)+len(p)) * int64(compileCost+len(text))
	if *path.budget < 0 {
		return p.matchLinear(text)
	}
	file, err := robotstxt.FromString("User-agent: *\nDisallow: " + anchor + string(p) + "\n")
	return err == nil && !file.TestAgent(anchor+text, "*")
}

// mayMatch rules a pattern out if path lacks its start or its longest literal.
func (p Pattern) mayMatch(path string) bool {
	start, rest, _ := strings.Cut(strings.TrimSuffix(string(p), "$"), "*")
	if !strings.HasPrefix(path, start) {
		return false
	}
	longest := ""
	for literal := range strings.SplitSeq(rest, "*") {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return strings.Contains(path[len(start):], longest)
}

// matchLinear stands in for robotstxt once the budget is spent: 512 KiB of
// hostile patterns would hold its regular expressions for a minute on one URL.
func (p Pattern) matchLinear(path string) bool {
	pattern, toEnd := strings.CutSuffix(string(p), "$")
	literal, pattern, more := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(path, literal)
	// The earliest place for each literal leaves the most room for the others.
	for ok && more {
		literal, pattern, more = strings.Cut(pattern, "*")
		if toEnd && !more {
			return strings.HasSuffix(rest, literal)
		}
		_, rest, ok = strings.Cut(rest, literal)
	}
	return ok && (!toEnd || rest == "")
}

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
