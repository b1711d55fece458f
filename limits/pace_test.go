package limits_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestRateIsStartToStartAndFirstComeFirstServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Slow(50*ms, testsite.Page()))
		r.read(pages(100)...)
		got := r.Arrivals()
		if got.Early(100*ms) != 0 || got.PaceUsed(100*ms) < 0.999 {
			t.Errorf("%d early, %.3f of the pace used", got.Early(100*ms), got.PaceUsed(100*ms))
		}
		if !slices.Equal(got.Paths(), testsite.Numbered("/", 100)) {
			t.Errorf("order: %v", got.Paths())
		}
		if r.Dials.Load() != 1 {
			t.Errorf("%d connections, want 1", r.Dials.Load())
		}
	})
}

func TestSettings(t *testing.T) {
	for name, c := range map[string]struct {
		opts       []limits.Option
		crawlDelay time.Duration
		want       time.Duration
	}{
		"rate above 50":        {opts: []limits.Option{limits.WithRate(1000)}, want: 20 * ms},
		"rate below 1":         {opts: []limits.Option{limits.WithRate(-3)}, want: time.Second},
		"rate not a number":    {opts: []limits.Option{limits.WithRate(math.NaN())}, want: time.Second},
		"delay":                {opts: []limits.Option{limits.WithDelay(2 * time.Second)}, want: 2 * time.Second},
		"own rate":             {opts: []limits.Option{limits.WithHost("A.test", limits.HostLimits{Rate: 2})}, want: 500 * ms},
		"another host's rate":  {opts: []limits.Option{limits.WithHost("b.test", limits.HostLimits{Rate: 2})}, want: 100 * ms},
		"Crawl-delay, 8 wide":  {opts: []limits.Option{limits.WithParallel(8)}, crawlDelay: 5 * time.Second, want: 5 * time.Second},
		"tiny Crawl-delay":     {opts: []limits.Option{limits.WithRate(2)}, crawlDelay: 10 * ms, want: 500 * ms},
		"enormous Crawl-delay": {crawlDelay: math.MaxInt64, want: 2 * time.Minute},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, testsite.Page(), c.opts...)
			r.limiter.SetCrawlDelay("a.test", c.crawlDelay)
			r.read("http://a.test/", "http://A.TEST:8080/", "http://a.test./")
			wantGaps(t, r.Arrivals(), c.want, c.want)
		})
	}
}

func TestIdleTimeEarnsNoBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Page(), limits.WithParallel(8))
		r.read(pages(1)...)
		time.Sleep(10 * time.Second)
		r.read(pages(3)...)
		wantGaps(t, r.Arrivals(), 10*time.Second, 100*ms, 100*ms)
	})
}

func TestInFlightLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Slow(time.Second, testsite.Page()), limits.WithParallel(2))
		r.read(pages(5)...)
		wantGaps(t, r.Arrivals(), 100*ms, 900*ms, 100*ms, 900*ms)
	})
}

func TestASlowConnectionDoesNotMakeTheNextRequestEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Page())
		r.transport.Base = &http.Transport{DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			time.Sleep(80 * ms)
			return r.Dial(ctx, network, addr)
		}}
		r.read(pages(3)...)
		if early := r.Arrivals().Early(100 * ms); early != 0 {
			t.Errorf("gaps %v", r.Arrivals().Gaps())
		}
	})
}

func TestCrawlDelayBindsThoseWhoWaitAndTheSlowestOriginWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Page())
		time.AfterFunc(50*ms, func() {
			r.limiter.SetCrawlDelay("a.test", 3*time.Second)
			r.limiter.SetCrawlDelay("a.test", 0)
		})
		r.read(pages(3)...)
		wantGaps(t, r.Arrivals(), 3*time.Second, 3*time.Second)

		time.Sleep(11 * time.Minute)
		r.limiter.SetCrawlDelay("a.test", 0)
		if got := r.limiter.Status("a.test").Interval; got != 100*ms {
			t.Errorf("interval %v after the Crawl-delay was withdrawn", got)
		}
	})
}

