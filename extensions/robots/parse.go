package robots

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// group is a run of User-agent lines and what stands under it.
type group struct {
	agents         []agent
	rules          []byte // as appendRule writes them
	hasRules       bool   // even empty ones, so that the next User-agent line starts a new group
	signals, usage []string

	// The heading starts the last unbroken list of User-agent lines, which is
	// what a reader takes the rules to belong to. It is empty if there is one list.
	headingText string
	headingLine int
}

// agent is a User-agent line.
type agent struct {
	name  string
	line  int
	delay *time.Duration // shared with the other agents of its list
}

// parse sorts the lines of src into groups. It copies every string that it
// keeps, so that a File does not keep the whole text alive.
func parse(src source) *File {
	f := &File{truncated: src.truncated}
	sitemaps, names := map[string]bool{}, map[string]bool{}
	var g *group
	var previous directive
	// A delay binds only the list of agents above it. Like a rule, it ends that
	// list, although it does not end the group.
	var delay *time.Duration
	listEnded := true
	for _, d := range src.directives {
		switch {
		case d.field == fieldSitemap:
			if d.value != "" && !sitemaps[d.value] && len(sitemaps) < maxSitemaps {
				sitemaps[d.value] = true
				f.sitemaps = append(f.sitemaps, strings.Clone(d.value))
			}
		case d.field == fieldUserAgent:
			if listEnded {
				delay, listEnded = new(time.Duration), false
			}
			if g == nil || g.hasRules {
				g = &group{}
				f.groups = append(f.groups, g)
			} else if previous.field != fieldUserAgent || d.line > previous.line+1 {
				g.headingText, g.headingLine = strings.Clone(printable(d.field+": "+d.value)), d.line
			}
			if name := groupName(d.value); name != "" {
				g.agents = append(g.agents, agent{strings.Clone(name), d.line, delay})
				names[strings.ToLower(name)] = true
			}
		case g == nil: // before the first User-agent line
		case d.field == fieldAllow, d.field == fieldDisallow:
			g.addRule(d)
			g.hasRules, listEnded = true, true
		case d.field == fieldCrawlDelay:
			*delay, listEnded = max(*delay, parseCrawlDelay(d.value)), true
		case d.field == fieldRequestRate:
			*delay, listEnded = max(*delay, parseRequestRate(d.value)), true
		case d.field == fieldContentSignal:
			g.signals = append(g.signals, strings.Clone(d.value))
		case d.field == fieldContentUsage:
			g.usage = append(g.usage, strings.Clone(d.value))
		}
		previous = d
	}
	for _, g := range f.groups {
		g.rules = slices.Clone(g.rules) // without the spare capacity
	}
	f.sitemaps = slices.Clip(f.sitemaps)
	f.names = " " + strings.Join(slices.Collect(maps.Keys(names)), " ") + " "
	return f
}
