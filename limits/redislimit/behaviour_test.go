package redislimit_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

type makeCrew func(size int, opts ...limits.Option) crew

// TestBehaviour holds the pace of one process and that of a fleet to the same rules.
func TestBehaviour(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for name, test := range map[string]func(*testing.T, makeCrew){
		"spacing and fair shares": spacingAndFairShares,
		"in-flight limit":         inFlightLimit,
		"a long request":          longRequest,
		"Crawl-delay":             crawlDelay,
		"Retry-After":             retryAfter,
		"halved once":             halvedOnce,
		"stated quota":            statedQuota,
		"adaptive":                adaptive,
		"giving up":               givingUp,
		"cancelling":              cancelling,
		"patience":                patience,
	} {
		tests["in process/"+name] = func(t *testing.T) {
			test(t, func(size int, opts ...limits.Option) crew { return inProcess(t, size, opts...) })
		}
		tests["Redis/"+name] = func(t *testing.T) {
			server := testsite.StartRedis(t)
			var c crew
			test(t, func(size int, opts ...limits.Option) crew {
				c = onRedis(t, server.URL(), size, opts...)
				return c
			})
			c.wantOutages(t, 0)
		}
	}
	together(t, tests)
}

func spacingAndFairShares(t *testing.T, newCrew makeCrew) {
	s := newSite(t, testsite.Page())
	newCrew(4).read(s, 10)
	s.wantPace(s.Arrivals(), 100*ms)
	wantFairShares(t, s.Arrivals(), 4)
}

// wantFairShares looks at the first half, when every member still has pages left.
func wantFairShares(t *testing.T, got testsite.Arrivals, members int) {
	t.Helper()
	half := got[:len(got)/2]
	for i := range members {
		if own := len(half.Where(from(i))); own < len(half)/members-2 {
			t.Errorf("member %d had %d of the first %d turns: %v", i, own, len(half), half.Paths())
		}
	}
}

// gauge counts the requests that a handler serves at once.
type gauge struct {
	mu        sync.Mutex
	now, most int
}

func (g *gauge) add(n int) (most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.most = max(g.most, g.now)
	return g.most
}

func (g *gauge) slow(delay time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) {
		g.add(1)
		time.Sleep(delay)
		g.add(-1)
	}
}

func inFlightLimit(t *testing.T, newCrew makeCrew) {
	var g gauge
	newCrew(4, limits.WithParallel(2)).read(newSite(t, g.slow(600*ms)), 3)
	if most := g.add(0); most != 2 {
		t.Errorf("%d requests in flight, want 2", most)
	}
}

func longRequest(t *testing.T, newCrew makeCrew) {
	var g gauge
	newCrew(2).read(newSite(t, testsite.InTurn(g.slow(pace.LeaseTime+1500*ms), g.slow(0))), 1)
	if most := g.add(0); most != 1 {
		t.Errorf("%d requests in flight, want 1", most)
	}
}

func crawlDelay(t *testing.T, newCrew makeCrew) {
	s, c := newSite(t, testsite.Page()), newCrew(3)
	c[0].SetCrawlDelay(siteHost, 400*ms)
	c[:1].read(s, 1)
	c[1:].read(s, 3)
	s.wantPace(s.Arrivals(), 400*ms)
}

func retryAfter(t *testing.T, newCrew makeCrew) {
	s := newSite(t, testsite.InTurn(testsite.Page(), testsite.Throttle("2"), testsite.Page()))
	newCrew(3).read(s, 3)
	got := s.Arrivals()
	if got.InsideHold(2*time.Second) > 0 {
		t.Errorf("gaps: %v", got.Gaps())
	}
	s.wantPace(got[2:], 200*ms)
}

func halvedOnce(t *testing.T, newCrew makeCrew) {
	// Three requests are in flight before any is refused.
	var arrived sync.WaitGroup
	arrived.Add(3)
	refuse := func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		testsite.Throttle("1")(w, r)
	}
	s, c := newSite(t, testsite.InTurn(refuse, refuse, refuse, testsite.Page())), newCrew(3, limits.WithParallel(3))
	c.read(s, 2)
	halvings := map[*limits.Limiter]int{}
	for i, m := range c {
		halvings[m.Limiter] = m.Stats().Halvings
		if got := m.Status(siteHost).Interval; got != 200*ms {
			t.Errorf("member %d has an interval of %v, want 200ms", i, got)
		}
	}
	total := 0
	for _, n := range halvings {
		total += n
	}
	if total != 1 {
		t.Errorf("%d halvings, want 1", total)
	}
}

