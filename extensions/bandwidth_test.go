package extensions_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

func file(size int) http.HandlerFunc { return testsite.Text(strings.Repeat("x", size)) }

// wire notes when bytes cross a transport's connections. Like a socket, each takes in 128 KiB whether they are read or not.
type wire struct {
	list[crossing]
	began time.Time
}

type crossing struct {
	host  string
	at    time.Duration
	bytes int
}

type watchedConn struct {
	net.Conn
	buffered io.Reader
	note     func(int)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error)   { return f(p) }
func (c watchedConn) Read(p []byte) (int, error)  { return c.buffered.Read(p) }
func (c watchedConn) Write(p []byte) (int, error) { c.note(len(p)); return c.Conn.Write(p) }

func (r *rig) watchWire() *wire {
	w := &wire{began: time.Now()}
	r.c.WithTransport(&http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := r.Dial(ctx, network, address)
		note := func(n int) { w.add(crossing{strings.TrimSuffix(address, ":80"), time.Since(w.began), n}) }
		return watchedConn{conn, bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
			n, err := conn.Read(p)
			note(n)
			return n, err
		}), 128<<10), note}, err
	}})
	return w
}

// rate returns the bytes a second over ten seconds, of one host or, for "", of all.
func (w *wire) rate(host string, from time.Duration) (rate float64) {
	for _, c := range w.all() {
		if (host == "" || host == c.host) && c.at >= from && c.at < from+10*time.Second {
			rate += float64(c.bytes) / 10
		}
	}
	return rate
}

func wantShare(t *testing.T, what string, got, of, least, most float64) {
	t.Helper()
	if share := got / of; share < least || share > most {
		t.Errorf("%s: %.1f%%, want %.0f to %.0f%%", what, 100*share, 100*least, 100*most)
	}
}

// crawlFor visits more pages than will be read before it shuts the crawl down.
func (r *rig) crawlFor(d time.Duration, pagesEach int, hosts ...string) {
	r.c.Async = true
	time.AfterFunc(d, func() { _ = r.crawl.Shutdown(r.Context()) })
	for _, host := range hosts {
		for _, page := range testsite.Numbered("http://"+host+"/", pagesEach) {
			must(r.T, r.c.Visit(page))
		}
	}
	r.c.Wait()
}

func TestTheBandwidthIsUsedAndKeptOverAnyTenSeconds(t *testing.T) {
	const limit = 200_000
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	mixed := func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		size := int(min(random.ExpFloat64()*10_000, 40_000))
		mu.Unlock()
		file(size)(w, r)
	}
	for name, c := range map[string]struct {
		page         http.HandlerFunc
		hosts, pages int
	}{
		"one host": {file(30_000), 1, 200}, "many hosts": {file(20_000), 100, 3}, "tiny pages": {file(1500), 20, 150}, "mixed sizes": {mixed, 30, 20},
	} {
		simulateAs(t, name, routes{"*": testsite.Slow(50*time.Millisecond, c.page)}, func(r *rig) {
			w := r.watchWire()
			r.polite(extensions.WithMaxBandwidth(limit))
			r.crawlFor(20*time.Second, c.pages, testsite.Numbered("host", c.hosts)...)
			for from := time.Duration(0); from <= 10*time.Second; from += time.Second {
				wantShare(r.T, fmt.Sprint("from ", from), w.rate("", from), limit, 0.9, 1.05)
			}
		})
	}
}

func TestHostsShareTheBandwidthEvenlyWhateverTheirPagesAndConnections(t *testing.T) {
	const limit = 400_000
	simulate(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		file(map[string]int{"large": 1_500_000, "parallel": 300_000, "small": 20_000, "modest": 1000}[r.Host])(w, r)
	}}, func(r *rig) {
		w := r.watchWire()
		r.polite(extensions.WithMaxBandwidth(limit), extensions.WithHost("parallel", extensions.HostLimits{Parallel: 3}))
		r.crawlFor(30*time.Second, 300, "large", "parallel", "small", "modest")
		for _, host := range []string{"large", "parallel", "small"} {
			wantShare(r.T, host, w.rate(host, 10*time.Second)+w.rate(host, 20*time.Second), 2*limit, 0.27, 0.38)
		}
		// It waits only while the start of a large response, which nothing can stop, is made up for.
		wantShare(r.T, "the modest host's pace", r.pages().Host("modest").PaceUsed(interval), 1, 0.5, 1)
	})
}

func TestAHostWithSmallPagesGetsAsManyBytesAsOneWithLargePages(t *testing.T) {
	const limit = 1_000_000
	sizes := map[string]int{"a": 30_000, "b": 30_000, "c": 60_000, "d": 60_000, "e": 120_000, "f": 120_000}
	simulate(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		testsite.Slow(20*time.Millisecond, file(sizes[r.Host]))(w, r)
	}}, func(r *rig) {
		w := r.watchWire()
		r.polite(extensions.WithMaxBandwidth(limit))
		r.crawlFor(15*time.Second, 120, slices.Sorted(maps.Keys(sizes))...)
		for host := range sizes {
			wantShare(r.T, host, w.rate(host, 5*time.Second), limit/6, 0.85, 1.15)
		}
	})
}

