package robots

import (
	"slices"
	"strings"
	"time"
)

// parser sorts a source's lines into groups. It copies every string that it
// keeps, so that a File does not keep its source alive.
type parser struct {
	file     File
	sitemaps map[string]bool

	group    *group // nil before the first User-agent line
	rules    []byte // the group's rules so far
	hasRules bool   // whether the next User-agent line starts a new group

	// A delay binds only the list of agents above it. Like a rule, it ends that
	// list, although it does not end the group.
	listStart int // in group.agents
	delay     time.Duration
	hasDelay  bool
}

func parse(src source) *File {
	p := parser{file: File{truncated: src.truncated}, sitemaps: map[string]bool{}}
	previous := directive{}
	for d := range src.directives() {
		switch {
		case d.field == fieldSitemap:
			p.addSitemap(d.value)
		case d.field == fieldUserAgent:
			p.addAgent(d, previous.field == fieldUserAgent && d.line <= previous.line+1)
		case p.group != nil:
			p.addToGroup(d)
		}
		previous = d
	}
	p.endGroup()
	p.file.sitemaps = slices.Clip(p.file.sitemaps)
	return new(p.file)
}

func (p *parser) addSitemap(value string) {
	if value != "" && !p.sitemaps[value] && len(p.sitemaps) < maxSitemaps {
		p.sitemaps[value] = true
		p.file.sitemaps = append(p.file.sitemaps, strings.Clone(value))
	}
}

// addAgent adds a User-agent line. continuesList says that it stands right under
// another one.
func (p *parser) addAgent(d directive, continuesList bool) {
	if p.hasDelay {
		p.endList()
	}
	if p.group == nil || p.hasRules {
		p.endGroup()
		p.group = &group{}
	} else if !continuesList {
		p.group.headingText, p.group.headingLine = strings.Clone(shown(d.text)), d.line
	}
	if name := groupName(d.value); name != "" {
		p.group.agents = append(p.group.agents, agent{name: strings.Clone(name), line: d.line})
	}
}

func (p *parser) addToGroup(d directive) {
	g := p.group
	switch d.field {
	case fieldAllow, fieldDisallow:
		p.hasRules = true
		for _, r := range readRules(d) {
			p.rules = appendRule(p.rules, r)
		}
	case fieldCrawlDelay:
		p.delay, p.hasDelay = max(p.delay, parseCrawlDelay(d.value)), true
	case fieldRequestRate:
		p.delay, p.hasDelay = max(p.delay, parseRequestRate(d.value)), true
	case fieldContentSignal:
		g.signals = append(g.signals, strings.Clone(d.value))
	case fieldContentUsage:
		g.usage = append(g.usage, strings.Clone(d.value))
	}
}

// endList gives the delay to the agents that it stands under.
func (p *parser) endList() {
	for i := p.listStart; i < len(p.group.agents); i++ {
		p.group.agents[i].delay = p.delay
	}
	p.listStart, p.delay, p.hasDelay = len(p.group.agents), 0, false
}

func (p *parser) endGroup() {
	if p.group != nil {
		p.endList()
		p.group.rules = string(p.rules)
		p.file.groups = append(p.file.groups, p.group)
	}
	p.rules, p.hasRules, p.listStart = p.rules[:0], false, 0
}
