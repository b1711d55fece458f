package healthtest

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// In these tests the host's root is never asked for, so its probes are the requests that wait.

var withManyWaiting = []string{"async", "queue", "command"}

// wantNoPageAskedAgain checks that only pages of the list were asked for, and none after it had answered well.
func (r *run) wantNoPageAskedAgain() {
	r.Helper()
	served := map[string]bool{"/": true}
	for _, a := range r.Arrivals().Pages() {
		if served[a.Path] {
			r.Fatalf("%s was asked for without need", a.Path)
		}
		served[a.Path] = a.Status == http.StatusOK
	}
}

func TestWithoutARootAnOutageLosesNoPageAndRepeatsNone(t *testing.T) {
	for _, code := range []int{502, 500, 503, 403} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			withClients(t, withManyWaiting, during(2*second, 17*second, status(code)), func(r *run) {
				r.read(deepPages(120))
				r.wantDelivered(deepPages(120))
				r.wantNoPageAskedAgain()
				within(r, "requests while down", len(r.between(2*second, 17*second)), 2, 8)
				within(r, "the next page", r.firstPageAfter(17*second), 17*second, 22300*ms)
			})
		})
	}
}

func TestWithoutARootALoneVisitWaitsOutAShortOutage(t *testing.T) {
	for name, trouble := range map[string]http.HandlerFunc{"502": status(502), "522": status(522), "503": status(503), "reset": testsite.Reset} {
		t.Run(name, func(t *testing.T) {
			withClients(t, []string{"plain"}, during(2*second+ms, 17*second, trouble), func(r *run) {
				r.read(deepPages(60))
				r.wantDelivered(deepPages(60))
				within(r, "requests while down", len(r.between(2*second+ms, 17*second)), 2, 8)
			})
		})
	}
}

func TestWithoutARootALoneVisitWaitsLongerOnceFourURLsHaveFailed(t *testing.T) {
	withClients(t, []string{"plain"}, during(2*second+ms, 2*time.Minute, status(502)), func(r *run) {
		r.read(deepPages(60))
		r.wantDelivered(append(deepPages(40), deepPages(60)[43:]...))
	})
}

func TestWithoutARootOnlyTheFirstBrokenURLIsWaitedFor(t *testing.T) {
	urls := deepPages(40)
	bad := all([]string{urls[5], urls[15], urls[16], urls[30]}, status(502))
	withClients(t, []string{"plain"}, broken(bad), func(r *run) {
		r.read(urls)
		r.wantDelivered(without(urls, bad))
		within(r, "time", r.elapsed(), time.Minute, time.Minute+4*second)
	})
}

func TestWithoutARootALongRunOfBrokenURLsCostsNoOtherPage(t *testing.T) {
	for _, code := range []int{403, 500} {
		for _, first := range []int{0, 10} {
			t.Run(fmt.Sprint(code, " from ", first), func(t *testing.T) {
				urls := deepPages(100)
				bad := all(urls[first:first+40], status(code))
				withEachClient(t, broken(bad), func(r *run) {
					r.read(urls)
					r.wantDelivered(without(urls, bad))
					r.wantNoPageAskedAgain()
					within(r, "time", r.elapsed(), 5*second, 30*second)
					if got := r.failed[urls[first+20]]; got.status != code || code == 403 && r.client == "command" && got.retryable {
						r.Errorf("a broken URL ended as %+v", got)
					}
				})
			})
		}
	}
}

func TestWithoutARootARunOfURLsThatAnswer503CostsNoOtherPage(t *testing.T) {
	for length, most := range map[int]time.Duration{2: 75 * second, 12: 75 * second, 40: 4 * time.Minute} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			urls := deepPages(300)
			bad := all(urls[20:20+length], status(503))
			withClients(t, withManyWaiting, broken(bad), func(r *run) {
				r.read(urls, limits.WithRate(50))
				r.wantDelivered(without(urls, bad))
				r.wantFailed(urls[20:20+length], "throttled")
				within(r, "time", r.elapsed(), 20*second, most)
			})
		})
	}
}

