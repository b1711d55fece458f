package extensions_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// slowBody sends its headers at once, and the end of its body after a delay.
func slowBody(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "start")
		_ = http.NewResponseController(w).Flush()
		testsite.Slow(delay, testsite.Text("end"))(w, r)
	}
}

func TestShutdownEndsWhatWaitsAtOnceAndLetsWhatIsInFlightFinish(t *testing.T) {
	for name, join := range joins {
		simulateAs(t, name, routes{"/slow": slowBody(5 * time.Second)}, func(r *rig) {
			r.service()
			async := r.collector(colly.Async())
			join(r, async)
			own := join(r, r.c)
			client, err := own.Client(r.c)
			must(r.T, err)
			var all, waiting sync.WaitGroup
			all.Go(func() { r.visit("/slow") })
			time.Sleep(time.Second)
			waiting.Go(func() { visit(async, testsite.Numbered("/", 20)...) })
			waiting.Go(func() { r.errs.add(r.c.Clone().Visit(site + "/clone")) })
			waiting.Go(func() {
				_, err := client.Get(site + "/file") //nolint:bodyclose // It fails.
				r.errs.add(err)
			})
			time.Sleep(time.Second)

			began := time.Now()
			all.Go(func() {
				waiting.Wait()
				equal(r.T, "the waits ended after", time.Since(began), 0)
			})
			must(r.T, r.crawl.Shutdown(r.Context()))
			equal(r.T, "Shutdown returned after", time.Since(r.Arrivals().Path("/slow")[0].At), 5*time.Second)
			all.Wait()
			r.visit("/later", other+"/later")

			r.wantRead("/slow")
			equal(r.T, "requests", r.Arrivals().Paths(), []string{"/robots.txt", "/slow"})
			equal(r.T, "errors", len(r.errs.all()), 24)
			for _, err := range r.errs.all() {
				if !errors.Is(err, extensions.ErrInterrupted) || reasonOf(err) != extensions.ReasonInterrupted || !extensions.Retryable(err) {
					r.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestShutdownEndsEveryKindOfWait(t *testing.T) {
	sites := map[string]routes{
		"a hold":                {"*": testsite.Throttle("200")},
		"a Crawl-delay":         {"/robots.txt": robotsTxt("Crawl-delay: 100")},
		"a retry of robots.txt": {"/robots.txt": status(http.StatusBadGateway)},
		"an outage":             {"*": testsite.InTurn(testsite.Page(), status(http.StatusBadGateway))},
		"a redirect":            {"*": testsite.Redirect(other + "/"), "other.test/robots.txt": status(http.StatusBadGateway)},
	}
	for name, pages := range sites {
		for kind, scrape := range scrapes {
			simulateAs(t, kind+" in "+name, pages, func(r *rig) {
				r.polite()
				r.c.OnError(func(resp *colly.Response, err error) {
					if errors.Is(err, extensions.ErrInterrupted) {
						_ = resp.Request.Retry() // must not loop
					}
				})
				var at time.Time
				time.AfterFunc(20*time.Second+interval/2, func() {
					at = time.Now()
					_ = r.crawl.Shutdown(r.Context())
				})
				err := scrape(r.crawl, r.c, testsite.Numbered("/", 300))
				equal(r.T, "ended after", time.Since(at), 0)
				stats := r.crawl.Stats()
				if kind == "Queue" && (!errors.Is(err, extensions.ErrInterrupted) || stats.FailedBy[extensions.ReasonInterrupted] > 0 || stats.Queued == 0) {
					r.Errorf("Run gave %v, with %d queued and the failures %v", err, stats.Queued, stats.FailedBy)
				}
				if kind == "Async" && (stats.FailedBy[extensions.ReasonInterrupted] == 0 || stats.Queued > 0) {
					r.Errorf("%d queued, and the failures %v", stats.Queued, stats.FailedBy)
				}
			})
		}
	}
}

func TestAQueueWithAStoreLosesNothingToShutdown(t *testing.T) {
	simulate(t, routes{"*": testsite.Slow(time.Second, testsite.Page())}, func(r *rig) {
		dir, paths := r.TempDir(), testsite.Numbered("/", 10)
		for _, wantErr := range []error{extensions.ErrInterrupted, nil} {
			r.service()
			c := r.collector()
			store, err := boltstore.Open(dir)
			must(r.T, err)
			q, err := r.job(c).Queue(extensions.WithQueueStore(store))
			must(r.T, err)
			if crawl := r.crawl; wantErr != nil {
				for _, path := range paths {
					must(r.T, q.AddURL(site+path))
				}
				time.AfterFunc(2500*time.Millisecond, func() { _ = crawl.Shutdown(r.Context()) })
			}
			for range 2 {
				if err := q.Run(c); !errors.Is(err, wantErr) {
					r.Fatalf("Run gave %v, want %v", err, wantErr)
				}
			}
			must(r.T, store.Close())
		}
		r.wantRequested(paths...)
		r.wantRead(paths...)
		r.wantReasons()
	})
}

func TestShutdownOfAJobLeavesTheOthersRunning(t *testing.T) {
	pages := routes{"/robots.txt": testsite.InTurn(status(http.StatusBadGateway), refusesPrivate)}
	simulate(t, pages, func(r *rig) {
		r.service()
		second := r.collector()
		first := r.job(r.c)
		r.job(second)
		var jobs sync.WaitGroup
		jobs.Go(func() { r.visit("/first") })
		time.Sleep(interval)
		jobs.Go(func() { visit(second, "/second", "/private") }) // it waits for the robots.txt that the first job fetches
		time.Sleep(interval)
		must(r.T, first.Shutdown(r.Context()))
		jobs.Wait()
		r.wantRead("/second")
		r.wantReasons(extensions.ReasonInterrupted, extensions.ReasonRobots)
	})
}

func TestShutdownWaitsNoLongerThanItsContext(t *testing.T) {
	simulate(t, routes{"/slow": slowBody(5 * time.Second)}, func(r *rig) {
		r.c.Async = true
		r.polite()
		must(r.T, r.c.Visit(site+"/slow"))
		time.Sleep(time.Second)
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		equal(r.T, "error", r.crawl.Shutdown(ctx), context.DeadlineExceeded)
		r.c.Wait()
		r.wantRead("/slow")
		must(r.T, r.crawl.Shutdown(r.Context()))
	})
}

func TestShutdownMayBeCalledFromACallback(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite()
		r.c.OnResponse(func(*colly.Response) { must(r.T, r.crawl.Shutdown(r.Context())) })
		r.visit("/a", "/b")
		r.wantCounts(counts{read: 1, failed: 1})
	})
}
