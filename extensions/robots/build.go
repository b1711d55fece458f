package robots

import (
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

// builder sorts a source's lines into groups.
type builder struct {
	file     *File
	group    *group // nil before the first User-agent line
	hasRules bool   // whether the next User-agent line starts a new group
	sitemaps map[string]bool
	ruleText []byte
}

func build(src source, m matcher) *File {
	b := builder{
		file:     &File{truncated: src.truncated, matcher: m},
		sitemaps: map[string]bool{},
		ruleText: make([]byte, 0, len(src.text)),
	}
	previous := directive{}
	for d := range src.directives() {
		switch {
		case d.field == fieldSitemap:
			b.addSitemap(d.value)
		case d.field == fieldUserAgent:
			b.addAgent(d, previous.field == fieldUserAgent && d.line <= previous.line+1)
		case b.group != nil:
			b.addToGroup(d)
		}
		previous = d
	}
	b.file.sitemaps = slices.Clip(b.file.sitemaps)
	b.file.ruleText = string(b.ruleText)
	return b.file
}

func (b *builder) addSitemap(value string) {
	if value != "" && !b.sitemaps[value] && len(b.sitemaps) < maxSitemaps {
		b.sitemaps[value] = true
		b.file.sitemaps = append(b.file.sitemaps, value)
	}
}

// addAgent adds a User-agent line. continuesList says that it stands right under
// another one.
func (b *builder) addAgent(d directive, continuesList bool) {
	if b.group == nil || b.hasRules {
		b.group, b.hasRules = &group{}, false
	}
	name := groupName(d.value)
	if !continuesList {
		b.group.headingText, b.group.headingLine = d.text, d.line
	}
	if name == "" {
		return
	}
	a := b.agentNamed(strings.ToLower(name))
	if last := len(a.mentions) - 1; last >= 0 && a.mentions[last].group == b.group {
		a.mentions = a.mentions[:last] // or the group's rules would count twice
	}
	a.mentions = append(a.mentions, mention{name: shown(name), line: d.line, group: b.group})
}

func (b *builder) agentNamed(key string) *agent {
	f := b.file
	if key == "*" {
		return &f.everyone
	}
	if f.named[key] == nil {
		if f.named == nil {
			f.named = map[string]*agent{}
		}
		f.named[key] = &agent{}
	}
	return f.named[key]
}

func (b *builder) addToGroup(d directive) {
	g := b.group
	switch d.field {
	case fieldAllow, fieldDisallow:
		b.hasRules = true
		if r, ok := b.newRule(d); ok {
			g.rules = append(g.rules, r)
		}
	case fieldCrawlDelay:
		g.delay = max(g.delay, parseCrawlDelay(d.value))
	case fieldRequestRate:
		g.delay = max(g.delay, parseRequestRate(d.value))
	case fieldContentSignal:
		g.signals = append(g.signals, d.value)
	case fieldContentUsage:
		g.usage = append(g.usage, d.value)
	}
}

func (b *builder) newRule(d directive) (rule, bool) {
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
	text := b.keep(shown(d.text))
	return rule{text: text, pattern: b.keep(string(pathpattern.NewPattern(pattern))), line: int32(d.line), allow: allow}, true
}

// keep adds s to the rules' text, unless that ends with it, as a line does with most patterns.
func (b *builder) keep(s string) span {
	if start := len(b.ruleText) - len(s); start < 0 || string(b.ruleText[start:]) != s {
		b.ruleText = append(b.ruleText, s...)
	}
	return span{int32(len(b.ruleText) - len(s)), int32(len(s))}
}

// shown makes a site's text safe to print, and copies it only if it must.
func shown(text string) string {
	if len(text) <= maxShown && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return safetext.Clean(text, maxShown)
}
