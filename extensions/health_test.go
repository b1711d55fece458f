package extensions_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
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

func TestTheProbeIsTheRootIfThatHasAnsweredWell(t *testing.T) {
	for name, c := range map[string]struct {
		root    http.HandlerFunc
		visited string
		want    []string
	}{
		"it has":         {testsite.Page(), "/", []string{"/broken", "/broken", "/", "/broken"}},
		"never asked":    {testsite.Page(), "/cart/add/7", []string{"/broken", "/broken", "/broken"}},
		"with a query":   {testsite.Page(), "/?add=7", []string{"/broken", "/broken", "/broken"}},
		"from a CDN":     {testsite.HTML("", "Cf-Cache-Status", "HIT"), "/", []string{"/broken", "/broken", "/broken"}},
		"only redirects": {testsite.Redirect("/there"), "/", []string{"/broken", "/broken", "/broken"}},
	} {
		simulateAs(t, name, routes{"/": c.root, "/broken": status(500)}, func(r *rig) {
			r.polite()
			r.visit(c.visited)
			before, read := len(r.pages()), r.read.all()
			r.visit("/broken")
			equal(r.T, "requests", r.pages()[before:].Paths(), c.want)
			equal(r.T, "what the callbacks saw", r.read.all(), read)
		})
	}
}

func TestAProbeRepeatsNoJobsURLAndHasNoJobsCredentials(t *testing.T) {
	simulate(t, routes{"/": testsite.HTML("", "Set-Cookie", "cart=1"), "/broken": status(500)}, func(r *rig) {
		r.polite()
		second := r.crawl.Clone(r.c)
		second.OnRequest(func(req *colly.Request) {
			for _, name := range []string{"Authorization", "X-Api-Key", "Cookie"} {
				req.Headers.Set(name, "secret=1")
			}
		})
		r.visit("/", "/cart/add/7")
		visit(second, "/broken")
		equal(r.T, "requests", r.pages().Paths(), []string{"/", "/cart/add/7", "/broken", "/broken", "/", "/broken"})
		equal(r.T, "the probe's headers", r.pages()[4].Header, http.Header{
			"User-Agent": {"MyBot/1.0"}, "Accept": {"*/*"}, "Accept-Encoding": {"gzip"}, "Cache-Control": {"no-cache"},
		})
	})
}

func TestARootThatNeedsALoginIsNoSignOfABan(t *testing.T) {
	members := func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusForbidden)
		}
	}
	simulate(t, routes{"/": members, "/broken": status(500)}, func(r *rig) {
		r.polite()
		r.c.OnRequest(func(req *colly.Request) { req.Headers.Set("Authorization", "Bearer 1") })
		r.visit("/", "/broken", "/a")
		r.wantRead("/", "/a")
		wantPace(r.T, r.pages(), 6, interval)
	})
}

func TestAnExpiredKeyReachesTheProgramAtOnce(t *testing.T) {
	for _, header := range []string{"X-Api-Key", "Private-Token", "Ocp-Apim-Subscription-Key"} {
		var served atomic.Int64
		simulateAs(t, header, routes{"*": func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get(header) != fmt.Sprint(served.Load()/5) {
				w.WriteHeader(http.StatusForbidden)
			} else {
				served.Add(1)
			}
		}}, func(r *rig) {
			r.polite()
			key := 0
			r.c.OnRequest(func(req *colly.Request) { req.Headers.Set(header, fmt.Sprint(key)) })
			r.c.OnError(func(resp *colly.Response, _ error) {
				if resp.StatusCode == http.StatusForbidden {
					key++
					_ = resp.Request.Retry()
				}
			})
			paths := append([]string{"/"}, testsite.Numbered("/", 14)...)
			r.visit(paths...)
			r.wantRead(paths...)
			wantPace(r.T, r.pages(), 17, interval)
		})
	}
}

// retryThrice is what many programs do in OnError.
func retryThrice(resp *colly.Response, _ error) {
	if tries, _ := resp.Ctx.GetAny("tries").(int); tries < 3 {
		resp.Ctx.Put("tries", tries+1)
		_ = resp.Request.Retry()
	}
}

func TestTheProgramsRetriesAddToOursAndDoNotMultiply(t *testing.T) {
	for code, want := range map[int]int{500: 3 + 3, 429: 4 + 3} {
		for _, clone := range []bool{false, true} {
			simulateAs(t, fmt.Sprint(code, clone), routes{"/broken": status(code)}, func(r *rig) {
				r.polite()
				c := r.c
				if clone {
					c = c.Clone()
				}
				c.OnError(retryThrice)
				visit(c, "/", "/broken")
				equal(r.T, "requests for it", len(r.pages().Path("/broken")), want)
				equal(r.T, "at most two probes", len(r.pages().Path("/")) <= 3, true)
			})
		}
	}
}

