// Package traps learns which kinds of URL on a site hold nothing new: edit links, login
// pages, sort orders. A kind is a pattern of the path with the names of the parameters.
// It judges by what the pages say and hold, and knows no product or parameter by name.
package traps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/internal/queue/keyset"
)

const (
	// A host with this many kinds gets coarser patterns, and at maxKinds no more.
	fineKinds  = 48
	maxKinds   = 128
	maxPattern = 256
	maxExample = 1024
	// noindex counts as evidence only on a host with so many indexable pages, since some sites put it on every page.
	leastIndexable = 2
	// One in so many URLs of a dropped kind is still requested, unless it is a view of a page that was read.
	probeEvery = 32
	// A page is a list if so many of its links were not on the previous page of its kind.
	listLinks = 2
	// maxCompared is how many of a sample's links are kept for the next.
	maxCompared = 512
)

// The evidence that a page holds nothing new.
const (
	noindex     = "noindex among indexable pages"
	sameContent = "the same content as another URL, or the same listing in another order"
	redirects   = "a redirect to a page that was read"
)

// Page is what one request yielded.
type Page struct {
	URL string
	// Fingerprint is 0 if no page was read.
	Fingerprint uint64
	Noindex     bool
	// Duplicate is set if it redirects to a page that was read.
	Duplicate bool
	// Again is set in a refresh. Its links are then known already, which is no evidence against its kind.
	Again bool
	// Links are those that belong to the crawl.
	Links []Link
}

// Link is a link, and whether its page was the first to have it.
type Link struct {
	URL   string
	IsNew bool
}

// Learner is safe for concurrent use. Make one with New.
type Learner struct {
	seen func(address string) bool
	// known holds the fingerprints and the subjects of the pages with content.
	known keyset.Set[uint64]

	mu    sync.Mutex
	hosts map[string]*site
}

type site struct {
	kinds     map[string]*kind
	indexable int
}

// New returns a Learner that knows nothing. seen reports whether a URL is part of the crawl.
func New(seen func(address string) bool) *Learner {
	return &Learner{seen: seen, hosts: map[string]*site{}}
}

// Add notes a link that is queued. It returns the link's kind, which begins with a slash
// or is "" for none, and whether that kind goes last.
func (l *Learner) Add(host, link string) (pattern string, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, a := l.site(host), parse(link)
	pattern = l.patternOf(s, a)
	k := s.kind(pattern, link)
	if k == nil {
		return "", false
	}
	k.note(a, false)
	return pattern, k.isBarren()
}

// KindOf returns the kind of a URL that was not queued under one.
func (l *Learner) KindOf(host, address string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.patternOf(cmp.Or(l.hosts[host], &site{}), parse(address))
}

// Lesson is what one page taught.
type Lesson struct {
	// Content is set if the page was worth its request, and Last if its kind goes last from now on.
	Content, Last bool
	// Saved is for Restore, and nil if nothing changed that a restart needs.
	Saved []byte
}

// Learn records what came of a request for a URL of the given kind.
func (l *Learner) Learn(host, pattern string, page Page) (lesson Lesson) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var evidence string
	switch {
	case page.Noindex:
		evidence = noindex
	case page.Duplicate:
		evidence = redirects
	case page.Fingerprint == 0:
	case l.known.Has(page.Fingerprint ^ xxhash.Sum64String(host)):
		evidence = sameContent
	default:
		lesson.Content = true
	}
	if l.hosts[host] == nil && len(page.Links) == 0 { // nothing is kept for a host whose URLs all come from a list
		return lesson
	}
	s := l.site(host)
	if lesson.Content {
		l.remember(host, page.URL, page.Fingerprint)
	}
	k := s.kind(pattern, page.URL)
	switch {
	case k == nil, lesson.Content && k.Content && k.Streak == 0: // nothing changes
		return lesson
	case page.Again && !lesson.Content, page.Noindex && s.indexable < leastIndexable: // it proves nothing
		return lesson
	case lesson.Content:
		k.Content, k.Streak, k.Parts, k.lastLinks = true, 0, nil, nil
	case l.leadsOn(host, pattern, page):
		k.Leads, k.Streak, k.Samples = k.Leads+1, 0, 0
	default:
		k.Wasted, k.Streak = k.Wasted+1, k.Streak+1
		if evidence != "" { // an error is no evidence: the next URL may work
			k.Samples, k.Evidence = k.Samples+1, evidence
			k.note(parse(page.URL), true)
		}
	}
	lesson.Last = k.isBarren()
	lesson.Saved, _ = json.Marshal(k)
	return lesson
}

