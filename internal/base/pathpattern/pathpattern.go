// Package pathpattern matches URL paths against the patterns of RFC 9309.
//
// A pattern matches from the start of the path and query, letter case counting.
// "*" stands for any run of bytes and a final "$" for the end; "%2A" and "%24"
// stand for those characters themselves. Both sides are compared in one
// spelling, so "/é" equals "/%c3%a9" and "?u=a:/b" equals "?u=a%3A%2Fb", while
// "/a%2Fb" differs from "/a/b".
package pathpattern

import "strings"

// Match reports whether pattern matches path, both spelled as they were found.
// To test many patterns against one path, use NewPattern and NewPath.
func Match(pattern, path string) bool { return NewPattern(pattern).Match(NewPath(path)) }

// Path is a path and query in normal form.
type Path struct {
	escaped string
	opened  string // after openQuery
}

// NewPath returns the normal form of pathAndQuery.
func NewPath(pathAndQuery string) Path {
	escaped := normalize(pathAndQuery, false)
	return Path{escaped, openQuery(escaped)}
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

// Match reports whether the pattern matches path, in time linear in their
// lengths. An empty pattern matches nothing.
func (p Pattern) Match(path Path) bool {
	if p == "" || p.partsAtOnceFrom(path.escaped) {
		return false
	}
	pattern, toEnd := strings.CutSuffix(string(p), "$")
	piece, pattern, more := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(path.For(p), piece)
	// The earliest place for each piece leaves the most room for the others, so
	// there is never a reason to go back.
	for ok && more {
		piece, pattern, more = strings.Cut(pattern, "*")
		if toEnd && !more {
			return strings.HasSuffix(rest, piece)
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && (!toEnd || rest == "")
}

// partsAtOnceFrom compares the byte after the first slash, which settles most rules.
func (p Pattern) partsAtOnceFrom(path string) bool {
	return len(p) > 1 && len(path) > 1 && p[0] == '/' && p[1] != path[1] && p[1] != '*'
}