func TestAHostAndAJobMayHaveBandwidthsOfTheirOwn(t *testing.T) {
	simulate(t, routes{"*": file(10_000)}, func(r *rig) {
		w := r.watchWire()
		r.polite(extensions.WithMaxBandwidth(80_000), extensions.WithHostBandwidth("Narrow", 20_000))
		r.crawlFor(15*time.Second, 150, "narrow", "wide")
		wantShare(r.T, "narrow", w.rate("narrow", 5*time.Second), 20_000, 0.9, 1.1)
		wantShare(r.T, "wide", w.rate("wide", 5*time.Second), 60_000, 0.9, 1.1)
	})
	for own, want := range map[int64]float64{10_000: 10_000, 1e9: 50_000, 0: 50_000} {
		simulate(t, routes{"*": file(8000)}, func(r *rig) {
			w := r.watchWire()
			r.service(extensions.WithMaxBandwidth(50_000))
			r.job(r.c, extensions.WithMaxBandwidth(own))
			r.crawlFor(15*time.Second, 150, "site.test")
			wantShare(r.T, fmt.Sprint("a job with ", own), w.rate("", 5*time.Second), want, 0.9, 1.1)
		})
	}
}

func TestOurOwnThrottlingIsNoTimeoutAndNoSignOfASlowHost(t *testing.T) {
	listed := testsite.Numbered(site+"/listed/"+strings.Repeat("x", 100), 500)
	pages := routes{"/robots.txt": robotsTxt("#" + strings.Repeat("x", 20_000)), "/sitemap.xml": testsite.Sitemap(listed...), "/large": file(10_000)}
	simulate(t, pages, func(r *rig) {
		r.c.SetRequestTimeout(time.Second)
		r.polite(extensions.WithMaxBandwidth(200))
		found, err := r.crawl.ReadSitemaps(r.c, site)
		must(r.T, err)
		equal(r.T, "listed", len(found), len(listed))
		r.visit(testsite.Numbered("/large?", 12)...)
		r.wantReasons()
		equal(r.T, "requests", len(r.Arrivals()), 14)

		r.polite(extensions.WithMaxBandwidth(0))
		r.visit(testsite.Numbered("/", 5)...)
		wantPace(r.T, r.pages()[12:], 5, interval)
	})
}

func TestAHostThatStallsStillTimesOutUnderABandwidth(t *testing.T) {
	simulate(t, routes{"/stalls": slowBody(time.Hour)}, func(r *rig) {
		r.polite(extensions.WithMaxBandwidth(100), extensions.WithTransientRetries(0))
		r.visit("/stalls")
		r.wantReasons(extensions.ReasonTimeout)
	})
}

func TestShutdownEndsAWaitForBandwidthButNotABodyThatHasBegun(t *testing.T) {
	simulate(t, routes{"*": file(200_000)}, func(r *rig) {
		r.polite(extensions.WithMaxBandwidth(1000))
		r.c.OnError(func(_ *colly.Response, err error) {
			if !errors.Is(err, extensions.ErrInterrupted) {
				r.Error(err)
			}
		})
		r.crawlFor(2*time.Second, 1, testsite.Numbered("host", 5)...)
		if read := r.crawl.Stats().Read; read == 0 || read == 5 || read != len(r.pages()) {
			r.Errorf("%d read of %d requested", read, len(r.pages()))
		}
	})
}

func TestStatsCountRequestsAndTheBytesOnTheWire(t *testing.T) {
	pages := routes{
		"/zipped": testsite.Reply(http.StatusOK, gzipped(strings.Repeat("x", 1<<20)), "Content-Encoding", "gzip"),
		"/busy":   testsite.InTurn(testsite.Throttle("1"), testsite.Redirect(other+"/large")), "/large": file(50_000),
	}
	simulate(t, pages, func(r *rig) {
		w := r.watchWire()
		r.service()
		job := r.job(r.c)
		r.visit("/zipped", "/busy")
		must(r.T, r.c.Post(site+"/form", map[string]string{"text": strings.Repeat("x", 5000)}))

		got := job.Stats().Traffic
		equal(r.T, "the crawl's", r.crawl.Stats().Traffic, got)
		equal(r.T, "requests", got.Requests, len(r.Arrivals()))
		wantShare(r.T, "bytes", float64(got.Bytes), 10*w.rate("", 0), 0.99, 1.01)
		equal(r.T, "hosts", len(got.HeaviestHosts), 2)
		for i, host := range []string{"other.test", "site.test"} {
			h := got.HeaviestHosts[i]
			equal(r.T, "host", h, progress.HostTraffic{Host: host, Requests: len(r.Arrivals().Host(host)), Bytes: h.Bytes})
			wantShare(r.T, host, float64(h.Bytes), 10*w.rate(host, 0), 0.99, 1.01)
		}
	})
}

func TestABandwidthThatMakesNoSenseIsAnError(t *testing.T) {
	_, err := extensions.New(extensions.WithMaxBandwidth(-1))
	wantError(t, err, "cannot be negative")
	_, err = extensions.New(extensions.WithHostBandwidth("https://example.com", 1000))
	wantError(t, err, "without scheme")
}
