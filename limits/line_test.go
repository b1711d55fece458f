package limits_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// line is a queue's side of a request. It hands out the turn that it holds, and after that waits for others.
type line struct {
	*rig
	held *limits.Turn
}

func (l *line) Wait(host string, _ bool) (turn *limits.Turn, _ error) {
	if turn, l.held = l.held, nil; turn == nil {
		turn = l.awaitTurn(host)
	}
	return turn, nil
}

func (r *rig) awaitTurn(host string) *limits.Turn {
	for {
		woken := make(chan struct{})
		turn, askAgain, err := r.limiter.TryTurn(r.t.Context(), host, func(string) { close(woken) })
		if err != nil {
			r.t.Fatal(err)
		}
		if turn != nil {
			return turn
		}
		select {
		case <-woken:
		case <-time.After(time.Until(askAgain)):
		}
	}
}

func (r *rig) getWith(turn *limits.Turn, url string) {
	if _, err := r.do(limits.WithLine(r.t.Context(), &line{r, turn}), http.MethodGet, url, nil); err != nil {
		r.t.Error(err)
	}
}

func TestACancelledTurnCostsNoSlot(t *testing.T) {
	for name, c := range map[string]struct {
		hosts []string
		gap   time.Duration
	}{
		"of the host":   {[]string{"a.test", "a.test", "a.test", "a.test"}, 100 * ms},
		"of the twin":   {[]string{"a.test", "www.a.test", "a.test", "www.a.test"}, 100 * ms},
		"of the domain": {[]string{"a.a.test", "b.a.test", "c.a.test", "d.a.test"}, 20 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			aloneAndInFleets(t, 2, plainSite, func(t *testing.T, members []*rig) {
				for i, host := range c.hosts {
					for range 10 {
						members[i%2].awaitTurn(host).Cancel()
						members[0].awaitTurn(c.hosts[min(i+1, 3)]).Cancel()
					}
					members[1].getWith(nil, "http://"+host+"/")
				}
				wantGaps(t, members[0].Arrivals(), c.gap, c.gap, c.gap)
			})
		})
	}
}

func TestACancelledTurnCostsNoneOfAQuota(t *testing.T) {
	// The site states its quota only once, so nothing corrects a wrong count.
	site := func() http.Handler {
		return testsite.InTurn(testsite.Reply(200, "", "RateLimit", `"a";r=3;t=60`), testsite.Page())
	}
	aloneAndInFleets(t, 2, site, func(t *testing.T, members []*rig) {
		for _, page := range pages(5) {
			for range 10 {
				members[0].awaitTurn("a.test").Cancel()
			}
			members[1].getWith(nil, page)
		}
		wantGaps(t, members[0].Arrivals(), 100*ms, 100*ms, 100*ms, time.Minute-300*ms)
	})
}

func TestATurnThatIsHeldWhileAQuotaIsStatedCostsNoneOfIt(t *testing.T) {
	for left, want := range [][]time.Duration{{time.Minute + 200*ms, 100 * ms}, {250 * ms, time.Minute - 50*ms}} {
		site := func() http.Handler {
			return testsite.InTurn(testsite.Slow(200*ms, testsite.Reply(200, "", "RateLimit", fmt.Sprintf(`"a";r=%d;t=60`, left))), testsite.Page())
		}
		aloneAndInFleets(t, 2, site, func(t *testing.T, members []*rig) {
			go members[0].getWith(nil, "http://a.test/")
			synctest.Wait()
			turn := members[1].awaitTurn("a.test")
			time.Sleep(150 * ms)
			turn.Cancel()
			members[1].read(pages(2)...)
			wantGaps(t, members[0].Arrivals(), want...)
		}, limits.WithParallel(2))
	}
}

func TestATurnIsNotUsedInsideAHoldThatBeganAfterItWasTaken(t *testing.T) {
	site := func() http.Handler {
		return testsite.InTurn(testsite.Slow(200*ms, testsite.Throttle("9")), testsite.Page())
	}
	aloneAndInFleets(t, 1, site, func(t *testing.T, members []*rig) {
		r := members[0]
		go func() { _ = r.get("http://a.test/") }()
		synctest.Wait()
		turn := r.awaitTurn("a.test")
		time.Sleep(150 * ms)
		r.getWith(turn, "http://a.test/")
		wantGaps(t, r.Arrivals(), 9200*ms)
	}, limits.WithParallel(2), limits.WithRetries(0))
}

func TestATurnThatIsNotUsedGoesToTheNextInLine(t *testing.T) {
	aloneAndInFleets(t, 2, plainSite, func(t *testing.T, members []*rig) {
		start, forgotten := time.Now(), members[0].awaitTurn("a.test")
		next := members[1].awaitTurn("a.test")
		within(t, "the wait", time.Since(start), 250*ms, 250*ms)
		members[1].getWith(next, "http://a.test/")
		// Neither of these may give back the slot that was used.
		forgotten.Cancel()
		next.Cancel()
		members[0].getWith(forgotten, "http://a.test/")
		if got := members[0].Arrivals().Gaps(); !slices.Equal(got, []time.Duration{time.Second}) {
			t.Errorf("gaps %v, want 1s", got)
		}
	}, limits.WithRate(1))
}
