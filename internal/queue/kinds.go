package queue

import (
	"net/url"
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

// Fingerprint returns what the queue needs of a page's content to learn which kinds of URL are worth requesting.
func (t *Task) Fingerprint(at *url.URL, body []byte, isHTML bool) uint64 {
	if !t.queue.learns() {
		return 0
	}
	return traps.Fingerprint(body, isHTML, at.EscapedPath())
}

// Linked tells the queue of a link on the job's page that belongs to the crawl.
func (t *Task) Linked(address string, isNew bool) {
	t.linking.Lock()
	defer t.linking.Unlock()
	t.links = append(t.links, traps.Link{URL: address, IsNew: isNew})
}

// Wasted returns the n kinds of URL that took most requests and gave nothing.
func (q *Queue) Wasted(n int) []traps.Waste { return q.traps.Wasted(n) }

// learns is false in a fleet, where no process sees all the pages of a kind or knows which links are new.
func (q *Queue) learns() bool { return q.fleet == nil && (q.cfg.SkipTraps || !q.cfg.LimitsDepth()) }

// laneFor gives each kind of link its own lane. Under a depth limit links keep their
// order, since a page that is first reached by a longer way would lose its own links.
func (q *Queue) laneFor(job frontier.Job) (lane string, last bool) {
	if job.Lane != frontier.Discovered || !q.learns() {
		return job.Lane, q.followsBulk(job.Lane)
	}
	kind, last := q.traps.Add(job.Host, job.URL)
	if kind == "" || q.cfg.LimitsDepth() {
		return job.Lane, q.followsBulk(job.Lane)
	}
	return kind, last
}

// followsBulk makes links wait for the named URLs and sitemap entries under a depth limit, for the same reason.
func (q *Queue) followsBulk(lane string) bool {
	return lane == frontier.Discovered && q.cfg.LimitsDepth()
}

func (q *Queue) kindOf(job *frontier.Job) string {
	if strings.HasPrefix(job.Lane, "/") {
		return job.Lane
	}
	return q.traps.KindOf(job.Host, job.URL)
}

// dropsAsTrap accounts for a link that SkipTraps leaves out. It stays in the store, for a run without that.
func (q *Queue) dropsAsTrap(job *frontier.Job) bool {
	if !q.cfg.SkipTraps || job.Lane == frontier.Bulk || job.Lane == scheduler.Refresh {
		return false
	}
	kind := q.kindOf(job)
	evidence := q.traps.Drops(job.Host, kind, job.URL)
	if evidence == "" {
		return false
	}
	q.cfg.Left(*job)
	q.crawl.Tracker.Unqueue(job.Host, 1)
	q.crawl.Tracker.Drop(ReasonTrap, 1)
	pattern := safetext.Clean(kind, 256)
	withURL(q.crawl.Note("trap", job.Host, pattern), job.URL).Str("pattern", pattern).Str("evidence", evidence).Msg("leaving out URLs of this kind")
	return true
}

// learn takes in how a job ended. It returns the page's fingerprint if that was new content.
func (q *Queue) learn(t *Task, end End) (content uint64) {
	t.linking.Lock()
	page := traps.Page{URL: t.URL, Fingerprint: end.Fingerprint, Links: t.links, Again: t.Lane == scheduler.Refresh}
	t.linking.Unlock()
	if !q.learns() || !t.requested && page.Fingerprint == 0 {
		return 0
	}
	page.Duplicate, page.Noindex = end.Reason == fetch.ReasonDuplicate, end.Noindex || end.Reason == optout.NoIndex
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
