package progress

import (
	"maps"
	"strings"
	"time"
)

// maxIdleHosts is how many hosts with nothing queued are remembered. A program
// that visits one URL at a time empties its queue after every page, and would
// otherwise never get a measured rate.
const maxIdleHosts = 2048

// host is the detail of a host that has, or just had, URLs queued.
type host struct {
	name   string
	scope  *scope
	index  int // in scope.work.hosts
	queued int
	inIdle bool // whether it is in Tracker.idle
	timing
}

// The methods in this file need Tracker.mu.

// host finds or makes the named host and its scope.
func (t *Tracker) host(name string) *host {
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
	h := &host{name: name, scope: s, index: len(s.work.hosts), timing: timing{skipSample: true}}
	s.work.hosts = append(s.work.hosts, h)
	t.hosts[name] = h
	t.peakHosts = max(t.peakHosts, len(t.hosts))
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

// updateBusy files h and its scope as busy or idle after a change, and forgets
// the hosts that have been idle longest.
func (t *Tracker) updateBusy(h *host) {
	h.scope.work.latest = h
	t.updateActive(h.scope)
	t.markIdle(h)
	for len(t.idle) > maxIdleHosts {
		oldest := t.idle[0]
		t.idle[0], t.idle = nil, t.idle[1:]
		oldest.inIdle = false
		if !oldest.busy() {
			t.forget(oldest)
		}
	}
}

// markIdle puts h among the hosts that can be forgotten, unless it is busy.
func (t *Tracker) markIdle(h *host) {
	if !h.busy() && !h.inIdle {
		h.inIdle = true
		t.idle = append(t.idle, h)
	}
}

// busy reports whether anything may be waiting for h: pages, or a sitemap.
func (h *host) busy() bool {
	return h.queued > 0 || h.scope.listing() && h.scope.work.lister == h
}

func (t *Tracker) forget(h *host) {
	w := h.scope.work
	last := len(w.hosts) - 1
	w.hosts[h.index] = w.hosts[last]
	w.hosts[h.index].index = h.index
	w.hosts[last], w.hosts = nil, w.hosts[:last]
	if last == 0 {
		h.scope.work = nil
	}
	delete(t.hosts, h.name)
	// A Go map never shrinks by itself.
	if t.peakHosts > 8*maxIdleHosts && len(t.hosts) < t.peakHosts/4 {
		t.hosts, t.peakHosts = maps.Collect(maps.All(t.hosts)), len(t.hosts)
	}
}
