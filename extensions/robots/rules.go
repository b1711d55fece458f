package robots

import (
	"cmp"
	"net/url"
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
	site    site   // empty unless the rule is a URL
}

// readRules returns the ways to read a line: none, one, or as both path and URL.
func readRules(d directive) (rules []rule) {
	allow := d.field == fieldAllow
	add := func(s site, pattern string) {
		rules = append(rules, rule{allow, pathpattern.NewPattern(pattern), d.line, d.value, s})
	}
	if d.value == "" {
		return nil
	}
	// RFC 9309 has no pattern without its first slash, and none with a host. What
	// the owner wants kept out is plain enough, but no guess may let a crawler in.
	if d.value[0] == '/' || d.value[0] == '*' {
		add("", d.value)
	} else if !allow {
		add("", "/"+d.value)
	}
	if s, pattern, ok := cutSite(d.value); ok && !allow {
		add(s, pattern)
	}
	return rules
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
// number with any site, and the value if it differs from the pattern.
//
//	-/private 2
//	+/caf%C3%A9 3 /café
//	-/a 4@example.com https://example.com/a
func appendRule(list []byte, r rule) []byte {
	sign := byte('-')
	if r.allow {
		sign = '+'
	}
	list = append(append(list, sign), r.pattern...)
	list = strconv.AppendInt(append(list, ' '), int64(r.line), 10)
	if r.site != "" {
		list = append(append(list, '@'), r.site...)
	}
	if r.value != string(r.pattern) {
		list = append(append(list, ' '), shown(r.value)...)
	}
	return append(list, '\n')
}

// matchRule reads a line that appendRule wrote, and reports whether its rule
// outranks best and matches path at origin.
func matchRule(line string, origin *url.URL, path pathpattern.Path, best rule) (rule, bool) {
	pattern, rest, _ := strings.Cut(line[1:], " ")
	r := rule{allow: line[0] == '+', pattern: pathpattern.Pattern(pattern)}
	if !r.outranks(best) || !r.pattern.Match(path) {
		return rule{}, false
	}
	place, value, _ := strings.Cut(rest, " ")
	number, host, _ := strings.Cut(place, "@")
	r.line, _ = strconv.Atoi(number)
	r.value, r.site = cmp.Or(value, pattern), site(host)
	return r, r.site == "" || r.site.covers(origin)
}
