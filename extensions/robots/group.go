package robots

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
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

// rule holds no pointer: a crawl keeps a great many, and the garbage collector
// would follow each.
type rule struct {
	pattern, text span
	line          int32
	via           int32 // the mention through which it applies; set by merge
	allow         bool
}

// span is a part of File.ruleText.
type span struct{ start, length int32 }

func (f *File) textAt(s span) string { return f.ruleText[s.start:][:s.length] }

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
	rules          []rule // the first match decides
	delay          time.Duration
	signals, usage []string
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
		for _, r := range g.rules {
			r.via = int32(i)
			p.rules = append(p.rules, r)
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
func byPrecedence(a, b rule) int {
	switch {
	case a.pattern.length != b.pattern.length:
		return cmp.Compare(b.pattern.length, a.pattern.length)
	case a.allow == b.allow:
		return cmp.Compare(a.line, b.line)
	case a.allow:
		return -1
	}
	return 1
}

func (f *File) decide(v *Verdict, r rule, via *mention) {
	if !r.allow {
		v.Decision = Refused
	}
	v.Rule, v.Line = f.textAt(r.text), int(r.line)
	v.Group, v.GroupLine = via.name, via.line
	v.Note = cmp.Or(via.note, v.Note)
}
