package extensions

import (
	"fmt"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/collyhook"
)

// A QueueOption changes one setting of a [Queue].
type QueueOption func(*queueSettings)

type queueSettings struct {
	collyhook.QueueConfig
	err error
}

// WithQueueStore keeps the queue in a store, such as one from package frontier/boltstore,
// and goes on from what that holds. A URL is done only when its callbacks have returned
// and what they added is stored. Holds and slowed rates are stored too. A URL that failed
// for a passing reason is tried again by the next process. The caller closes the store.
//
// With a store from package frontier/redisstore, any number of processes split the
// queue and share each host's pace. Run and Stats then cover the whole crawl.
func WithQueueStore(store frontier.Store) QueueOption {
	return func(s *queueSettings) { s.Engine.Store = store }
}

// WithQueueWorkers bounds the requests that run at once, with their callbacks. With 1,
// callbacks need no locks. The default is 256, and up to 2,048 while hosts hang.
func WithQueueWorkers(n int) QueueOption {
	return func(s *queueSettings) {
		if n < 1 {
			s.err = fmt.Errorf("extensions: a queue needs at least one worker, not %d", n)
		}
		s.Engine.Workers = n
	}
}

// WithQueueMaxPages requests at most n pages in each registrable domain, over all runs
// on one store. The rest are counted as dropped. The default, 0, is no cap.
func WithQueueMaxPages(n int) QueueOption {
	return func(s *queueSettings) {
		if n < 0 {
			s.err = fmt.Errorf("extensions: the page cap cannot be negative, as %d is", n)
		}
		s.Engine.MaxPages = n
	}
}

// WithQueueSitemaps also queues what the sitemaps list of each origin that is given to
// AddURL or AddRequest, for the collector that Run is given. They are requested with
// that collector's Headers and cookies, and none of its callbacks.
func WithQueueSitemaps() QueueOption { return func(s *queueSettings) { s.Sitemaps = true } }

// WithQueueSkipTraps drops the links of a kind, such as a wiki's edit links, once a few
// samples have shown that it holds nothing new. Without it such links only go last. It
// applies to what Follow adds. Each drop is logged, and counted as [ReasonTrap].
func WithQueueSkipTraps() QueueOption { return func(s *queueSettings) { s.Engine.SkipTraps = true } }

// ReasonTrap is the reason in Stats().Dropped for a link that [WithQueueSkipTraps] leaves out.
const ReasonTrap = "trap"
