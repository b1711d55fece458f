package robots

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
)

// rule is an Allow or Disallow line.
type rule struct {
	allow   bool
	pattern pathpattern.Pattern
	line    int
	value   string // as the file spells it
}

// newRule reports false for a line that can match nothing.
func newRule(d directive) (rule, bool) {
	pattern, allow := d.value, d.field == fieldAllow
	if pattern == "" {
		return rule{}, false
	}
	// RFC 9309 has no pattern without its first slash. What the owner wants kept
	// out is plain enough, but no such guess may let a crawler in.
	if pattern[0] != '/' && pattern[0] != '*' {
		if allow {
			return rule{}, false
		}
		pattern = "/" + pattern
	}
	return rule{allow: allow, pattern: pathpattern.NewPattern(pattern), line: d.line, value: d.value}, true
}

// outranks reports whether r wins over an earlier rule when both match.
func (r rule) outranks(earlier rule) bool {
	if len(r.pattern) == len(earlier.pattern) {
		return r.allow && !earlier.allow
	}
	return len(r.pattern) > len(earlier.pattern)
}

func (r rule) String() string {
	if r.allow {
		return shown(fieldAllow + ": " + r.value)
	}
	return shown(fieldDisallow + ": " + r.value)
}

// appendRule writes r as a line: "+" for Allow or "-", the pattern, the line
// number, and the value if it differs from the pattern.
//
//	-/private 2
//	+/caf%C3%A9 3 /café
func appendRule(list []byte, r rule) []byte {
	sign := byte('-')
	if r.allow {
		sign = '+'
	}
	list = append(append(list, sign), r.pattern...)
	list = strconv.AppendInt(append(list, ' '), int64(r.line), 10)
	if r.value != string(r.pattern) {
		list = append(append(list, ' '), shown(r.value)...)
	}
	return append(list, '\n')
}

// matchRule reads a line that appendRule wrote, and reports whether its rule
// outranks best and matches path.
func matchRule(line string, path pathpattern.Path, best rule) (rule, bool) {
	pattern, rest, _ := strings.Cut(line[1:], " ")
	r := rule{allow: line[0] == '+', pattern: pathpattern.Pattern(pattern)}
	if !r.outranks(best) || !r.pattern.Match(path) {
		return rule{}, false
	}
	number, value, _ := strings.Cut(rest, " ")
	r.line, _ = strconv.Atoi(number)
	r.value = cmp.Or(value, pattern)
	return r, true
}
