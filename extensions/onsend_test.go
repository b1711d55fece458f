package extensions_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestOnSendStampsEveryRequestAsItLeavesAndNoStampIsCarriedOn(t *testing.T) {
	var down atomic.Bool
	pages := routes{
		"/busy": testsite.InTurn(testsite.Throttle("5"), testsite.Redirect(other+"/there")),
	}
	simulate(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		pages.ServeHTTP(w, r)
	}), func(r *rig) {
		stamp := func(host, path string, at time.Time) string { return fmt.Sprint(host, path, at.UnixNano()) }
		r.polite(extensions.WithPurpose("ai-train"), extensions.OnSend(func(req *http.Request) error {
			req.Header.Add("Stamp", stamp(req.URL.Host, req.URL.Path, time.Now()))
			return nil
		}))
		_, err := r.crawl.ReadSitemaps(r.c, site)
		must(r.T, err)
		r.visit("/", "/busy")
		down.Store(true)
		time.AfterFunc(20*time.Second, func() { down.Store(false) })
		r.visit("/sick")

		r.wantRead("/", "/there", "/sick")
		for _, path := range []string{"/robots.txt", "/sitemap.xml", "/.well-known/tdmrep.json"} {
			if !slices.Contains(r.Arrivals().Paths(), path) {
				r.Errorf("%s was not requested", path)
			}
		}
		if len(r.Arrivals().Path("/")) < 2 {
			r.Error("no probe was sent")
		}
		for _, got := range r.Arrivals() {
			equal(r.T, got.Path, got.Header["Stamp"], []string{stamp(got.Host, got.Path, got.At)})
		}
	})
}

func TestAnErrorFromOnSendReachesTheCallerAndCostsTheHostNothing(t *testing.T) {
	// All but the first look like a failure of the network, as those from a token service would.
	causes := []error{errors.New("no"), io.ErrUnexpectedEOF, context.DeadlineExceeded, &net.OpError{Op: "dial", Err: io.EOF}}
	for _, refused := range []string{"/robots.txt", "/.well-known/tdmrep.json", "/page"} {
		for _, cause := range causes {
			simulateAs(t, fmt.Sprint(refused, " ", cause), routes{}, func(r *rig) {
				calls, refusing := 0, true
				r.c.AllowURLRevisit = true
				r.polite(extensions.WithPurpose("ai-train"), extensions.WithRobotsFailOpen(), extensions.OnSend(func(req *http.Request) error {
					if refusing && req.URL.Path == refused {
						calls++
						return cause
					}
					return nil
				}))
				for range 20 {
					if err := r.c.Visit(site + "/page"); !errors.Is(err, cause) || reasonOf(err) == extensions.ReasonRobotsUnreachable {
						r.Fatalf("got %v", err)
					}
				}
				equal(r.T, "calls", calls, 20)
				equal(r.T, "sent", len(r.Arrivals().Path(refused)), 0)

				refusing = false
				began := time.Now()
				must(r.T, r.c.Visit(site+"/page"))
				if took := time.Since(began); took > 3*interval {
					r.Errorf("the next page took %v", took)
				}
			})
		}
	}
}

func TestTheTimeOfOnSendIsNoTimeout(t *testing.T) {
	simulate(t, routes{"/hangs": testsite.Slow(time.Hour, testsite.Page())}, func(r *rig) {
		r.c.SetRequestTimeout(time.Second)
		r.polite(extensions.WithTransientRetries(0), extensions.OnSend(func(*http.Request) error {
			time.Sleep(time.Minute)
			return nil
		}))
		r.visit("/", "/hangs")
		r.wantRead("/")
		r.wantReasons(extensions.ReasonTimeout)
		equal(r.T, "waited for an answer", time.Since(r.Arrivals().Path("/hangs")[0].At), time.Second)
	})
}
