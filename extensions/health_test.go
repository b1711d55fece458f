package extensions_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"
	"golang.org/x/net/http2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// Package healthtest has what holds for every client. This is what only a Colly program sees.

func TestTheProbeIsTheBestPageThatWasDelivered(t *testing.T) {
	for want, visited := range map[string][]string{
		"/":       {"/", "/a"},
		"/a":      {"/a", "/b?q=1", "/header", "/meta", "/cached", "/go", "/gone"},
		"/cached": {"/cached", "/header"},
	} {
		pages := guarded()
		pages["/cached"], pages["/go"], pages["/gone"] = testsite.HTML("", "Cf-Cache-Status", "HIT"), testsite.Redirect("/there"), status(404)
		pages["/broken"] = status(500)
		simulateAs(t, want, pages, func(r *rig) {
			r.polite()
			r.visit(visited...)
			before, read := len(r.pages()), r.read.all()
			r.visit("/broken")
			equal(r.T, "requests", r.pages()[before:].Paths(), []string{"/broken", "/broken", want, "/broken"})
			equal(r.T, "what the callbacks saw", r.read.all(), read)
		})
	}
}

func TestAPostFailsAtOnceWithItsStatus(t *testing.T) {
	for _, code := range []int{403, 500, 502, 503} {
		simulate(t, routes{"/form": status(code)}, func(r *rig) {
			r.polite()
			got := 0
			r.c.OnError(func(resp *colly.Response, _ error) { got = resp.StatusCode })
			r.visit("/a")
			_ = r.c.Post(site+"/form", map[string]string{"a": "b"})
			equal(r.T, "status", got, code)
			r.wantRequested("/a", "/form")
		})
	}
}

func TestA403ToALoginReachesTheProgramAtOnce(t *testing.T) {
	simulate(t, routes{"/": testsite.HTML("", "Set-Cookie", "id=1"), "*": status(403)}, func(r *rig) {
		r.polite()
		r.visit("/")
		r.visit(testsite.Numbered("/", 53)...)
		wantGaps := append(slices.Repeat([]time.Duration{interval}, 50), time.Second, time.Second, time.Second)
		equal(r.T, "gaps", r.pages().Gaps(), wantGaps)
		equal(r.T, "errors", len(r.errs.all()), 53)
	})
}

func TestErrorPagesAreStillParsedButAChallengeIsNeverDeliveredOrCached(t *testing.T) {
	challenge := testsite.HTML("<title>Wait</title>", "Cf-Mitigated", "challenge")
	simulate(t, routes{"/500": testsite.Reply(500, "<title>Oops</title>"), "/guarded": testsite.InTurn(challenge, challenge, testsite.Page())}, func(r *rig) {
		r.c.ParseHTTPErrorResponse, r.c.AllowURLRevisit, r.c.CacheDir = true, true, r.TempDir()
		r.polite()
		r.visit("/a", "/500", "/guarded")
		r.wantRead("/a", "/500")
		equal(r.T, "is a challenge", errors.Is(r.errs.all()[0], limits.ErrChallenge), true)
		r.visit("/guarded")
		equal(r.T, "requests for the guarded page", len(r.pages().Path("/guarded")), 3)
	})
}

func TestAfterGivingUpRequestsFailAtOnceButForOneProbeAMinute(t *testing.T) {
	var down atomic.Bool
	simulate(t, routes{"*": func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}}, func(r *rig) {
		r.polite()
		r.visit("/")
		down.Store(true)
		r.visit("/a")
		before := len(r.pages())
		for _, page := range testsite.Numbered(site+"/", 200) {
			start := time.Now()
			equal(r.T, "gave up", errors.Is(r.c.Visit(page), limits.ErrGaveUp), true)
			equal(r.T, "time to fail", time.Since(start), 0)
			time.Sleep(time.Second)
		}
		equal(r.T, "requests", r.pages()[before:].Paths(), []string{"/", "/", "/"})
		down.Store(false)
		time.Sleep(time.Minute)
		must(r.T, r.c.Visit(site+"/b"))
	})
}

func TestEnhanceYourCalmIsAPassingFailure(t *testing.T) {
	must(t, visitOverHTTP2(t, func(conn net.Conn) { refuseStreams(conn, 2, http2.ErrCodeEnhanceYourCalm) }))
}

func TestAnHTTP2ConnectionThatHasGoneSilentIsReplaced(t *testing.T) {
	var connections atomic.Int64
	must(t, visitOverHTTP2(t, func(conn net.Conn) {
		if connections.Add(1) > 1 {
			refuseStreams(conn, 0, 0)
			return
		}
		_ = http2.NewFramer(conn, conn).WriteSettings()
		_, _ = io.Copy(io.Discard, conn)
	}, extensions.WithTransientRetries(1)))
}
