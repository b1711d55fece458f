package extensions

import (
	"maps"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
)

// visitedEarlier reports whether c's storage has a URL from before this queue, such as an earlier run.
// c may be nil. A storage that fails is taken to say no, which at worst fetches a page again.
func (q *Queue) visitedEarlier(c *colly.Collector, req collyhook.Request, address string) bool {
	if c == nil || c.AllowURLRevisit || req.Method != "" {
		return false
	}
	if visited, _ := c.HasVisited(address); !visited {
		return false
	}
	// Clones share a storage, and each of the queue's collectors may have a URL once.
	q.mu.Lock()
	names := append(slices.Collect(maps.Keys(q.collectors)), "")
	q.mu.Unlock()
	return !slices.ContainsFunc(names, func(name string) bool {
		return name != req.Collector && q.jobs.Seen(collyhook.Request{Collector: name}.Key(address))
	})
}

// earlyOffers came before the first Run, when it could only be guessed which collector they were for.
type earlyOffers struct {
	guess *colly.Collector // may be nil
	// passed were taken for duplicates, and accepted holds the keys of the others.
	passed   []offer
	accepted *keyset.Set[frontier.Key]
}

func (q *Queue) noteIfEarly(o offer, c *colly.Collector, key frontier.Key, reason string) {
	if q.once || o.request.Collector != "" {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.collectors[""] != nil {
		return
	}
	if q.early.accepted == nil {
		q.early = earlyOffers{guess: c, accepted: &keyset.Set[frontier.Key]{}}
	}
	if reason == ReasonDuplicate {
		q.early.passed = append(q.early.passed, o)
	} else {
		q.early.accepted.Add(key)
	}
}

// settleEarly offers again what a wrong guess has passed over.
func (q *Queue) settleEarly(c *colly.Collector) {
	q.mu.Lock()
	early := q.early
	if q.early.passed = nil; early.guess == c {
		q.early.accepted = nil
	}
	q.mu.Unlock()
	for _, o := range early.passed {
		if c != early.guess || c.AllowURLRevisit {
			_, err := q.admit(o)
			_ = q.jobs.Fail(err)
		}
	}
}

// visitedBeforeRun asks the storage about a job that a wrong guess has accepted, before its first request.
func (q *Queue) visitedBeforeRun(c *colly.Collector, req collyhook.Request, task *queue.Task) bool {
	q.mu.Lock()
	accepted := q.early.accepted
	q.mu.Unlock()
	return accepted != nil && accepted.Has(task.Key) && task.IsFirstRun() && q.visitedEarlier(c, req, task.URL)
}
