package limits_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// memoryStore lets a fleet run on the fake clock, where its speed can be tested
// exactly. Package redislimit tests the rest against Redis.
type memoryStore struct {
	mu      sync.Mutex
	records map[string][]byte
	members []func(string)
	steps   int
}

func (s *memoryStore) Join(wake func(string)) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members = append(s.members, wake)
	return strconv.Itoa(len(s.members) - 1)
}

func (s *memoryStore) Update(_ context.Context, name string, step func([]byte, time.Time) limits.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps++
	if change := step(s.records[name], time.Now()); change.Record != nil {
		s.records[name] = change.Record
		if i, err := strconv.Atoi(change.Wake); err == nil {
			go s.members[i](name)
		}
	}
	return nil
}

func (s *memoryStore) stepCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps
}

// newFleet returns members that share one store and one site.
func newFleet(t *testing.T, size int, site http.Handler, opts ...limits.Option) (members []*rig, store *memoryStore) {
	store = &memoryStore{records: map[string][]byte{}}
	network := testsite.Start(t, site)
	for range size {
		r := &rig{Net: network, t: t, limiter: limits.New(append(opts, limits.WithStore(store))...)}
		r.transport = &limits.Transport{Limiter: r.limiter, Base: r.Transport()}
		r.client = &http.Client{Transport: r.transport}
		members = append(members, r)
	}
	return members, store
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
		before := store.stepCount()
		time.Sleep(time.Hour)
		if steps := store.stepCount() - before; steps > 0 {
			t.Errorf("%d steps while idle", steps)
		}
	})
}
