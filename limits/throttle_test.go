package limits_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

var unavailable = testsite.Reply(http.StatusServiceUnavailable, "")

func TestRetryAfterInEveryForm(t *testing.T) {
	const serverClock = "Mon, 05 Jan 2026 09:29:20 GMT"
	for value, want := range map[string]time.Duration{
		"7":                              7 * time.Second,
		"1.5":                            1500 * ms,
		"0":                              200 * ms,
		"Mon, 05 Jan 2026 09:30:00 GMT":  40 * time.Second,
		"Monday, 05-Jan-26 09:30:00 GMT": 40 * time.Second,
		"Mon Jan  5 09:30:00 2026":       40 * time.Second,
		"Mon, 05 Jan 2026 09:00:00 GMT":  200 * ms,
		"Fri, 31 Dec 9999 23:59:59 GMT":  5 * time.Minute, // the cut that this test asks for
		strings.Repeat("9", 400):         5 * time.Minute,
		"-4":                             5 * time.Second,
		"soon":                           5 * time.Second,
	} {
		bubble(t, value[:min(len(value), 30)], func(t *testing.T) {
			refusal := testsite.Reply(http.StatusTooManyRequests, "", "retry-after", value, "Date", serverClock)
			r := newRig(t, testsite.InTurn(refusal, testsite.Page()), limits.WithMaxRetryAfter(5*time.Minute))
			r.read(pages(1)...)
			wantGaps(t, r.Arrivals(), want)
		})
	}
}

func TestARefusalHoldsTheHostAndHalvesThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Routes{"a.test/1": testsite.InTurn(testsite.Throttle("7"), testsite.Page())})
		r.read(append(pages(4), testsite.Numbered("http://b.test/", 4)...)...)
		held := r.Arrivals().Host("a.test")
		wantGaps(t, held, 100*ms, 7*time.Second, 200*ms, 200*ms)
		if want := []string{"/0", "/1", "/2", "/3", "/1"}; !slices.Equal(held.Paths(), want) {
			t.Errorf("order %v, want the retry last", held.Paths())
		}
		wantGaps(t, r.Arrivals().Host("b.test"), 100*ms, 100*ms, 100*ms)

		time.Sleep(100 * time.Hour)
		if got := r.limiter.Status("a.test").Interval; got != 200*ms {
			t.Errorf("interval %v: halved must stay halved", got)
		}
	})
}

func TestFallbackTriplesAndRetriesRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, unavailable, limits.WithRetries(6))
		err := r.get("http://a.test/")
		paced, _ := errors.AsType[*limits.Error](err)
		if !errors.Is(err, limits.ErrThrottled) || paced.StatusCode != http.StatusServiceUnavailable || paced.Attempts != 7 || !paced.Retryable() {
			t.Fatalf("got %v", err)
		}
		const s = time.Second
		wantGaps(t, r.Arrivals(), 5*s, 15*s, 45*s, 135*s, 300*s, 300*s)
		if got := r.limiter.Status("a.test").Interval; got != s {
			t.Errorf("interval %v, want the floor of one a second", got)
		}
	})
}

func TestASuccessResetsTheFallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.InTurn(unavailable, testsite.Page(), unavailable, testsite.Page()))
		r.read(pages(2)...)
		wantGaps(t, r.Arrivals(), 5*time.Second, 200*ms, 5*time.Second)
	})
}

func TestARefusalNeverSpeedsASlowHostUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.InTurn(testsite.Throttle("1"), testsite.Page()))
		r.limiter.SetCrawlDelay("a.test", 3*time.Second)
		r.read(pages(2)...)
		wantGaps(t, r.Arrivals(), 3*time.Second, 3*time.Second)
	})
}

func TestRepliesInFlightCountAsOneRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := testsite.Slow(time.Second, unavailable)
		r := newRig(t, testsite.InTurn(late, late, late, late, testsite.Page()), limits.WithParallel(4))
		r.read(pages(4)...)
		wantGaps(t, r.Arrivals(), 100*ms, 100*ms, 100*ms, 5700*ms, 200*ms, 200*ms, 200*ms)
		if got := r.limiter.Stats(); got.Throttles != 4 || got.Halvings != 1 {
			t.Errorf("stats %+v", got)
		}
	})
}

func TestWhatIsSentAgain(t *testing.T) {
	gateway := testsite.Reply(http.StatusBadGateway, "")
	once := func() io.Reader { return io.MultiReader(strings.NewReader("form")) }
	rewindable := func() io.Reader { return strings.NewReader("form") }
	for name, c := range map[string]struct {
		first  http.HandlerFunc
		method string
		body   func() io.Reader
		sent   int
	}{
		"POST after 429":            {testsite.Throttle("1"), http.MethodPost, rewindable, 2},
		"POST that cannot rewind":   {testsite.Throttle("1"), http.MethodPost, once, 1},
		"POST after 503":            {unavailable, http.MethodPost, rewindable, 1},
		"PUT after 503":             {unavailable, http.MethodPut, rewindable, 2},
		"PUT after 502":             {gateway, http.MethodPut, rewindable, 2},
		"PUT after a reset":         {testsite.Reset, http.MethodPut, rewindable, 2},
		"POST after 502":            {gateway, http.MethodPost, rewindable, 1},
		"PUT after 500":             {testsite.Reply(500, ""), http.MethodPut, rewindable, 2},
		"PUT after an ordinary 403": {testsite.Reply(403, "", "X-RateLimit-Remaining", "7"), http.MethodPut, rewindable, 1},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, testsite.InTurn(c.first, func(_ http.ResponseWriter, req *http.Request) {
				if body, _ := io.ReadAll(req.Body); string(body) != "form" {
					t.Errorf("the retry carried %q", body)
				}
			}), limits.WithTransientRetries(2))
			status, _ := r.do(t.Context(), c.method, "http://a.test/", c.body())
			if got := r.Arrivals(); len(got) != c.sent || (status == http.StatusOK) != (c.sent == 2) || got.Early(100*ms) > 0 {
				t.Errorf("sent %d times, ending in %d", len(got), status)
			}
		})
	}
}

func TestGivingUpOnAHostIsNeverForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if time.Since(start) < time.Hour {
				testsite.Throttle("60")(w, req)
			}
		}))
		var wg sync.WaitGroup
		for _, url := range pages(50) {
			wg.Go(func() {
				if err := r.get(url); !errors.Is(err, limits.ErrGaveUp) {
					t.Errorf("got %v", err)
				}
			})
		}
		wg.Wait()
		if err := r.get("http://a.test/late"); !errors.Is(err, limits.ErrGaveUp) || time.Since(start) != 15*time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		time.Sleep(time.Hour)
		r.read(pages(3)...)
	})
}

func TestGivingUpComesWithTheWaitThatPassesTheLimitAndCanBeSwitchedOff(t *testing.T) {
	for after, want := range map[time.Duration]int{15 * time.Minute: 4, 0: 31} {
		bubble(t, after.String(), func(t *testing.T) {
			r := newRig(t, testsite.Throttle("300"), limits.WithRetries(30), limits.WithGiveUpAfter(after))
			if err := r.get("http://a.test/"); len(r.Arrivals()) != want || errors.Is(err, limits.ErrGaveUp) != (after > 0) {
				t.Errorf("%v after %d requests, want %d", err, len(r.Arrivals()), want)
			}
		})
	}
}

func TestASiteThatTakes15ASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Limited(testsite.TokenBucket(3), 15, testsite.Page()), limits.WithRate(50))
		r.read(pages(300)...)
		if got := r.Arrivals(); len(got.Status(429)) > 3 || got.InsideHold(time.Second) > 0 {
			t.Errorf("%d refusals, %d requests inside a Retry-After", len(got.Status(429)), got.InsideHold(time.Second))
		}
	})
}

func TestFast503sWithNoHeaderSettleBelowTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := testsite.TokenBucket(1)
		r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if _, admitted := gate(time.Now(), 4); !admitted {
				unavailable(w, req)
			}
		}), limits.WithRate(50))
		r.read(pages(100)...)
		if got := r.Arrivals(); len(got[20:].Status(503)) > 0 || got[20:].Early(250*ms) > 0 {
			t.Errorf("did not settle: gaps %v", got.Gaps())
		}
	})
}

func TestAdaptivePaceOnAHiddenLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := testsite.Limited(testsite.TokenBucket(3), 22, testsite.Page())
		r := newRig(t, site, limits.WithRate(50), limits.WithAdaptiveRateLimit())
		r.read(pages(823)...)
		got := r.Arrivals()
		if used := 823 / got.Span().Seconds() / 22; len(got.Status(429)) > 8 || used < 0.75 {
			t.Errorf("%d refusals, %.2f of the site's rate", len(got.Status(429)), used)
		}
	})
}

func TestAdaptivePaceStaysBetweenOneAMinuteAndTheCrawlDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := testsite.InTurn(append(slices.Repeat([]http.HandlerFunc{testsite.Throttle("1")}, 9), testsite.Page())...)
		r := newRig(t, site, limits.WithAdaptiveRateLimit())
		r.limiter.SetCrawlDelay("a.test", 2*time.Second)
		r.read(pages(900)...)
		gaps := r.Arrivals().Gaps()
		if slices.Max(gaps).Round(ms) != time.Minute || slices.Min(gaps) != 2*time.Second || gaps[len(gaps)-1] != 2*time.Second {
			t.Errorf("gaps from %v to %v, the last %v", slices.Min(gaps), slices.Max(gaps), gaps[len(gaps)-1])
		}
	})
}

func TestRetryAfterOnOtherStatuses(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		opts   []limits.Option
		want   []time.Duration
	}{
		"200":           {200, nil, []time.Duration{100 * ms, 100 * ms}},
		"200, adaptive": {200, []limits.Option{limits.WithAdaptiveRateLimit()}, []time.Duration{9 * time.Second, 200 * ms}},
		"302":           {302, nil, []time.Duration{9 * time.Second, 100 * ms, 100 * ms}},
	} {
		bubble(t, name, func(t *testing.T) {
			first := testsite.Reply(c.status, "", "Retry-After", "9", "Location", "/moved")
			r := newRig(t, testsite.InTurn(first, testsite.Page()), c.opts...)
			r.read(pages(3)...)
			wantGaps(t, r.Arrivals(), c.want...)
		})
	}
}

func TestAResetOnAReusedConnectionIsSentAgainInItsOwnTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.InTurn(testsite.Page(), testsite.Reset, testsite.Page()), limits.WithDelay(3*time.Second))
		r.read(pages(2)...)
		wantGaps(t, r.Arrivals(), 3*time.Second, 3*time.Second)
	})
}
