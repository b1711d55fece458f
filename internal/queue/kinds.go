package queue

import (
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/traps"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// ReasonTrap is why a link of a kind that holds nothing new is dropped.
const ReasonTrap = "trap"

// Read tells the queue what the job's page holds, from which it learns which kinds of URL are worth requesting.
func (t *Task[W]) Read(at *url.URL, body []byte, isHTML bool, signals optout.Signals) {
	if t.queue.learns() {
		t.ReadAgain(traps.Fingerprint(body, isHTML, at.EscapedPath()), signals)
	}
}

// ReadAgain is Read for a page that is known by its Fingerprint.
func (t *Task[W]) ReadAgain(fingerprint uint64, signals optout.Signals) {
	isNoindex := slices.ContainsFunc(signals, func(s optout.Signal) bool { return s.Name == optout.NoIndex })
	t.yielding.Lock()
	defer t.yielding.Unlock()
	t.yield.Fingerprint, t.yield.Noindex = fingerprint, isNoindex
}

// Fingerprint returns what Read made of the page, or 0.
func (t *Task[W]) Fingerprint() uint64 {
	t.yielding.Lock()
	defer t.yielding.Unlock()
	return t.yield.Fingerprint
}

// Linked tells the queue of a link on the job's page that belongs to the crawl.
func (t *Task[W]) Linked(address string, isNew bool) {
	t.yielding.Lock()
	defer t.yielding.Unlock()
	t.yield.Links = append(t.yield.Links, traps.Link{URL: address, IsNew: isNew})
}

// Wasted returns the n kinds of URL that took most requests and gave nothing.
func (q *Queue[W]) Wasted(n int) []traps.Waste { return q.traps.Wasted(n) }

// learns is false in a fleet, where no process sees all the pages of a kind or knows which links are new.
func (q *Queue[W]) learns() bool { return q.fleet == nil && (q.cfg.SkipTraps || !q.cfg.LimitsDepth()) }

// laneFor gives each kind of link its own lane. Under a depth limit links keep their
// order, since a page that is first reached by a longer way would lose its own links.
func (q *Queue[W]) laneFor(job frontier.Job) (lane string, last bool) {
	if job.Lane != frontier.Discovered || !q.learns() {
		return job.Lane, false
	}
	kind, last := q.traps.Add(job.Host, job.URL)
	if kind == "" || q.cfg.LimitsDepth() {
		return job.Lane, false
	}
	return kind, last
}

func (q *Queue[W]) kindOf(job *frontier.Job) string {
	if strings.HasPrefix(job.Lane, "/") {
		return job.Lane
	}
	return q.traps.KindOf(job.Host, job.URL)
}

// dropsAsTrap accounts for a link that SkipTraps leaves out. It stays in the store, for a run without that.
func (q *Queue[W]) dropsAsTrap(job *frontier.Job) bool {
	if !q.cfg.SkipTraps || job.Lane == frontier.Bulk || job.Lane == scheduler.Refresh {
		return false
	}
	kind := q.kindOf(job)
	evidence := q.traps.Drops(job.Host, kind, job.URL)
	if evidence == "" {
		return false
	}
	q.cfg.Discard(*job)
	q.crawl.Tracker.Unqueue(job.Host, 1)
	q.crawl.Tracker.Drop(ReasonTrap, 1)
	if event := q.crawl.Note("trap", job.Host, safetext.Clean(kind, 256)); event.Enabled() {
		u, _ := url.Parse(job.URL)
		if u != nil {
			event.Str("url", safetext.URL(u))
		}
		event.Str("pattern", safetext.Clean(kind, 256)).Str("evidence", evidence).Msg("leaving out URLs of this kind")
	}
	return true
}

// learn takes in how a job ended. It returns the page's fingerprint if that was new content.
func (q *Queue[W]) learn(t *Task[W], end End) (content uint64) {
	t.yielding.Lock()
	page := t.yield
	t.yielding.Unlock()
	if !q.learns() || !t.requested && page.Fingerprint == 0 {
		return 0
	}
	page.URL, page.Duplicate = t.URL, end.Reason == fetch.ReasonDuplicate
	page.Noindex = page.Noindex || end.Reason == optout.NoIndex
	page.Again = t.Lane == scheduler.Refresh
	kind := q.kindOf(t.Job)
	lesson := q.traps.Learn(t.Host, kind, page)
	if lesson.Saved != nil {
		q.scheduler.SetLast(t.Host, kind, lesson.Last)
		_ = q.Fail(q.store.PutNote(topicKinds, t.Host+" "+kind, lesson.Saved))
	}
	if lesson.Content {
		return page.Fingerprint
	}
	return 0
}
