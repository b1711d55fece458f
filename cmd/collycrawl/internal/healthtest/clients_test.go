package healthtest

import (
	"bytes"
	"context"
	"encoding/json"
	"hash/crc32"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/memstore"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	home   = "http://a.test/"
	second = time.Second
	ms     = time.Millisecond
)

// run is one client's crawl of a site, in simulated time.
type run struct {
	*testing.T
	*testsite.Net
	client  string
	inFleet bool
	start   time.Time
	// closedPort, if set, says when connections are refused.
	closedPort func() bool
	// store is the fleet's, and state the folder in which a queue is kept, if any. Both last from one read to the next.
	store memstore.Store
	state string

	mu        sync.Mutex
	refused   int                    // connections
	delivered map[string][]time.Time // by URL
	failed    map[string]failure
}

type failure struct {
	reason    string
	status    int
	retryable bool
	text      string
}

// withEachClient runs test eight times, each on a site of its own: with each of four clients, alone and in a fleet.
func withEachClient(t *testing.T, site func(*run) http.Handler, test func(*run)) {
	t.Helper()
	withClients(t, []string{"plain", "async", "queue", "command"}, site, test)
}

func withClients(t *testing.T, clients []string, site func(*run) http.Handler, test func(*run)) {
	t.Helper()
	// With -short, which is for the slow race detector, the test's name picks one of the set-ups.
	picked := int(crc32.ChecksumIEEE([]byte(t.Name())) % uint32(2*len(clients)))
	for i, client := range clients {
		for j, where := range []string{"alone", "fleet"} {
			if testing.Short() && 2*i+j != picked {
				continue
			}
			t.Run(client+" "+where, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					r := &run{T: t, client: client, inFleet: where == "fleet", start: time.Now(), delivered: map[string][]time.Time{}, failed: map[string]failure{}}
					r.Net = testsite.Start(t, site(r))
					test(r)
				})
			})
		}
	}
}

// withEachQueue is withEachClient for those that have a queue, which is kept on disk.
func withEachQueue(t *testing.T, site func(*run) http.Handler, test func(*run)) {
	t.Helper()
	withClients(t, []string{"queue", "command"}, site, func(r *run) {
		r.state = r.TempDir()
		test(r)
	})
}

// blocks reports whether a request of the client keeps its caller waiting.
func (r *run) blocks() bool { return r.client == "plain" || r.client == "async" }

func (r *run) elapsed() time.Duration { return time.Since(r.start) }

// read asks for the pages at rate 20, unless opts say otherwise.
func (r *run) read(pages []string, opts ...limits.Option) {
	opts = append([]limits.Option{limits.WithRate(20)}, opts...)
	if r.inFleet {
		opts = append(opts, limits.WithStore(&r.store))
	}
	if r.client == "command" {
		r.readWithCommand(pages, opts)
	} else {
		r.readWithColly(pages, opts)
	}
}

func (r *run) readWithColly(pages []string, opts []limits.Option) {
	c := colly.NewCollector()
	c.Async = r.client == "async"
	c.WithTransport(&http.Transport{DialContext: r.dial})
	crawl, err := extensions.Polite(c, extensions.WithLimits(opts...), extensions.WithLogger(zerolog.Nop()))
	r.must(err)
	c.OnResponse(func(resp *colly.Response) { r.deliver(resp.Request.URL.String()) })
	c.OnError(func(resp *colly.Response, err error) {
		_, reason := extensions.Classify(err)
		r.fail(resp.Request.URL.String(), failure{reason, resp.StatusCode, true, err.Error()})
	})
	if r.client == "queue" {
		var opts []extensions.QueueOption
		if r.state != "" {
			store, err := boltstore.Open(r.state)
			r.must(err)
			defer store.Close()
			opts = append(opts, extensions.WithQueueStore(store))
		}
		q, err := crawl.Queue(opts...)
		r.must(err)
		for _, page := range pages {
			_ = q.AddURL(page) // an earlier run may have it
		}
		r.must(q.Run(c))
		return
	}
	for _, page := range pages {
		_ = c.Visit(page) // OnError has it
		synctest.Wait()   // so that Async keeps the order
	}
	c.Wait()
}

