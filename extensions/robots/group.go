package robots

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/pathpattern"
)

// group is what stands under one run of User-agent lines.
type group struct {
	rules          []rule
	delay          time.Duration
	signals, usage []string

	// The heading starts the last unbroken list of User-agent lines, which is
	// what a reader takes the rules to belong to.
	headingText string
	headingLine int
}

type rule struct {
	pattern pathpattern.Pattern
	text    string
	line    int
	allow   bool
}

// agent is a name that the file has groups for.
type agent struct {
	mentions []mention

	// Groups are merged on first use: to do it for every name would take time
	// and memory quadratic in the file's size.
	once   sync.Once
	merged policy
}

// mention is a User-agent line.
type mention struct {
	name  string
	line  int
	group *group
	note  string // for verdicts that the group's rules decide; set by merge
}

// policy is all of an agent's groups, merged.
type policy struct {
	name           string // of the first mention, as is line
	line           int
	rules          []boundRule // the first match decides
	delay          time.Duration
	signals, usage []string
}

// boundRule is a rule and the User-agent line through which it applies.
type boundRule struct {
	pattern pathpattern.Pattern // the rule's, kept where a search passes
	*rule
	via *mention
}

func (a *agent) policy() *policy {
	a.once.Do(func() { a.merged = merge(a.mentions) })
	return &a.merged
}

func merge(mentions []mention) policy {
	p := policy{name: mentions[0].name, line: mentions[0].line}
	for i := range mentions {
		m, g := &mentions[i], mentions[i].group
		if m.line < g.headingLine {
			m.note = fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, "+
				"so RFC 9309 joins that line to %q (line %d).",
				shown(g.headingText), g.headingLine, fieldUserAgent+": "+m.name, m.line)
		}
		p.rules = slices.Grow(p.rules, len(g.rules))
		for j := range g.rules {
			p.rules = append(p.rules, boundRule{g.rules[j].pattern, &g.rules[j], m})
		}
		p.delay = max(p.delay, g.delay)
		p.signals = append(p.signals, g.signals...)
		p.usage = append(p.usage, g.usage...)
	}
	p.signals = slices.Clip(p.signals[:min(len(p.signals), maxSignals)])
	p.usage = slices.Clip(p.usage[:min(len(p.usage), maxSignals)])
	slices.SortFunc(p.rules, byPrecedence)
	return p
}

// byPrecedence puts longer patterns first, then Allow, then earlier lines.
func byPrecedence(a, b boundRule) int {
	switch {
	case len(a.pattern) != len(b.pattern):
		return cmp.Compare(len(b.pattern), len(a.pattern))
	case a.allow == b.allow:
		return cmp.Compare(a.line, b.line)
	case a.allow:
		return -1
	}
	return 1
}

func (r boundRule) decide(v *Verdict) {
	if !r.allow {
		v.Decision = Refused
	}
	v.Rule, v.Line = r.text, r.line
	v.Group, v.GroupLine = r.via.name, r.via.line
	v.Note = cmp.Or(r.via.note, v.Note)
}
