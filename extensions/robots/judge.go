package robots

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
)

// test judges a path at origin, which is nil if it is not known.
func (f *File) test(origin *url.URL, pathAndQuery string, agents []string) Verdict {
	v := Verdict{Decision: Allowed, Sitemaps: f.sitemaps, Truncated: f.truncated}
	if f.truncated {
		v.Note = noteTruncated
	}
	pathAndQuery, _, _ = strings.Cut(pathAndQuery, "#")
	path := pathpattern.NewPath("/" + strings.TrimPrefix(pathAndQuery, "/"))
	g := group{name: f.chooseName(agents), hasRules: true} // what stands before the first agent binds nobody
	var best directive
	var bestGroup group
	for line := range strings.Lines(f.directives) {
		switch d, rest := readKey(line); d.field {
		case fieldUserAgent:
			if g.hasRules {
				v.addSignals(g)
				g = group{name: g.name}
			}
			if g.addAgent(d.withRest(rest)); v.GroupLine == 0 {
				v.Group, v.GroupLine = g.ownName(), g.own.line
			}
		case fieldAllow, fieldDisallow:
			g.hasRules, g.listEnded = true, true
			if g.applies() && pathAndQuery != robotsPath && d.outranks(best) && pathpattern.Pattern(d.key).Match(path) {
				if d = d.withRest(rest); d.site == "" || d.site.covers(origin) {
					best, bestGroup = d, g
				}
			}
		case fieldCrawlDelay, fieldRequestRate:
			if g.listEnded = true; g.inList {
				delay, _ := strconv.ParseInt(d.key, 10, 64)
				v.CrawlDelay = max(v.CrawlDelay, time.Duration(delay))
			}
		case fieldContentSignal:
			g.signals = append(g.signals, d.withRest(rest).value)
		case fieldContentUsage:
			g.usage = append(g.usage, d.withRest(rest).value)
		}
	}
	v.addSignals(g)
	if best.key != "" {
		v.decideBy(best, bestGroup, origin)
	}
	return v
}

// addSignals takes the signals of a group that has ended. They hold for all its agents, even those below them.
func (v *Verdict) addSignals(g group) {
	if g.applies() {
		v.ContentSignals = append(v.ContentSignals, g.signals[:min(len(g.signals), maxSignals-len(v.ContentSignals))]...)
		v.ContentUsage = append(v.ContentUsage, g.usage[:min(len(g.usage), maxSignals-len(v.ContentUsage))]...)
	}
}

// decideBy fills in v from the deciding rule and its group.
func (v *Verdict) decideBy(rule directive, g group, origin *url.URL) {
	v.Rule, v.Line, v.Group, v.GroupLine = printable("Allow: "+rule.value), rule.line, g.ownName(), g.own.line
	if rule.field == fieldDisallow {
		v.Decision, v.Rule = Refused, printable("Disallow: "+rule.value)
	}
	if g.own.line < g.heading.line {
		v.Note = fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, so RFC 9309 joins that line to %q (line %d).",
			printable("User-agent: "+g.heading.value), g.heading.line, "User-agent: "+v.Group, v.GroupLine)
	} else if rule.site != "" && origin == nil {
		v.Note = noteAssumedHost
	}
}

// group is what one crawler has read so far of a run of User-agent lines and what stands under it.
type group struct {
	name           string    // the crawler's, in lower case
	own            directive // the last User-agent line with that name, if any
	hasRules       bool      // so the next User-agent line starts a new group
	signals, usage []string

	// A delay binds only the list of agents above it. Like a rule, it ends that
	// list, although it does not end the group.
	inList, listEnded bool

	// heading starts the last unbroken run of User-agent lines, which is what a person takes the rules to belong to.
	heading  directive
	lastLine int
}

func (g *group) addAgent(d directive) {
	if g.listEnded || d.line > g.lastLine+1 {
		g.heading = d
	}
	g.inList, g.listEnded, g.lastLine = g.inList && !g.listEnded, false, d.line
	if d.key == g.name {
		g.own, g.inList = d, true
	}
}

func (g *group) applies() bool { return g.own.line > 0 }

// ownName returns the crawler's name as the group spells it.
func (g *group) ownName() string { return printable(groupName(g.own.value)) }