func TestTimeoutCountsFromSending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Routes{"/stuck": testsite.Slow(time.Hour, nil)}, limits.WithDelay(time.Minute), limits.WithTransientRetries(0))
		r.transport.Timeout = 10 * time.Second
		r.read(pages(2)...)
		err := r.get("http://a.test/stuck")
		netErr, ok := errors.AsType[net.Error](err)
		if !ok || !netErr.Timeout() || !errors.Is(err, context.DeadlineExceeded) || time.Since(r.Arrivals()[2].At) != 10*time.Second {
			t.Errorf("got %v after %v", err, time.Since(r.Arrivals()[2].At))
		}
	})
}

func TestABodyLeftOpenGivesUpTheTurnWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Page())
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://a.test/", nil)
		resp, err := r.client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		r.read(pages(1)...)
		wantGaps(t, r.Arrivals(), time.Minute)
	})
}

func TestABodyLeftOpenHoldsTheTurnUntilTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Page())
		r.transport.Timeout = 10 * time.Second
		resp, err := r.client.Get("http://a.test/")
		if err != nil {
			t.Fatal(err)
		}
		r.read(pages(2)...)
		_ = resp.Body.Close()
		wantGaps(t, r.Arrivals(), 10*time.Second, 100*ms)
	})
}

func TestCancellingEndsEveryWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.InTurn(testsite.Throttle("200"), testsite.Page()))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		var wg sync.WaitGroup
		for _, url := range pages(1000) {
			wg.Go(func() {
				if _, err := r.do(ctx, http.MethodGet, url, nil); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v", err)
				}
			})
		}
		wg.Wait()
		if time.Since(start) != time.Second {
			t.Errorf("waits ended after %v", time.Since(start))
		}
		r.read(pages(1)...)
		wantGaps(t, r.Arrivals(), 200*time.Second)
	})
}

func TestPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.InTurn(testsite.Throttle("30"), testsite.Page()))
		ctx, start := limits.WithPatience(t.Context(), time.Second), time.Now()
		for _, want := range []error{limits.ErrThrottled, limits.ErrDeferred} {
			_, err := r.do(ctx, http.MethodGet, "http://a.test/", nil)
			paced, _ := errors.AsType[*limits.Error](err)
			if !errors.Is(err, want) || paced.RetryAt.Sub(start) != 30*time.Second || time.Since(start) != 0 {
				t.Fatalf("got %v after %v, want %v at once", err, time.Since(start), want)
			}
		}
		time.Sleep(29500 * ms)
		if _, err := r.do(ctx, http.MethodGet, "http://a.test/", nil); err != nil {
			t.Fatal(err)
		}
		wantGaps(t, r.Arrivals(), 30*time.Second)
	})
}

func TestRestoreCarriesHoldAndRateOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved limits.HostStatus
		site := testsite.InTurn(testsite.Throttle("60"), testsite.Page())
		r := newRig(t, site, limits.WithRetries(0), limits.WithObserver(func(e limits.Event) { saved = e.HostStatus }))
		_ = r.get("http://a.test/")
		time.Sleep(20 * time.Second)
		r.transport.Limiter = limits.New()
		r.transport.Limiter.Restore(saved)
		r.read(pages(2)...)
		wantGaps(t, r.Arrivals(), time.Minute, 200*ms)
	})
}

func TestEachKindOfEventWarnsOnceAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		site := testsite.InTurn(testsite.Throttle("900"), testsite.Throttle("900"), testsite.Page())
		r := newRig(t, site, limits.WithRate(99), limits.WithMaxRetryAfter(time.Minute), limits.WithLogger(zerolog.New(&log).Level(zerolog.WarnLevel)))
		r.read(pages(1)...)
		r.limiter.SetCrawlDelay("a.test", time.Hour)
		r.limiter.SetCrawlDelay("a.test", time.Hour)
		for event, want := range map[string]int{`"hold"`: 1, `"halve"`: 1, `"clamp"`: 3} {
			if got := strings.Count(log.String(), event); got != want {
				t.Errorf("%d %s warnings, want %d:\n%s", got, event, want, &log)
			}
		}
	})
}

func TestTheFirstPageCountsFromTheAnswerToRobotsTxt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Slow(60*ms, testsite.Page()))
		r.read("http://a.test/robots.txt", "http://a.test/1", "http://a.test/2")
		wantGaps(t, r.Arrivals(), 160*ms, 100*ms)
	})
}
