package progress

import (
	"cmp"
	"container/list"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Scope returns the registrable domain of a lower-case host name, or the host
// itself where there is none, as with IP addresses and localhost.
func Scope(host string) string { return cmp.Or(urls.Domain(host), host) }

// counts are kept for each scope, and as a sum for the whole crawl.
type counts struct {
	read, failed, skipped, queued, throttled int
}

// of returns the counter for o. An unknown outcome counts as a failure, so
// that no URL vanishes.
func (c *counts) of(o Outcome) (*int, Outcome) {
	switch o {
	case Read:
		return &c.read, o
	case Skipped:
		return &c.skipped, o
	default:
		return &c.failed, Failed
	}
}

// scope is kept until the crawl ends, so it holds only counts.
type scope struct {
	name string
	counts
	listed   int // may dip below zero when a skip comes before its sitemap ends
	hasTotal bool
	work     *work // nil once all its hosts are forgotten
}

// work is the detail of a scope that is being crawled.
type work struct {
	hosts    []*host
	latest   *host // the host that was last updated
	lister   *host // the host that began the listings
	listings int
	rate     meter

	element     *list.Element // in Tracker.active, or nil
	silentSince time.Time

	sweptAt time.Time // when every host's pace was last looked at
	swept   estimate  // the time left as of sweptAt
}

func (s *scope) pages() int { return s.read + s.failed }

func (s *scope) listing() bool { return s.work != nil && s.work.listings > 0 }

func (s *scope) active() bool { return s.queued > 0 || s.listing() }

// total is the number of pages that the scope is expected to come to.
func (s *scope) total(limit int) int {
	n := max(s.listed, s.pages()+s.queued)
	if limit > 0 {
		return min(n, limit)
	}
	return n
}