// leadsOn reports whether a page that holds nothing itself may be the way to content.
func (l *Learner) leadsOn(host, pattern string, page Page) bool {
	s, a := l.hosts[host], parse(page.URL)
	k := s.kinds[pattern]
	isView := l.isView(host, k, a)
	links, differing, leads := map[uint64]bool{}, 0, false
	for _, link := range page.Links {
		if !link.IsNew && !page.Noindex {
			continue
		}
		target := s.kinds[l.patternOf(s, parse(link.URL))]
		hasContent := target != nil && target.Content
		// A link to a kind with no content yet is no lead if that kind is barren or the page's own, or the page is a view.
		if !hasContent && (target == k || isView || target != nil && target.isBarren()) {
			continue
		}
		leads = leads || link.IsNew
		if key := xxhash.Sum64String(link.URL); len(links) < maxCompared && !links[key] && link.URL != a.bare {
			links[key] = true
			if k.lastLinks != nil && !k.lastLinks[key] {
				differing++
			}
		}
	}
	k.lastLinks = links
	// A page whose links differ from the previous one's is a list, and the next list may have new links even if
	// this one had none. A view only repeats its page's links, unless a number shows that it may be a further part.
	return leads || differing >= listLinks && (!isView || slices.ContainsFunc(a.params, param.isNumber))
}

// isView reports whether a URL names a page that was read, as that page's edit form or history
// does. A parameter with the same value throughout its kind, such as action=edit, names no page.
func (l *Learner) isView(host string, k *kind, a address) bool {
	return slices.ContainsFunc(a.naming(), func(p param) bool {
		isShared := a.query != "" && k.isFixed(p.name) && k.Wasted+k.Leads > 0
		return !isShared && l.known.Has(xxhash.Sum64String(host+" "+p.subject()))
	})
}

// Drops returns the evidence against a URL of the given kind, or "" if it should be requested.
func (l *Learner) Drops(host, pattern, address string) (evidence string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	k := l.site(host).kinds[pattern]
	if k == nil || !k.isBarren() {
		return ""
	}
	a, samples := parse(address), pathSamples
	switch {
	case l.isView(host, k, a):
		samples = viewSamples
	case xxhash.Sum64String(address)%probeEvery == 0:
		return ""
	case a.query != "":
		samples = querySamples
	}
	if !k.covers(a, samples) {
		return ""
	}
	return fmt.Sprintf("%d samples held nothing new; the last: %s", k.Samples, k.Evidence)
}

// Restore loads a Lesson's Saved from an earlier run.
func (l *Learner) Restore(host, pattern string, saved []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	k := &kind{Parts: map[string]*part{}}
	l.site(host).kinds[pattern] = k
	return json.Unmarshal(saved, k)
}

// RestoreContent loads a page of an earlier run whose Lesson had Content set.
func (l *Learner) RestoreContent(host, address string, fingerprint uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hosts[host] != nil {
		l.remember(host, address, fingerprint)
	}
}

// GoesLast reports whether a kind has kept yielding nothing.
func (l *Learner) GoesLast(host, pattern string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	k := cmp.Or(l.hosts[host], &site{}).kinds[pattern]
	return k != nil && k.isBarren()
}

// Waste is a kind of URL that has yielded nothing.
type Waste struct {
	Host     string `json:"host"`
	Pattern  string `json:"pattern"`
	Requests int    `json:"requests"`
	Evidence string `json:"evidence"`
	// Exclude is a regular expression for such URLs.
	Exclude string `json:"exclude"`
}

// Wasted returns the n kinds that took most requests, and gave neither content nor a way to any.
func (l *Learner) Wasted(n int) (wasted []Waste) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for host, s := range l.hosts {
		for pattern, k := range s.kinds {
			if !k.Content && k.Samples >= barrenAfter*(1+k.Leads) {
				wasted = append(wasted, Waste{host, pattern, k.Wasted, k.Evidence, k.exclude(pattern)})
			}
		}
	}
	slices.SortFunc(wasted, func(a, b Waste) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Host, b.Host), cmp.Compare(a.Pattern, b.Pattern))
	})
	return wasted[:min(n, len(wasted))]
}

// The methods below need l.mu.

func (l *Learner) remember(host, address string, fingerprint uint64) {
	l.hosts[host].indexable++
	l.known.Add(fingerprint ^ xxhash.Sum64String(host))
	for _, p := range parse(address).naming() {
		if subject := p.subject(); subject != "" {
			l.known.Add(xxhash.Sum64String(host + " " + subject))
		}
	}
}

func (l *Learner) site(host string) *site {
	if l.hosts[host] == nil {
		l.hosts[strings.Clone(host)] = &site{kinds: map[string]*kind{}}
	}
	return l.hosts[host]
}

func (l *Learner) patternOf(s *site, a address) string {
	query := a.queryPattern()
	if query != "" && l.seen(a.bare) { // one query on many pages, such as every folder's sort order
		return anyPath + query
	}
	pattern := a.pathPattern(literalFolders) + query
	if s.kinds[pattern] == nil && len(s.kinds) >= fineKinds {
		return a.pathPattern(0) + query
	}
	return pattern
}

// kind returns nil if the pattern is new and past a limit.
func (s *site) kind(pattern, example string) *kind {
	if s.kinds[pattern] == nil && len(s.kinds) < maxKinds && len(pattern) <= maxPattern && len(example) <= maxExample {
		s.kinds[strings.Clone(pattern)] = &kind{Example: strings.Clone(example), Parts: map[string]*part{}}
	}
	return s.kinds[pattern]
}
