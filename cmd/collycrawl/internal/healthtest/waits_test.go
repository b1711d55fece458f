package healthtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestARetryAfterIsWaitedOutWithinTheGiveUpTimeAndElseFailsAtOnce(t *testing.T) {
	for _, seconds := range []int{290, 600, 3600} {
		for _, from := range []time.Duration{0, second} { // the first meets robots.txt
			t.Run(fmt.Sprint(seconds, " from ", from), func(t *testing.T) {
				wait := time.Duration(seconds) * second
				withEachClient(t, during(from, from+wait, testsite.Throttle(fmt.Sprint(seconds))), func(r *run) {
					r.read(pages(30))
					within(r, "refusals", len(r.Arrivals().Status(429)), 1, 1)
					switch {
					case wait < 5*time.Minute || wait < 15*time.Minute && !r.blocks():
						r.wantDelivered(pages(30))
						within(r, "time", r.elapsed(), from+wait, from+wait+4*second)
					case from == 0:
						r.wantFailed(pages(30), "robots-unreachable")
						atMost(r, "time", r.elapsed(), ms)
					default:
						r.wantFailed(pages(30)[19:], "gave-up")
						within(r, "time", r.elapsed(), from, from+ms)
					}
				})
			})
		}
	}
}

func TestALaterRunKeepsALongRetryAfter(t *testing.T) {
	withEachQueue(t, during(second, time.Hour, testsite.Throttle("3600")), func(r *run) {
		r.read(pages(30))
		time.Sleep(30 * time.Minute)
		r.read(pages(30))
		within(r, "the second run's end", r.elapsed(), 30*time.Minute, 30*time.Minute+2*second)
		time.Sleep(20 * time.Minute) // the rest of the wait is now short enough
		r.read(pages(30))
		r.wantDelivered(pages(30))
		atMost(r, "requests inside the wait", len(r.between(second+ms, time.Hour+second)), 0)
	})
}

func TestOnlyAnExplicitCutAsksInsideARetryAfter(t *testing.T) {
	withEachClient(t, during(second, 2*second, testsite.Throttle("3600")), func(r *run) {
		r.read(pages(30), limits.WithMaxRetryAfter(20*time.Minute))
		r.wantDelivered(pages(30))
		within(r, "the wait", slices.Max(r.Arrivals().Gaps()), 20*time.Minute, 20*time.Minute)
	})
}

func TestASpentQuotaIsWaitedForHoweverLong(t *testing.T) {
	spent := status(429, "Retry-After", "3600", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "3600")
	withEachClient(t, during(second, time.Hour, spent), func(r *run) {
		r.read(pages(30))
		r.wantDelivered(pages(30))
		within(r, "the wait", slices.Max(r.Arrivals().Gaps()), time.Hour, time.Hour)
	})
}

// halfABody sends the headers and a part of the body, and then calls end.
func halfABody(contentType string, end http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		testsite.Reply(200, "<html>half", "Content-Type", contentType, "Content-Length", "1000")(w, req)
		_ = http.NewResponseController(w).Flush()
		end(w, req)
	}
}

func TestTheGiveUpTimeHoldsWhateverTheSiteDoes(t *testing.T) {
	stall := testsite.Slow(forGood, nil)
	for name, c := range map[string]struct {
		trouble  http.HandlerFunc
		end      time.Duration
		requests int
	}{
		"429":                  {status(429), 20 * second, 3},
		"429 with Retry-After": {testsite.Throttle("6"), 18 * second, 4},
		"pages stall":          {halfABody("text/html", stall), 30 * second, 3},
		"text stalls":          {halfABody("text/plain", stall), 30 * second, 3},
		"pages are cut":        {halfABody("text/html", testsite.Reset), 20 * second, 8},
		"text is cut":          {halfABody("text/plain", testsite.Reset), 20 * second, 8},
	} {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, during(second, forGood, c.trouble), func(r *run) {
				r.read(pages(60), limits.WithGiveUpAfter(20*second))
				r.wantDelivered(pages(19))
				r.wantFailed(pages(60)[19:], "gave-up")
				extra := 0
				if name == "pages stall" && r.client == "async" { // the next may leave in the instant that one times out
					extra = 1
				}
				within(r, "time", r.elapsed()-second, c.end, c.end+100*ms+time.Duration(extra)*10*second)
				within(r, "requests", len(r.between(second, forGood)), c.requests, c.requests+extra)
			})
		})
	}
}

func TestBodiesThatAreAllCutForAWhileLoseNoPage(t *testing.T) {
	const whole = "<html>half and the rest"
	cut := halfABody("text/html", testsite.Reset)
	withEachClient(t, func(r *run) http.Handler {
		return testsite.Routes{"*": func(w http.ResponseWriter, req *http.Request) {
			if now := r.elapsed(); now >= second && now < 16*second {
				cut(w, req)
			}
			testsite.HTML(whole)(w, req)
		}}
	}, func(r *run) {
		r.read(pages(40))
		r.wantDelivered(pages(40))
		within(r, "requests meanwhile", len(r.between(second, 16*second)), 6, 6)
	})
}

// steady sends a chunk of text every 100 ms.
func steady(chunk string, lasts time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for end := time.Now().Add(lasts); time.Now().Before(end) && req.Context().Err() == nil; time.Sleep(100 * ms) {
			fmt.Fprint(w, chunk)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func TestABodyMayTakeLongAsLongAsItKeepsComing(t *testing.T) {
	withEachClient(t, broken(map[string]http.HandlerFunc{
		home + "1": steady(strings.Repeat("x", 30<<10), 14*second),
		home + "2": steady(strings.Repeat("x", 110), 30*second), // just over the floor
		home + "3": steady("x", time.Hour),
	}), func(r *run) {
		r.read(pages(4))
		r.wantDelivered(pages(3))
		r.wantFailed(pages(4)[3:], "timeout")
		within(r, "time", r.elapsed(), 74*second, 75*second)
		time.Sleep(second) // for the handler to see that we have left
	})
}
