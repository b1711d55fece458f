package robots

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
)

// rule is an Allow or Disallow line.
type rule struct {
	allow   bool
	pattern pathpattern.Pattern
	line    int
	value   string // as the file spells it
	site    site   // empty unless the rule is a URL
}

// addRule adds the ways to read an Allow or Disallow line: none, one, or as both path and URL.
func (g *group) addRule(d directive) {
	allow := d.field == fieldAllow
	add := func(s site, pattern string) {
		g.rules = appendRule(g.rules, rule{allow, pathpattern.NewPattern(pattern), d.line, d.value, s})
	}
	// RFC 9309 has no pattern without its first slash, and none with a host. What
	// the owner wants kept out is plain enough, but no guess may let a crawler in.
	if strings.HasPrefix(d.value, "/") || strings.HasPrefix(d.value, "*") {
		add("", d.value)
	} else if !allow && d.value != "" {
		add("", "/"+d.value)
	}
	if s, pattern, ok := cutSite(d.value); ok && !allow {
		add(s, pattern)
	}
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
		return printable(fieldAllow + ": " + r.value)
	}
	return printable(fieldDisallow + ": " + r.value)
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
		list = append(append(list, ' '), printable(r.value)...)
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

// policy is all the groups for one name, merged.
type policy struct {
	name           string        // in lower case
	first          agent         // its User-agent line in the first group that has one
	delay          time.Duration // the longest of all
	signals, usage []string

	// rules holds each group's rules as appendRule writes them, under a line with
	// "@", the agent and its line, and the group's heading line and text:
	//
	//	@MyBot 1 0
	//	-/private 2
	//
	// Rules are most of what a Cache holds, and structs take over twice the memory.
	rules string
}

// merge returns the policy for name, which is in lower case.
func merge(groups []*group, name string) *policy {
	p := &policy{name: strings.Clone(name)}
	var rules []byte
	for _, g := range groups {
		var last agent
		for _, a := range g.agents {
			if strings.EqualFold(a.name, name) {
				last, p.delay = a, max(p.delay, *a.delay)
			}
		}
		if last.name == "" {
			continue
		}
		p.first = cmp.Or(p.first, last)
		p.signals = appendSignals(p.signals, g.signals)
		p.usage = appendSignals(p.usage, g.usage)
		rules = fmt.Appendf(rules, "@%s %d %d %s\n%s", last.name, last.line, g.headingLine, g.headingText, g.rules)
	}
	p.rules, p.signals, p.usage = string(rules), slices.Clip(p.signals), slices.Clip(p.usage)
	return p
}

func appendSignals(list, more []string) []string {
	return append(list, more[:min(len(more), maxSignals-len(list))]...)
}

// decide fills in v from the rule that decides path, if there is one. origin is
// nil if the host is not known.
func (p *policy) decide(v *Verdict, origin *url.URL, path pathpattern.Path) {
	var best rule
	var header, bestHeader string
	for line := range strings.Lines(p.rules) {
		line = strings.TrimSuffix(line, "\n")
		if line[0] == '@' {
			header = line[1:]
		} else if r, ok := matchRule(line, origin, path, best); ok {
			best, bestHeader = r, header
		}
	}
	if best.pattern == "" {
		return
	}
	if !best.allow {
		v.Decision = Refused
	}
	fields := strings.SplitN(bestHeader, " ", 4)
	v.Rule, v.Line, v.Group = best.String(), best.line, printable(fields[0])
	v.GroupLine, _ = strconv.Atoi(fields[1])
	if headingLine, _ := strconv.Atoi(fields[2]); v.GroupLine < headingLine {
		v.Note = fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, "+
			"so RFC 9309 joins that line to %q (line %d).", fields[3], headingLine, fieldUserAgent+": "+v.Group, v.GroupLine)
	} else if best.site != "" && origin == nil {
		v.Note = noteAssumedHost
	}
}