func TestWithoutARootBansThatComeAgainAndAgainLoseNoPage(t *testing.T) {
	withClients(t, withManyWaiting, func(*run) http.Handler {
		var mu sync.Mutex
		var served int
		var until time.Time
		return testsite.Routes{"*": func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if time.Now().Before(until) {
				w.WriteHeader(http.StatusForbidden)
			} else if served++; served%25 == 0 {
				until = time.Now().Add(10 * second)
			}
		}}
	}, func(r *run) {
		r.read(deepPages(90))
		r.wantDelivered(deepPages(90))
	})
}

func TestAFewBrokenURLsAtTheEndAreWaitedForOnlyAMinute(t *testing.T) {
	urls := deepPages(20)
	withClients(t, withManyWaiting, broken(all(urls[12:], status(403))), func(r *run) {
		r.read(urls)
		r.wantDelivered(urls[:12])
		r.wantFailed(urls[12:], "blocked")
		within(r, "time", r.elapsed(), time.Minute, time.Minute+second)
	})
}

// banned is a site that gives every page to trouble until then. Its robots.txt answers all along.
func banned(until time.Duration, trouble http.HandlerFunc) func(*run) http.Handler {
	return func(r *run) http.Handler {
		return testsite.Routes{"/robots.txt": testsite.Text("User-agent: *\nAllow: /"), "*": during(0, until, trouble)(r).ServeHTTP}
	}
}

var bans = map[string]http.HandlerFunc{
	"403": status(403), "403 with a cookie": status(403, "Set-Cookie", "seen=1"), "502": status(502), "challenge": challenges["AWS"],
}

func TestARunThatBeginsInABanLearnsOfItAndWaits(t *testing.T) {
	for name, trouble := range bans {
		t.Run(name, func(t *testing.T) {
			withClients(t, []string{"queue", "command"}, banned(10*second, trouble), func(r *run) {
				r.read(pages(40))
				r.wantDelivered(pages(40))
				within(r, "requests during the ban", len(r.between(0, 10*second)), 8, 9)
			})
		})
	}
}

func TestWhatFailsDuringABanIsReadByALaterRun(t *testing.T) {
	for _, size := range []int{1, 3, 100} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			withEachQueue(t, banned(time.Hour, status(403)), func(r *run) {
				r.read(pages(size), limits.WithGiveUpAfter(20*second))
				r.wantDelivered(nil)
				atMost(r, "requests", len(r.Arrivals()), 12)
				time.Sleep(time.Hour)
				r.read(pages(size))
				r.wantDelivered(pages(size))
			})
		})
	}
}

func TestANewRunKnowsASickHostButProbesAtOnceAndWaitsAnew(t *testing.T) {
	for _, urls := range [][]string{pages(60), deepPages(60)} {
		withEachQueue(t, func(r *run) http.Handler {
			return testsite.Routes{"*": during(second, forGood, status(502))(r).ServeHTTP}
		}, func(r *run) {
			if r.inFleet {
				r.state = "" // the fleet's store alone must remember
			}
			opts := []limits.Option{limits.WithGiveUpAfter(20 * second)}
			r.read(urls, opts...)
			within(r, "the first run", r.elapsed(), 21*second, 22*second)
			time.Sleep(second)

			began := r.elapsed()
			r.read(urls, opts...)
			within(r, "the second run", r.elapsed()-began, 20*second, 21*second)
			probes := r.between(began, forGood).Pages()
			within(r, "the first probe", probes[0].At.Sub(r.start)-began, 0, 110*ms)
			within(r, "the wait after it", probes.Gaps()[0], second, second)
			within(r, "probes", len(probes), 6, 6)
			if root := urls[0] == home; root != (probes[1].Path == "/") {
				r.Errorf("the second probe was for %s", probes[1].Path)
			}
		})
	}
}