func (r *run) readWithCommand(pages []string, opts []limits.Option) {
	cfg := crawler.DefaultConfig()
	cfg.Dial, cfg.Resolver, cfg.Limits, cfg.NoSitemaps, cfg.Records = r.dial, r, opts, true, r
	cfg.StateDir = r.state
	c, err := crawler.New(cfg)
	r.must(err)
	for _, page := range pages {
		u, err := url.Parse(page)
		r.must(err)
		c.AddSeed(u, false)
	}
	r.must(c.Run(r.Context()))
	r.must(c.Close())
}

// Write takes the command's records.
func (r *run) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		var record crawler.Record
		if err := json.Unmarshal(line, &record); err != nil {
			return 0, err
		}
		if record.Outcome == progress.Read {
			r.deliver(record.URL)
		} else {
			r.fail(record.URL, failure{record.Reason, record.Status, record.Retryable, record.Error})
		}
	}
	return len(lines), nil
}

func (r *run) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
}

func (r *run) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if r.closedPort == nil || !r.closedPort() {
		return r.Dial(ctx, network, address)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused++
	return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
}

func (r *run) deliver(page string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delivered[page] = append(r.delivered[page], time.Now())
}

func (r *run) fail(page string, f failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed[page] = f
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// wantDelivered checks that exactly these pages were delivered, once each, and returns when the last was.
func (r *run) wantDelivered(pages []string) (last time.Duration) {
	r.Helper()
	var wrong []string
	for _, page := range pages {
		if times := r.delivered[page]; len(times) == 1 {
			last = max(last, times[0].Sub(r.start))
		} else {
			wrong = append(wrong, page+" "+r.failed[page].reason)
		}
	}
	if len(wrong) > 0 || len(r.delivered) != len(pages) {
		r.Errorf("%d delivered, want %d; %d not once: %.300s", len(r.delivered), len(pages), len(wrong), strings.Join(wrong, ", "))
	}
	return last
}

// wantFailed checks that each of the pages failed for the reason, and may be tried again.
func (r *run) wantFailed(pages []string, reason string) {
	r.Helper()
	for _, page := range pages {
		if got := r.failed[page]; got.reason != reason || !got.retryable {
			r.Fatalf("%s: %+v, want %s", page, got, reason)
		}
	}
}

func atMost[T int | float64 | time.Duration](r *run, what string, got, limit T) {
	r.Helper()
	r.Logf("%s: %v", what, got)
	if got > limit {
		r.Errorf("%s: %v, want at most %v", what, got, limit)
	}
}

// within is for a wait, which is as wrong when it is too short as when it is too long.
func within[T int | float64 | time.Duration](r *run, what string, got, least, most T) {
	r.Helper()
	atMost(r, what, got, most)
	if got < least {
		r.Errorf("%s: %v, want at least %v", what, got, least)
	}
}

// firstPageAfter returns when the first page was delivered after that time into the run.
func (r *run) firstPageAfter(from time.Duration) time.Duration {
	first := forGood
	for _, times := range r.delivered {
		if at := times[0].Sub(r.start); at > from {
			first = min(first, at)
		}
	}
	return first
}

// between returns the arrivals in that part of the run.
func (r *run) between(from, to time.Duration) testsite.Arrivals {
	return r.Arrivals().Where(func(a testsite.Arrival) bool { return a.At.Sub(r.start) >= from && a.At.Sub(r.start) < to })
}

// pages begins with the root, which can then be a probe. deepPages has none.
func pages(n int) []string { return append([]string{home}, deepPages(n)[1:]...) }

func deepPages(n int) []string { return testsite.Numbered(home, n) }

var page = testsite.Slow(20*ms, testsite.Page())

func status(code int, header ...string) http.HandlerFunc { return testsite.Reply(code, "", header...) }

// during is a site that gives every request to trouble in that part of the run.
func during(from, to time.Duration, trouble http.HandlerFunc) func(*run) http.Handler {
	return func(r *run) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if now := r.elapsed(); now >= from && now < to {
				trouble(w, req)
			} else {
				testsite.Routes{"*": page}.ServeHTTP(w, req)
			}
		})
	}
}

// broken is a site on which the given URLs have handlers of their own.
func broken(handlers map[string]http.HandlerFunc) func(*run) http.Handler {
	routes := testsite.Routes{"*": page}
	for address, handler := range handlers {
		routes[strings.TrimPrefix(address, "http://")] = handler
	}
	return func(*run) http.Handler { return routes }
}
