package crawler

import (
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/redirect"
	"github.com/collycrawl/collycrawl/internal/engine"
)

// share puts the queue on the shared store, if there is one. Other workers' hosts join the scope
// at any time. Whoever can write to Redis can name one, so that opens no private address.
func (c *Crawler) share(queue *engine.Config[*redirect.Chain]) {
	if c.cfg.Shared == nil {
		return
	}
	note := queue.Note
	queue.Store = c.cfg.Shared
	queue.Note = func(topic, name string) {
		if topic == topicSeeds {
			c.scope.namedInFleet.Store(strings.Clone(name), true)
		} else {
			note(topic, name)
		}
	}
}

// isNamed reports whether the user gave the host to this process, or to another of its fleet.
func (s *scope) isNamed(host string) bool {
	if named := s.named[host]; named || s.cfg.Shared == nil {
		return named
	}
	_, named := s.namedInFleet.Load(host)
	return named
}