func statedQuota(t *testing.T, newCrew makeCrew) {
	s := newSite(t, testsite.Stated(4, 2*time.Second, testsite.IETF, testsite.Page()))
	newCrew(3).read(s, 3)
	if refused := len(s.Arrivals().Status(http.StatusTooManyRequests)); refused > 0 {
		t.Errorf("%d refusals; gaps: %v", refused, s.Arrivals().Gaps())
	}
}

func adaptive(t *testing.T, newCrew makeCrew) {
	s, c := newSite(t, testsite.InTurn(testsite.Throttle("1"), testsite.Page())), newCrew(3, limits.WithAdaptiveRateLimit())
	c.read(s, 7)
	for i, m := range c {
		if got := m.Status(siteHost); got.SlowedRate <= 5 || got.SlowedRate >= 10 || got.RefusedRate != 10 {
			t.Errorf("member %d is at %v after a refusal at %v, want between 5 and 10", i, got.SlowedRate, got.RefusedRate)
		}
	}
	s.wantPace(s.Arrivals(), 100*ms)
}

func givingUp(t *testing.T, newCrew makeCrew) {
	var refusals atomic.Int64
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusals.Add(1) < 3 {
			testsite.Throttle("0.001")(w, r)
		} else {
			testsite.Throttle("200")(w, r)
		}
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var wg sync.WaitGroup
	for _, m := range newCrew(3, limits.WithRate(50), limits.WithRetries(100), limits.WithGiveUpAfter(200*time.Second)) {
		wg.Go(func() {
			if err := m.get(ctx, s.url); !errors.Is(err, limits.ErrGaveUp) {
				t.Errorf("got %v", err)
			}
		})
	}
	wg.Wait()
	if refusals.Load() != 3 {
		t.Errorf("%d requests, want 3", refusals.Load())
	}
}

func cancelling(t *testing.T, newCrew makeCrew) {
	s, c := newSite(t, testsite.InTurn(testsite.Throttle("4"), testsite.Page())), newCrew(3, limits.WithRetries(0))
	if err := c[0].get(t.Context(), s.url); !errors.Is(err, limits.ErrThrottled) {
		t.Fatalf("got %v", err)
	}
	for _, wait := range []time.Duration{time.Microsecond, 200 * time.Microsecond, ms, 200 * ms} {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		if err := c[1].get(ctx, s.url); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
	if c[0].Status(siteHost).HoldUntil.IsZero() {
		t.Error("the cancelled requests waited for the hold to end")
	}
	c[2:].read(s, 2) // the one that left does not block the line
	if got := s.Arrivals(); len(got) != 3 || got.InsideHold(4*time.Second) > 0 {
		t.Errorf("gaps: %v", got.Gaps())
	}
}

// readWhenDue reads as a crawler with a queue of its own does.
func (m *member) readWhenDue(t *testing.T, urls []string) {
	ctx, cancel := context.WithTimeout(limits.WithPatience(t.Context(), 100*ms), time.Minute)
	defer cancel()
	for len(urls) > 0 {
		time.Sleep(time.Until(m.Status(siteHost).Due.Add(-20 * ms)))
		if err := m.get(ctx, urls[0]); err == nil {
			urls = urls[1:]
		} else if !errors.Is(err, limits.ErrDeferred) {
			t.Errorf("lost a page: %v", err)
			return
		}
	}
}

func patience(t *testing.T, newCrew makeCrew) {
	s := newSite(t, testsite.Page())
	var wg sync.WaitGroup
	for i, m := range newCrew(4) {
		wg.Go(func() { m.readWhenDue(t, s.pages(i, 8)) })
	}
	wg.Wait()
	s.wantPace(s.Arrivals(), 100*ms)
}
