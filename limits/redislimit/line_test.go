package redislimit_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// spy counts a store's steps on the site's record, and may put its clock ahead.
type spy struct {
	limits.Store
	skew  time.Duration
	steps atomic.Int64
}

func (s *spy) Update(ctx context.Context, name string, step func([]byte, time.Time) limits.Change) error {
	if name == siteHost {
		s.steps.Add(1)
	}
	return s.Store.Update(ctx, name, func(record []byte, now time.Time) limits.Change { return step(record, now.Add(s.skew)) })
}

func TestLine(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"a deferred member keeps its place": deferredMembersKeepTheirPlaces,
		"waiters do not poll":               waitersDoNotPoll,
		"clocks need not agree":             clocksNeedNotAgree,
		"observers hear of another's hold":  observersHearOfAnothersHold,
	})
}

func deferredMembersKeepTheirPlaces(t *testing.T) {
	s, c := newSite(t, testsite.Page()), onRedis(t, testsite.StartRedis(t).URL(), 6)
	wait := c[:2].start(s, 10) // these never leave the line
	var wg sync.WaitGroup
	for i := 2; i < len(c); i++ {
		wg.Go(func() { c[i].readWhenDue(t, s.pages(i, 10)) })
	}
	wg.Wait()
	wait()
	got := s.Arrivals()
	s.wantPace(got, 100*ms)
	wantFairShares(t, got, len(c))
}

func waitersDoNotPoll(t *testing.T) {
	url := testsite.StartRedis(t).URL()
	s := newSite(t, testsite.InTurn(testsite.Slow(3*time.Second, testsite.Page()), testsite.Page()))
	wait := onRedis(t, url, 1).start(s, 1)
	s.await(1)
	store, start := &spy{Store: open(t, url)}, time.Now()
	newMember(t, limits.WithStore(store)).readWhenDue(t, s.pages(1, 1))
	wait()
	// One a second, and a few to join the line, take the turn and give it back.
	if most := int64(time.Since(start)/time.Second) + 5; store.steps.Load() > most {
		t.Errorf("%d steps in %v", store.steps.Load(), time.Since(start))
	}
}

func clocksNeedNotAgree(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		url := testsite.StartRedis(t).URL()
		s := newSite(t, testsite.InTurn(testsite.Throttle("1"), testsite.Page()))
		var c crew
		for range 2 {
			c = append(c, newMember(t, limits.WithStore(&spy{Store: open(t, url), skew: skew})))
		}
		c.read(s, 3)
		if got := s.Arrivals(); got.InsideHold(time.Second) > 0 {
			t.Errorf("skew %v: gaps %v", skew, got.Gaps())
		}
		s.wantPace(s.Arrivals(), 200*ms)
	}
}

func observersHearOfAnothersHold(t *testing.T) {
	url, s := testsite.StartRedis(t).URL(), newSite(t, testsite.Throttle("100"))
	var heard []limits.Event
	listener := onRedis(t, url, 1, limits.WithObserver(func(e limits.Event) { heard = append(heard, e) }))[0]
	ctx := limits.WithPatience(t.Context(), time.Second)
	if err := onRedis(t, url, 1)[0].get(ctx, s.url); !errors.Is(err, limits.ErrThrottled) {
		t.Fatalf("got %v", err)
	}
	if err := listener.get(ctx, s.url); !errors.Is(err, limits.ErrDeferred) {
		t.Fatalf("got %v", err)
	}
	if len(heard) != 1 || heard[0].Throttled || heard[0].HoldFor != 100*time.Second || heard[0].Interval != 200*ms {
		t.Errorf("heard %+v", heard)
	}
}

func TestACrowdOnOneHostIsNoOutage(t *testing.T) {
	s, c := newSite(t, testsite.Page()), onRedis(t, testsite.StartRedis(t).URL(), 48, limits.WithRate(50))
	c.read(s, 2)
	c.wantOutages(t, 0)
	s.wantPace(s.Arrivals(), 20*ms)
}
