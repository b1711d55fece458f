package healthtest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func all(urls []string, handler http.HandlerFunc) map[string]http.HandlerFunc {
	handlers := map[string]http.HandlerFunc{}
	for _, u := range urls {
		handlers[u] = handler
	}
	return handlers
}

func without(urls []string, bad map[string]http.HandlerFunc) []string {
	return slices.DeleteFunc(slices.Clone(urls), func(u string) bool { return bad[u] != nil })
}

func TestTwelveURLsInARowThatAlwaysAnswer503FailAlone(t *testing.T) {
	bad := all(pages(300)[20:32], status(503))
	withEachClient(t, broken(bad), func(r *run) {
		r.read(pages(300), limits.WithRate(50))
		r.wantDelivered(without(pages(300), bad))
		within(r, "time", r.elapsed(), 19*second, 75*second)
		r.wantFailed(pages(300)[20:32], "throttled")
	})
}

func TestBrokenURLsHalveTheRateOnceAtMost(t *testing.T) {
	for name, urls := range map[string][]string{"one": {home + "6"}, "scattered": {home + "6", home + "40", home + "42", home + "90"}} {
		t.Run(name, func(t *testing.T) {
			bad := all(urls, status(503))
			withEachClient(t, broken(bad), func(r *run) {
				r.read(pages(200))
				if last := r.wantDelivered(without(pages(200), bad)); name == "one" {
					within(r, "time of the good pages", last, 24*second, 35*second)
				}
				gaps := r.Arrivals().Gaps()
				within(r, "the last gap", gaps[len(gaps)-1], 100*ms, 100*ms)
			})
		})
	}
}

func TestDeadLinksInARowAreNoOutage(t *testing.T) {
	urls, bad := pages(260), map[string]http.HandlerFunc{}
	for i, code := range []int{404, 403, 500} {
		maps.Copy(bad, all(urls[40+20*i:60+20*i], status(code)))
	}
	withEachClient(t, broken(bad), func(r *run) {
		r.read(urls[:200])
		within(r, "time of the good pages", r.wantDelivered(without(urls[:200], bad)), 10*second, 20*second)
		for i, code := range []int{404, 403, 500} {
			if got := r.failed[urls[50+20*i]].status; got != code {
				r.Errorf("status %d, want %d", got, code)
			}
		}
	})
}

func TestScatteredServerErrorsLoseNoPage(t *testing.T) {
	withEachClient(t, func(*run) http.Handler {
		var answers atomic.Int64
		return testsite.Routes{"*": func(w http.ResponseWriter, req *http.Request) {
			if n := answers.Add(1); n%20 == 0 {
				w.WriteHeader([]int{500, 502, 504}[n/20%3])
			} else {
				page(w, req)
			}
		}}
	}, func(r *run) {
		r.read(pages(200))
		within(r, "time", r.wantDelivered(pages(200)), 10*second, 20*second)
	})
}

func TestPassingFailuresAreRetriedTwice(t *testing.T) {
	raw := func(answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = conn.Write([]byte(answer))
				_ = conn.Close()
			}
		}
	}
	faults := map[string]http.HandlerFunc{
		"broken header": raw("HTTP/1.1 200 OK\r\nno colon here\r\n\r\n"),
		"broken status": raw("<html>no header at all\r\n\r\n"),
		"broken chunk":  raw("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n<html>\r\nzz\r\n"),
	}
	for _, code := range []int{500, 502, 504, 408, 520, 521, 522, 523, 524} {
		faults[fmt.Sprint(code)] = status(code)
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, func(*run) http.Handler {
				return testsite.Routes{"/1": testsite.InTurn(fault, fault, page), "/2": fault}
			}, func(r *run) {
				r.read(pages(4))
				r.wantDelivered([]string{home, home + "1", home + "3"})
				if n := len(r.Arrivals().Path("/2")); n != 3 {
					r.Errorf("%d requests for the broken page, want 3", n)
				}
			})
		})
	}
}

func TestAfterFiftyFailedURLsInARowAHostGetsOneRequestASecond(t *testing.T) {
	for name, first := range map[string]int{"with a page to probe": 5, "with none": 0} {
		for _, code := range []int{403, 404} {
			t.Run(fmt.Sprint(name, " ", code), func(t *testing.T) {
				urls := pages(200)
				bad := all(urls[first:first+70], status(code))
				withEachClient(t, broken(bad), func(r *run) {
					r.read(urls)
					r.wantDelivered(without(urls, bad))
					slow := 0
					for _, gap := range r.Arrivals().Gaps() {
						if gap >= second {
							slow++
						}
					}
					// Where other requests wait, good pages come between the failures.
					if code == 404 && slow > 0 || code == 403 && slow < 20 && r.client == "plain" {
						r.Errorf("%d gaps of a second", slow)
					}
					within(r, "the gap after a success", slices.Min(r.Arrivals()[len(r.Arrivals())-100:].Gaps()), 50*ms, 50*ms)
				})
			})
		}
	}
}
