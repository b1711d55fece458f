package robots

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
)

// policy is all the groups for one name, merged.
type policy struct {
	name           string // in lower case
	first          agent  // the first line with the name, and the longest delay of all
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

func merge(groups []*group, name string) *policy {
	p := &policy{name: strings.ToLower(name)}
	var rules []byte
	for _, g := range groups {
		a, ok := g.agentNamed(name)
		if !ok {
			continue
		}
		p.first = cmp.Or(p.first, a)
		p.first.delay = max(p.first.delay, a.delay)
		p.signals = appendSignals(p.signals, g.signals)
		p.usage = appendSignals(p.usage, g.usage)
		rules = fmt.Appendf(rules, "@%s %d %d %s\n%s", a.name, a.line, g.headingLine, g.headingText, g.rules)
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
	v.Rule, v.Line, v.Group = best.String(), best.line, shown(fields[0])
	v.GroupLine, _ = strconv.Atoi(fields[1])
	if headingLine, _ := strconv.Atoi(fields[2]); v.GroupLine < headingLine {
		v.Note = fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, "+
			"so RFC 9309 joins that line to %q (line %d).", fields[3], headingLine, fieldUserAgent+": "+v.Group, v.GroupLine)
	} else if best.site != "" && origin == nil {
		v.Note = noteAssumedHost
	}
}
