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

// spend takes cost from the budget, and reports whether there was enough.
func (p Path) spend(cost int64) bool {
	*p.budget -= cost
	return *p.budget >= 0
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