func TestAnUnpacedLoopbackMakesWaitsShort(t *testing.T) {
	for name, c := range map[string]struct {
		site  http.Handler
		least time.Duration
	}{
		"500 to everything": {status(500), 600 * time.Millisecond},
		"429":               {routes{"*": status(429)}, 650 * time.Millisecond},
		"down":              {routes{"*": testsite.InTurn(testsite.Page(), status(502))}, 1800 * time.Millisecond},
		"a stated wait":     {routes{"*": testsite.InTurn(testsite.Throttle("7"), testsite.Page())}, 7 * time.Second},
	} {
		simulateAs(t, name, c.site, func(r *rig) {
			r.polite(extensions.WithUnpacedLoopback())
			start := time.Now()
			if r.c.Visit("http://localhost/") == nil {
				r.visit("http://localhost/a")
			}
			equal(r.T, "time", time.Since(start).Round(10*time.Millisecond), c.least)
		})
	}
}

func TestATimeoutThatTheProgramSetsCoversTheWholeBody(t *testing.T) {
	slow := func(w http.ResponseWriter, req *http.Request) {
		for i := 0; i < 14 && req.Context().Err() == nil; i++ {
			_, _ = w.Write(make([]byte, 8<<10))
			testsite.Slow(time.Second, func(http.ResponseWriter, *http.Request) {})(w, req)
		}
	}
	for name, timeouts := range map[string][2]time.Duration{"before": {12 * time.Second, 0}, "after": {0, 10 * time.Second}} {
		simulateAs(t, name, routes{"*": slow}, func(r *rig) {
			if timeouts[0] > 0 {
				r.c.SetRequestTimeout(timeouts[0])
			}
			r.polite()
			if timeouts[1] > 0 {
				r.c.SetRequestTimeout(timeouts[1])
			}
			r.visit("/a")
			r.wantReasons("timeout")
		})
	}
}

func TestASitemapMayTakeLongAsLongAsItKeepsComing(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<urlset>")
		for i := range 14 {
			fmt.Fprintf(w, "<url><loc>%s/%d</loc></url>%8000s", site, i, "")
			time.Sleep(time.Second)
		}
		fmt.Fprint(w, "</urlset>")
	}}, func(r *rig) {
		r.polite()
		r.use(extensions.Sitemaps)
		r.visit("/")
		r.wantRead(append(testsite.Numbered("/", 14), "/")...)
	})
}

func TestAProxysPassingRefusalIsTriedAgain(t *testing.T) {
	target, trust := serveTLS(t)
	working, _ := serveProxy(t, target)
	for code, passes := range map[int]bool{502: true, 503: true, 429: true, 407: false} {
		refusing, _ := serve(t, status(code))
		var tries atomic.Int64
		c := colly.NewCollector()
		c.WithTransport(&http.Transport{TLSClientConfig: trust.Clone(), DisableKeepAlives: true, Proxy: func(*http.Request) (*url.URL, error) {
			if tries.Add(1) == 1 {
				return url.Parse(refusing.URL)
			}
			return url.Parse(working)
		}})
		_, err := extensions.RateLimit(c, extensions.WithUnpacedLoopback())
		must(t, err)
		equal(t, fmt.Sprint("read after ", code), c.Visit(target.URL) == nil, passes)
	}
}

func TestAGoAwayBeforeAnyStreamIsTriedAgain(t *testing.T) {
	var connections atomic.Int64
	must(t, visitOverHTTP2(t, func(conn net.Conn) {
		if connections.Add(1) > 1 {
			refuseStreams(conn, 0, 0)
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		for err := frames.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = frames.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				err = frames.WriteGoAway(0, http2.ErrCodeEnhanceYourCalm, nil)
			}
		}
	}))
}

func TestAPageThatOnlyMentionsAChallengeIsRead(t *testing.T) {
	simulate(t, routes{"*": testsite.HTML(`<meta name="about" content="bm-verify="><a href="/?bm-verify=1">anubis_challenge</a>`, "X-Datadome", "protected")}, func(r *rig) {
		r.polite()
		r.visit("/a")
		r.wantRead("/a")
	})
}

func TestA402ToAnOrderOrAKeyIsTheProgramsToRead(t *testing.T) {
	simulate(t, routes{"*": testsite.Reply(402, "declined")}, func(r *rig) {
		r.polite()
		var bodies []string
		r.c.OnError(func(resp *colly.Response, _ error) { bodies = append(bodies, string(resp.Body)) })
		for _, path := range testsite.Numbered("/", 12) {
			_ = r.c.Post(site+path, nil)
			r.visit(path + "?api_key=1")
		}
		equal(r.T, "bodies", bodies, slices.Repeat([]string{"declined"}, 24))
	})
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
		r.visit("/", "/500", "/guarded")
		r.wantRead("/", "/500")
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
		equal(r.T, "requests", r.pages()[before:].Paths(), []string{"/60", "/", "/"}) // one in five is a waiting request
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
