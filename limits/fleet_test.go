package limits_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/memstore"
	"github.com/collycrawl/collycrawl/limits"
)

// newFleet returns members that share one store and one site.
func newFleet(t *testing.T, size int, site http.Handler, opts ...limits.Option) (members []*rig, store *memstore.Store) {
	store = &memstore.Store{}
	network := testsite.Start(t, site)
	for range size {
		r := &rig{Net: network, t: t, limiter: limits.New(append(opts, limits.WithStore(store))...)}
		r.transport = &limits.Transport{Limiter: r.limiter, Base: r.Transport()}
		r.client = &http.Client{Transport: r.transport}
		members = append(members, r)
	}
	return members, store
}

// aloneAndInFleets runs test with size clients that share one Limiter, and then with as many members of a fleet.
func aloneAndInFleets(t *testing.T, size int, site func() http.Handler, test func(*testing.T, []*rig), opts ...limits.Option) {
	t.Helper()
	bubble(t, fmt.Sprint("alone with ", size), func(t *testing.T) { test(t, slices.Repeat([]*rig{newRig(t, site(), opts...)}, size)) })
	bubble(t, fmt.Sprint("fleet of ", size), func(t *testing.T) {
		members, _ := newFleet(t, size, site(), opts...)
		test(t, members)
	})
}

func TestTwinsShareOnePaceAfterTheStoreLostItsRecordsInMidRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		members, store := newFleet(t, 1, testsite.Slow(50*ms, testsite.Page()))
		time.AfterFunc(10*ms, func() { store.Replace(nil) })
		members[0].read("http://a.test/")
		time.Sleep(10 * time.Second)
		members[0].read("http://www.a.test/")
		members[0].read(append(pages(5), testsite.Numbered("http://www.a.test/", 5)...)...)
		for _, gap := range members[0].Arrivals()[1:].Gaps() {
			within(t, "a gap", gap, 90*ms, 115*ms)
		}
	})
}

func TestWhatAMemberLearnsWithoutItsStoreReachesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		members, store := newFleet(t, 2, testsite.InTurn(testsite.Throttle("60"), testsite.Page()))
		synctest.Wait()
		store.Fail(errors.New("lost"))
		time.AfterFunc(10*time.Second, func() { store.Fail(nil) })
		time.AfterFunc(12*time.Second, func() { _ = members[1].get("http://a.test/") })
		members[0].read(pages(1)...)
		time.Sleep(time.Second)
		wantGaps(t, members[0].Arrivals(), time.Minute, 200*ms)
	})
}

func TestATurnCostsTheStoreTwoStepsOnEachOfItsRecords(t *testing.T) {
	for host, want := range map[string]int{"a.test": 400, "203.0.113.7": 200} {
		bubble(t, host, func(t *testing.T) {
			members, store := newFleet(t, 1, testsite.Page())
			for range 100 {
				time.Sleep(101 * ms)
				members[0].read("http://" + host + "/")
			}
			within(t, "steps, with the member's beats", store.Steps(), want, want+15)
		})
	}
}

func TestAFleetWithPatienceUsesTheWholePaceFairly(t *testing.T) {
	for name, c := range map[string]struct{ answerTime, interval, want time.Duration }{
		"quick site": {10 * ms, 100 * ms, 100 * ms},
		"slow site":  {730 * ms, 100 * ms, 730 * ms},
		"long delay": {10 * ms, 45 * time.Second, 45 * time.Second},
	} {
		bubble(t, name, func(t *testing.T) {
			members, _ := newFleet(t, 8, testsite.Slow(c.answerTime, testsite.Page()), limits.WithDelay(c.interval))
			ctx := limits.WithPatience(t.Context(), 100*ms)
			var wg sync.WaitGroup
			for i, r := range members {
				wg.Go(func() {
					for read := 0; read < 10; {
						time.Sleep(time.Until(r.limiter.Status("a.test").Due.Add(-20 * ms)))
						if _, err := r.do(ctx, http.MethodGet, fmt.Sprint("http://a.test/", i), nil); err == nil {
							read++
						} else if !errors.Is(err, limits.ErrDeferred) {
							t.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
			got := members[0].Arrivals()
			if got.Early(c.want) > 0 || got.PaceUsed(c.want) < 0.999 {
				t.Errorf("gaps %v, want %v", got.Gaps(), c.want)
			}
			// The first to ask may be back in line before the others have asked at all.
			if paths := got.Paths(); strings.Join(paths[8:64], "") != strings.Join(paths[16:72], "") {
				t.Errorf("the members did not take turns: %v", paths)
			}
		})
	}
}

func TestOneMembersSlowConnectionDoesNotMakeAnotherEarly(t *testing.T) {
	for _, parallel := range []int{1, 2} {
		bubble(t, fmt.Sprint("parallel ", parallel), func(t *testing.T) {
			members, _ := newFleet(t, 2, testsite.Slow(50*ms, testsite.Page()), limits.WithParallel(parallel))
			slow := members[0]
			slow.transport.Base = &http.Transport{DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
				time.Sleep(80 * ms)
				return slow.Dial(ctx, network, addr)
			}}
			go func() { _ = slow.get("http://a.test/") }()
			time.Sleep(ms)
			members[1].read(pages(1)...)
			wantGaps(t, slow.Arrivals(), 90*ms)
		})
	}
}

func TestAnIdleMemberLeavesTheStoreAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		members, store := newFleet(t, 1, testsite.Page())
		members[0].read(pages(2)...)
		time.Sleep(time.Minute)
		before := store.Steps()
		time.Sleep(time.Hour)
		if steps := store.Steps() - before; steps > 0 {
			t.Errorf("%d steps while idle", steps)
		}
	})
}
