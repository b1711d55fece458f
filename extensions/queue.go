package extensions

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/queue"
)

// Queue is a request queue that knows each host's pace. It starts only what is due, so a
// slow, held or hanging host takes nothing from the others, and however much is queued it
// uses a bounded number of goroutines and sockets. With a store it survives any stop.
//
// Each URL and body is queued once for each collector, unless that has AllowURLRevisit.
// As with Colly's queue, callbacks run on several goroutines at once, those of one host
// too, so that slow ones cost no pace. See [WithQueueWorkers].
//
// A Queue is safe for concurrent use, also from callbacks.
type Queue struct {
	*sharedQueue
	name string // of the collector, and "" for the one that Run is given
}

// sharedQueue is what all the handles on one queue share.
type sharedQueue struct {
	queueSettings
	crawl *Crawl
	jobs  *queue.Queue
	codec collyhook.Codec
	// logins holds the registrable domains that the program has logged in to.
	logins sync.Map

	mu               sync.Mutex
	collectors       map[string]*colly.Collector
	running, stopped bool
	early            earlyOffers
}

// ErrInterrupted reaches OnError for a request that is not safe to repeat, such as a
// POST, and that was in flight when its queue was killed or cancelled. It may have
// reached the site, so it is not sent again unless OnError calls Retry.
//
// It also matches the error of a request that [Crawl.Shutdown] has kept from leaving.
var ErrInterrupted = collyhook.ErrInterrupted

// ReasonInterrupted is the reason for a failure with ErrInterrupted.
const ReasonInterrupted = "interrupted"

// ReasonCrashed is the reason for a request that is set aside because its callbacks have panicked twice.
const ReasonCrashed = "crashed"

// Queue returns a queue under the Crawl's rules. It keeps each host's pace, whichever plugins are on.
func (cr *Crawl) Queue(opts ...QueueOption) (_ *Queue, err error) {
	q := &Queue{sharedQueue: &sharedQueue{crawl: cr, queueSettings: defaultQueueSettings(), collectors: map[string]*colly.Collector{}}}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("extensions: an option is nil")
		}
		opt(&q.queueSettings)
	}
	if err := cmp.Or(q.err, collyhook.CheckJobs()); err != nil {
		return nil, err
	}
	q.codec.Durable = q.config.Store != nil
	q.config.Page, q.config.OverCap, q.config.Left = q.runJob, q.endOverCap, q.codec.Release
	q.config.Listing, q.config.LimitsDepth = q.listing, q.limitsDepth
	if q.jobs, err = queue.New(cr.hook.Crawl, q.config); err != nil {
		return nil, err
	}
	return q, nil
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
	q.mu.Lock()
	defer q.mu.Unlock()
	if known := q.collectors[name]; known != nil && known != c {
		return nil, fmt.Errorf("extensions: the queue has another collector named %q", name)
	}
	q.collectors[name] = c
	return &Queue{q.sharedQueue, name}, nil
}

// collector may return nil. Until Run is called, the crawl's first collector has the name "".
func (q *Queue) collector(name string) *colly.Collector {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.collectors[name]; c != nil || name != "" {
		return c
	}
	return q.crawl.hook.First()
}

// Size returns how many requests wait, for all collectors. The error is always nil.
func (q *Queue) Size() (int, error) { return q.jobs.Size(), nil }

// IsEmpty reports whether no request waits.
func (q *Queue) IsEmpty() bool { return q.jobs.Size() == 0 }

// IsFull reports whether a host's registrable domain has reached [WithQueueMaxPages].
func (q *Queue) IsFull(host string) bool { return q.jobs.Full(host) }

// Run attaches c and makes the requests, until none is left and all callbacks have
// returned. It ends early after Stop, or with the error of c's context or of the
// store. What is left then stays queued, and Run may be called again.
func (q *Queue) Run(c *colly.Collector) error {
	if err := q.crawl.Attach(c); err != nil {
		return err
	}
	q.mu.Lock()
	if q.running {
		q.mu.Unlock()
		return errors.New("extensions: the queue is running already; to add a second collector, use For")
	}
	if q.stopped {
		q.stopped = false
		q.mu.Unlock()
		return nil
	}
	q.running, q.collectors[""] = true, c
	q.mu.Unlock()
	q.settleEarly(c)
	for ctx := collyhook.Context(c); ; {
		err := q.jobs.Run(ctx)
		q.mu.Lock()
		collectors := slices.Collect(maps.Values(q.collectors))
		q.mu.Unlock()
		for _, c := range collectors {
			c.Wait() // what Async callbacks visited on their own may add more
		}
		err = cmp.Or(err, q.jobs.Sync(), ctx.Err())
		if shutDown := q.crawl.hook.Err(); err == nil && shutDown != nil && q.jobs.HasWork() {
			err = cmp.Or(q.crawl.BudgetSpent(), shutDown)
		}
		if err != nil && q.crawl.outlivesQueues && q.config.Store == nil {
			q.jobs.CountAsFailed(collyhook.Classify(err).Reason)
		}
		q.mu.Lock()
		running := err == nil && !q.stopped && !q.IsEmpty()
		q.running, q.stopped = running, false
		q.mu.Unlock()
		if !running {
			return err
		}
	}
}

// Stop makes Run start no more requests, and return once those in flight have finished.
// If the queue is not running, it makes the next Run return at once.
func (q *Queue) Stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped = true; q.running {
		q.jobs.Stop()
	}
}

// Failed lists what the queue has given up on, with its Reason and Error. With a store that covers
// earlier runs too, apart from passing failures, which a new process queues again by itself.
func (q *Queue) Failed() iter.Seq2[frontier.Result, error] { return q.jobs.Failed() }

// RetryFailed queues again all that Failed lists, a POST that may have arrived too. Call Run afterwards.
func (q *Queue) RetryFailed() error { return q.jobs.RetryFailed() }

// SitemapFaults says, for each sitemap that could not be read in full, which it was and why. With a store it covers all runs.
func (q *Queue) SitemapFaults() []string { return q.jobs.SitemapFaults() }

// A Trap is a kind of link that has cost requests and given nothing.
type Trap struct {
	Host string `json:"host"`
	// Pattern is a path with the names of its parameters, such as /index.php?action&title.
	Pattern  string `json:"pattern"`
	Requests int    `json:"requests"`
	Evidence string `json:"evidence"`
	// Exclude is a regular expression for such URLs.
	Exclude string `json:"exclude"`
}

// Traps returns the n that have cost most.
func (q *Queue) Traps(n int) (worst []Trap) {
	for _, waste := range q.jobs.Wasted(n) {
		worst = append(worst, Trap(waste))
	}
	return worst
}
