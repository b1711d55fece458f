package extensions

import (
	"cmp"
	"errors"

	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/gocolly/colly/v2"
)

// Queue is a request queue that knows each host's pace. It starts only what is due, so a
// slow, held or hanging host takes nothing from the others, and however much is queued it
// uses a bounded number of goroutines and sockets. With a store it survives any stop.
//
// Each URL and body is queued once for each collector, unless that has AllowURLRevisit.
// As with Colly's queue, callbacks run on several goroutines at once: those of different
// hosts and, with Async or WithParallel, those of one host too. See [WithQueueWorkers].
//
// A Queue is safe for concurrent use, also from callbacks.
type Queue struct {
	crawl *Crawl
	queue *collyhook.Queue
	name  string // of the collector, and "" for the one that Run is given
}

// ErrInterrupted reaches OnError for a request that is not safe to repeat, such as a
// POST, and that was in flight when its queue was killed or cancelled. It may have
// reached the site, so it is not sent again unless OnError calls Retry.
var ErrInterrupted = collyhook.ErrInterrupted

// ReasonInterrupted is the reason for a failure with ErrInterrupted.
const ReasonInterrupted = "interrupted"

// Queue returns a queue under the Crawl's rules. It keeps each host's pace, whichever plugins are on.
func (cr *Crawl) Queue(opts ...QueueOption) (*Queue, error) {
	var cfg queueSettings
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("extensions: an option is nil")
		}
		opt(&cfg)
	}
	if cfg.err != nil {
		return nil, cfg.err
	}
	queue, err := cr.hook.NewQueue(cfg.QueueConfig)
	if err != nil {
		return nil, err
	}
	return &Queue{crawl: cr, queue: queue}, nil
}

// For returns a handle on the same queue whose requests go to another collector, such
// as one for detail pages, and attaches that collector. The name is stored with its
// requests: after a restart, call For with the same name before Run.
func (q *Queue) For(name string, c *colly.Collector) (*Queue, error) {
	if name == "" {
		return nil, errors.New("extensions: a collector's name in a queue cannot be empty")
	}
	if err := q.crawl.Attach(c); err != nil {
		return nil, err
	}
	if err := q.queue.Name(name, c); err != nil {
		return nil, err
	}
	return &Queue{crawl: q.crawl, queue: q.queue, name: name}, nil
}

// AddURL queues a GET. As in Colly's queue its depth is 0, where that of Visit is 1.
// A URL that was queued before is passed over, and is no error.
func (q *Queue) AddURL(address string) error {
	u, err := collyhook.ParseURL(address)
	if err != nil {
		return err
	}
	return q.AddRequest(&colly.Request{URL: u})
}

// AddRequest queues a copy of r's URL, method, headers, body, depth and Ctx. As in
// Colly's queue, Ctx goes through JSON, so that a number comes back as a float64.
// With a store, credentials in r are an error: set them in OnRequest.
func (q *Queue) AddRequest(r *colly.Request) error { return q.queue.AddRequest(q.name, r) }

// Follow is from.Visit(link) through the queue: it queues a link of from's page, one
// level deeper, with a copy of its Ctx whose values keep their types. With a store,
// types of your own need gob.Register. On the handle from [Crawl.Queue] the link goes
// to from's own collector.
//
// A link that was queued before or leads to no page is passed over, and one that the
// collector's filters or MaxDepth refuse is counted as dropped. Neither is an error.
func (q *Queue) Follow(from *colly.Request, link string) error {
	if from == nil || from.URL == nil {
		return errors.New("extensions: Follow needs the request of the page that has the link")
	}
	return q.queue.Follow(cmp.Or(q.name, q.queue.NameOf(from)), from, link)
}

// Size returns how many requests wait, for all collectors. The error is always nil.
func (q *Queue) Size() (int, error) { return q.queue.Size(), nil }

// IsEmpty reports whether no request waits.
func (q *Queue) IsEmpty() bool { return q.queue.Size() == 0 }

// Run attaches c and makes the requests, until none is left and all callbacks have
// returned. It ends early after Stop, or with the error of c's context or of the
// store. What is left then stays queued, and Run may be called again.
func (q *Queue) Run(c *colly.Collector) error {
	if err := q.crawl.Attach(c); err != nil {
		return err
	}
	return q.queue.Run(c)
}

// Stop makes Run start no more requests, and return once those in flight have finished.
func (q *Queue) Stop() { q.queue.Stop() }
