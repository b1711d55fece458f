package extensions

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A QueueOption changes one setting of a [Queue].
type QueueOption func(*queueSettings)

type queueSettings struct {
	config        queue.Config
	sitemaps      bool
	sitemapHeader func(*url.URL) http.Header
	onLastmod     func(*url.URL, string)
	maxDepth      int
	canonical     func(string) string
	backPressure  bool
	once          bool
	followActions bool
	filter        func(Link, *url.URL) string
	onEnd         func(*Task) error
	err           error
}

func defaultQueueSettings() queueSettings {
	s := queueSettings{maxDepth: -1, canonical: func(address string) string { return address }, onEnd: func(*Task) error { return nil }}
	s.config.Restored = frontier.Loader{Note: func(string, string, []byte) error { return nil }, Result: func(frontier.Result) {}}
	return s
}

// WithQueueStore keeps the queue in a store, such as one from package frontier/boltstore,
// and goes on from what that holds. A URL is done only when its callbacks have returned
// and what they added is stored. Holds and slowed rates are stored too. A URL that failed
// for a passing reason is tried again by the next process. The caller closes the store.
//
// With a store from package frontier/redisstore, any number of processes split the
// queue and share each host's pace. Run and Stats then cover the whole crawl.
func WithQueueStore(store frontier.Store) QueueOption {
	return func(s *queueSettings) { s.config.Store = store }
}

// WithQueueWorkers bounds the requests that run at once, with their callbacks. With 1,
// callbacks need no locks. The default is 256, and up to 2,048 while hosts hang.
func WithQueueWorkers(n int) QueueOption {
	return func(s *queueSettings) {
		if n < 1 {
			s.err = fmt.Errorf("extensions: a queue needs at least one worker, not %d", n)
		}
		s.config.Workers = n
	}
}

// WithQueueMaxPages requests at most n pages in each registrable domain, over all runs
// on one store. The rest are counted as dropped. The default, 0, is no cap.
func WithQueueMaxPages(n int) QueueOption {
	return func(s *queueSettings) {
		if n < 0 {
			s.err = fmt.Errorf("extensions: the page cap cannot be negative, as %d is", n)
		}
		s.config.MaxPages = n
	}
}

// WithQueueHostMaxPages gives hosts, named without scheme or port, caps in place of [WithQueueMaxPages]; 0 is no cap.
// Each is counted apart from its domain, and its cap holds for named links too. A shared store cannot do this.
func WithQueueHostMaxPages(caps map[string]int) QueueOption {
	return func(s *queueSettings) {
		s.config.HostMaxPages = map[string]int{}
		for host, n := range caps {
			if n < 0 {
				s.err = fmt.Errorf("extensions: the page cap cannot be negative, as %d is", n)
			}
			s.config.HostMaxPages[urls.HostName(host)] = n
		}
	}
}

// WithQueueNamedPastCap requests every [Link] that is Named, also past [WithQueueMaxPages]. They still count towards that cap.
func WithQueueNamedPastCap() QueueOption {
	return func(s *queueSettings) { s.config.NamedPastCap = true }
}

// WithQueueSitemaps also queues what the sitemaps list of each origin that is given to
// AddURL or AddRequest, for the collector that Run is given. They are requested with
// that collector's Headers and cookies, and none of its callbacks.
func WithQueueSitemaps() QueueOption { return func(s *queueSettings) { s.sitemaps = true } }

// WithQueueSkipTraps drops the links of a kind, such as a wiki's edit links, once a few
// samples have shown that it holds nothing new. Without it such links only go last. It
// applies to what Follow adds. Each drop is logged, and counted as [ReasonTrap].
func WithQueueSkipTraps() QueueOption { return func(s *queueSettings) { s.config.SkipTraps = true } }

// ReasonTrap is the reason in Stats().Dropped for a link that [WithQueueSkipTraps] leaves out.
const ReasonTrap = "trap"

// WithQueueMaxDepth drops what lies more than n links from a start URL. Unlike the collector's MaxDepth, 0 means no link at all.
func WithQueueMaxDepth(n int) QueueOption { return func(s *queueSettings) { s.maxDepth = n } }

// WithQueueFilter asks f about each new link and sitemap entry, whose parsed URL is u. It returns "" or the reason to
// drop it, which Stats counts. It replaces the rule that a sitemap's entries must be in its site's registrable domain.
func WithQueueFilter(f func(link Link, u *url.URL) (reason string)) QueueOption {
	return func(s *queueSettings) { s.filter = f }
}

// WithQueueCanonical gives the URLs of one page one spelling, for example without their session ids. Links and
// sitemap entries are queued in that spelling. Start URLs and redirects keep their own. Each page is
// then read once even under AllowURLRevisit, which spares Colly a visited set of its own.
func WithQueueCanonical(f func(address string) string) QueueOption {
	return func(s *queueSettings) { s.canonical, s.once = f, true }
}

// WithQueueSitemapHeader gives each request for a sitemap, and for the robots.txt before it, its headers, in place of the collector's.
func WithQueueSitemapHeader(f func(file *url.URL) http.Header) QueueOption {
	return func(s *queueSettings) { s.sitemapHeader = f }
}

// OnQueueLastmod gives f the lastmod of each sitemap entry that has one, as the sitemap spells it.
func OnQueueLastmod(f func(page *url.URL, lastmod string)) QueueOption {
	return func(s *queueSettings) { s.onLastmod = f }
}

// OnQueueEnd calls f once for each job that ends, after its callbacks and before its end is stored. That includes
// jobs which reach no callback, such as duplicates. An error ends Run, and the job stays queued.
func OnQueueEnd(f func(*Task) error) QueueOption { return func(s *queueSettings) { s.onEnd = f } }

// OnQueueResult gives f each job that ended in an earlier run on the store, before [Crawl.Queue] returns.
func OnQueueResult(f func(frontier.Result)) QueueOption {
	return func(s *queueSettings) { s.config.Restored.Result = f }
}

// OnQueueNote gives f the notes that the program put in the store in an earlier run and, in a
// shared crawl, those that other processes put there while the queue runs. An error ends the crawl.
func OnQueueNote(f func(topic, name string, value []byte) error) QueueOption {
	return func(s *queueSettings) { s.config.Restored.Note = f }
}

// WithQueueBackPressure makes a host's next request wait until the callbacks of its last have returned,
// or have called [Task.LeaveHost]. It is for a program that must not hold many pages at once.
func WithQueueBackPressure() QueueOption { return func(s *queueSettings) { s.backPressure = true } }
