package progress

import (
	"cmp"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Scope returns the registrable domain of a lower-case host name, or the host
// itself where there is none, as with IP addresses and localhost.
func Scope(host string) string { return cmp.Or(urls.Domain(host), host) }

// scope is kept until the crawl ends, so it holds only counts.
type scope struct {
	name string
	counts
	listed   int // may dip below zero when a skip comes before its sitemap ends
	hasTotal bool
	uncapped bool
	work     *work // nil once all its hosts are forgotten
}

// work is the detail of a scope that is being crawled.
type work struct {
	hosts    []*host // only appended to or replaced, so a walk may let go of the lock
	latest   *host   // the host that was last updated
	lister   *host   // the host that began the listings
	listings int
	rate     meter

	silentSince time.Time // its last line, or when it last got work after having none

	sweptAt time.Time // when every host's pace was last looked at
	swept   float64   // the seconds left as of sweptAt
}

func (s *scope) pages() int { return s.read + s.failed }

func (s *scope) listing() bool { return s.work != nil && s.work.listings > 0 }

func (s *scope) active() bool { return s.queued > 0 || s.listing() }

// total is the number of pages that the scope is expected to come to.
func (s *scope) total(limit int) int {
	n := max(s.listed, s.pages()+s.queued)
	if limit > 0 && !s.uncapped {
		return min(n, limit)
	}
	return n
}

// maxIdleHosts is about how many hosts with nothing queued are remembered. A
// program that visits one URL at a time empties its queue after every page, and
// would otherwise never get a measured rate.
const maxIdleHosts = 2048

// host is the detail of a host that has, or just had, URLs queued.
type host struct {
	name   string
	scope  *scope
	queued int
	timing
}

// The methods below need Tracker.mu.

// host finds or makes the named host and its scope.
func (t *Tracker) host(name string) *host {
	// Waiting for half of the hosts keeps the cost of forgetting constant for each.
	if len(t.hosts) > maxIdleHosts && t.idled > max(maxIdleHosts, len(t.hosts)/2) {
		t.forgetIdleHosts()
	}
	if h := t.hosts[name]; h != nil {
		return h
	}
	name = strings.Clone(name) // it may be a slice of a long URL
	domain := Scope(name)
	s := t.scopes[domain]
	if s == nil {
		s = &scope{name: domain}
		t.scopes[domain] = s
	}
	if s.work == nil {
		s.work = &work{}
	}
	// The wait for a host's first page includes robots.txt and the like.
	h := &host{name: name, scope: s, timing: timing{skipSample: true}}
	s.work.hosts = append(s.work.hosts, h)
	t.hosts[name] = h
	return h
}

// addQueued changes h's queue by n, but not to below zero.
func (t *Tracker) addQueued(h *host, n int) {
	if h.queued == 0 && n > 0 {
		h.since = time.Now()
	}
	n = max(n, -h.queued)
	h.queued += n
	h.scope.queued += n
	t.sum.queued += n
}

// busy reports whether anything may be waiting for h: pages, or a sitemap.
func (h *host) busy() bool {
	return h.queued > 0 || h.scope.listing() && h.scope.work.lister == h
}

// forgetIdleHosts keeps only the busy hosts, and the detail of their scopes.
func (t *Tracker) forgetIdleHosts() {
	all := t.hosts
	t.hosts, t.idled = map[string]*host{}, 0 // a new map, because a Go map never shrinks
	for _, h := range all {
		if h.scope.active() {
			h.scope.work.hosts = nil
		} else {
			h.scope.work = nil
		}
	}
	for name, h := range all {
		if h.busy() {
			t.hosts[name] = h
			h.scope.work.hosts = append(h.scope.work.hosts, h)
		}
	}
}
