package fetchcache

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func giving(result Result[int]) Fetch[int] {
	return func(context.Context, int) Result[int] { return result }
}

func mustGet(t *testing.T, c *Cache[int], key string, fetch Fetch[int], want int) {
	t.Helper()
	if got, err := c.Get(t.Context(), key, fetch); got != want || err != nil {
		t.Errorf("Get(%q) = %d, %v; want %d", key, got, err, want)
	}
}

func TestWaitersShareOneFetchThatOutlivesItsStarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		c := New[int](1 << 20)
		var fetches atomic.Int32
		fetch := func(ctx context.Context, _ int) Result[int] {
			fetches.Add(1)
			time.Sleep(time.Minute)
			if ctx.Err() != nil {
				t.Error("the fetch was cancelled")
			}
			return Result[int]{Value: ctx.Value(key{}).(int), Lifetime: time.Hour}
		}
		var all sync.WaitGroup
		all.Go(func() {
			start := time.Now()
			ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, 7), time.Second)
			defer cancel()
			if _, err := c.Get(ctx, "a", fetch); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
				t.Errorf("the starter got %v after %v", err, time.Since(start))
			}
		})
		synctest.Wait()
		for range 100 {
			all.Go(func() { mustGet(t, c, "a", fetch, 7) })
		}
		all.Wait()
		mustGet(t, c, "a", fetch, 7)
		if fetches.Load() != 1 {
			t.Errorf("%d fetches", fetches.Load())
		}
	})
}

func TestAbandonedFetchIsCancelledAndDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int](1 << 20)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Get(ctx, "a", func(ctx context.Context, _ int) Result[int] {
			<-ctx.Done()
			time.Sleep(time.Second)
			return Result[int]{Value: 1, Lifetime: time.Hour}
		})
		if err == nil {
			t.Error("no error")
		}
		mustGet(t, c, "a", giving(Result[int]{Value: 2, Lifetime: time.Hour}), 2)
		time.Sleep(time.Minute)
		mustGet(t, c, "a", nil, 2)
	})
}

func TestAStarterThatCannotLeaveSharesItsFetchOrItsPlace(t *testing.T) {
	for name, want := range map[string]int{"returns": 1, "panics": 2} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := New[int](1 << 20)
				go func() {
					defer func() { _ = recover() }()
					_, _ = c.Get(context.Background(), "a", func(context.Context, int) Result[int] {
						if time.Sleep(time.Minute); name == "panics" {
							panic("in the user's transport")
						}
						return Result[int]{Value: 1, Lifetime: time.Hour}
					})
				}()
				synctest.Wait()
				impatient, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if _, err := c.Get(impatient, "a", nil); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("a waiter that left got %v", err)
				}
				mustGet(t, c, "a", giving(Result[int]{Value: 2, Lifetime: time.Hour}), want)
			})
		})
	}
}

func TestLifetimeStaleValueAndSweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int](1 << 20)
		echoStale := func(_ context.Context, stale int) Result[int] { return Result[int]{Value: stale + 100} }
		mustGet(t, c, "a", giving(Result[int]{Value: 1, Lifetime: time.Hour, KeepStale: time.Hour}), 1)
		mustGet(t, c, "brief", giving(Result[int]{Value: 2, Lifetime: time.Second}), 2)
		held := func(want int) {
			t.Helper()
			synctest.Wait()
			c.mu.Lock()
			defer c.mu.Unlock()
			if len(c.entries) != want || c.sweeping != (want > 0) {
				t.Errorf("%d entries and timer %v, want %d entries", len(c.entries), c.sweeping, want)
			}
		}
		time.Sleep(sweepGap)
		held(1)
		mustGet(t, c, "a", echoStale, 1)
		time.Sleep(time.Hour)
		if _, ok := c.Peek("a"); ok {
			t.Error("Peek gave a stale value")
		}
		mustGet(t, c, "a", echoStale, 101)
		mustGet(t, c, "a", echoStale, 101)
		time.Sleep(time.Hour)
		held(0)
		mustGet(t, c, "a", echoStale, 100)
	})
}

func TestWhatWasNotUsedLatelyGoesFirst(t *testing.T) {
	c := New[int](35_000)
	put := func(key string, size int) {
		mustGet(t, c, key, giving(Result[int]{Value: 1, Size: size, Lifetime: time.Hour}), 1)
	}
	for _, key := range []string{"a", "b", "c", "a", "d"} {
		put(key, 10_000)
	}
	put("huge", 40_000)
	for key, want := range map[string]bool{"a": true, "b": false, "c": true, "d": true, "huge": false} {
		if _, ok := c.Peek(key); ok != want {
			t.Errorf("holds %q: %v", key, ok)
		}
	}
}

func TestAResultWithNoLifetimeIsOnlyForItsStarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int](1 << 20)
		var all sync.WaitGroup
		for caller := range 5 {
			all.Go(func() {
				mustGet(t, c, "a", func(context.Context, int) Result[int] {
					time.Sleep(time.Second)
					return Result[int]{Value: caller}
				}, caller)
			})
		}
		all.Wait()
	})
}

func TestPinnedValuesStayUntilTheLastUnpin(t *testing.T) {
	c := New[int](25_000)
	put := func(key, group string) {
		mustGet(t, c, key, giving(Result[int]{Value: 1, Size: 10_000, Group: group, Lifetime: time.Hour}), 1)
	}
	crowdOut := func(want bool) {
		t.Helper()
		for _, key := range []string{"x", "y", "z"} {
			put(key, "other")
		}
		for _, key := range []string{"before", "after", "later"} {
			if _, ok := c.Peek(key); ok != want {
				t.Errorf("holds %q: %v", key, ok)
			}
		}
	}
	put("before", "g")
	first, second := c.Pin("g"), c.Pin("g")
	put("after", "g")
	put("later", "g")
	first()
	first()
	crowdOut(true)
	second()
	if c.bytes > 25_000 || len(c.pins) != 0 {
		t.Errorf("%d bytes and %d pins after the last unpin", c.bytes, len(c.pins))
	}
	crowdOut(false)
}

func TestTimerDoesNotKeepADroppedCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int](1 << 20)
		mustGet(t, c, "a", giving(Result[int]{Value: 1, Lifetime: time.Hour}), 1)
		dropped := weak.Make(c)
		synctest.Wait()
		runtime.GC()
		if dropped.Value() != nil {
			t.Error("the cache is still alive")
		}
		time.Sleep(2 * time.Hour)
	})
}
