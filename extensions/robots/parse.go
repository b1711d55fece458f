package robots

import (
	"slices"
	"strings"
)

// parser sorts a source's lines into groups. It copies every string that it
// keeps, so that a File does not keep its source alive.
type parser struct {
	file     File
	sitemaps map[string]bool

	group    *group // nil before the first User-agent line
	rules    []byte // the group's rules so far
	hasRules bool   // whether the next User-agent line starts a new group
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
		if r, ok := newRule(d); ok {
			p.rules = appendRule(p.rules, r)
		}
	case fieldCrawlDelay:
		g.delay = max(g.delay, parseCrawlDelay(d.value))
	case fieldRequestRate:
		g.delay = max(g.delay, parseRequestRate(d.value))
	case fieldContentSignal:
		g.signals = append(g.signals, strings.Clone(d.value))
	case fieldContentUsage:
		g.usage = append(g.usage, strings.Clone(d.value))
	}
}

func (p *parser) endGroup() {
	if p.group != nil {
		p.group.rules = string(p.rules)
		p.file.groups = append(p.file.groups, p.group)
	}
	p.rules, p.hasRules = p.rules[:0], false
}
