package frontier_test

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// opener opens the same crawl on each call, and returns what closes it.
type opener func() (frontier.Store, func() error)

var stores = map[string]func(*testing.T) opener{
	"memory": func(*testing.T) opener {
		store := &scheduler.MemoryStore{}
		return func() (frontier.Store, func() error) { return store, func() error { return nil } }
	},
	"bbolt": func(t *testing.T) opener {
		dir := t.TempDir()
		return func() (frontier.Store, func() error) {
			store, err := boltstore.Open(dir)
			noError(t, err)
			return store, store.Close
		}
	},
	"redis": func(t *testing.T) opener {
		server := testsite.StartRedis(t)
		return func() (frontier.Store, func() error) {
			store, err := redisstore.Open(t.Context(), server.URL(), "test")
			noError(t, err)
			return store, store.Close
		}
	},
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storeRig is a store, and one loopback server that every host name leads to.
type storeRig struct {
	*testing.T
	testsite.Log
	open    opener
	address string
}

// program is one process on the rig's store. It follows every link.
type program struct {
	*extensions.Queue
	c      *colly.Collector
	crawl  *extensions.Crawl
	cancel func()
}

// onEveryStore runs the test on each store, or on each that keeps results if durable is set.
func onEveryStore(t *testing.T, durable bool, site func() testsite.Routes, test func(*storeRig)) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		if durable && name == "memory" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &storeRig{T: t, open: stores[name](t)}
			server := httptest.NewServer(r.Record(site()))
			defer server.Close()
			r.address = server.Listener.Addr().String()
			test(r)
		})
	}
}

func (r *storeRig) process(use func(program), opts ...extensions.QueueOption) {
	store, closeStore := r.open()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	c := colly.NewCollector(colly.StdlibContext(ctx))
	c.WithTransport(&http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, r.address)
	}})
	crawl, err := extensions.Polite(c, extensions.WithRate(50), extensions.WithTransientRetries(0))
	noError(r.T, err)
	defer crawl.Close()
	q, err := crawl.Queue(append(opts, extensions.WithQueueStore(store))...)
	noError(r.T, err)
	c.OnHTML("a[href]", func(e *colly.HTMLElement) {
		if err := q.Follow(e.Request, e.Attr("href")); err != nil {
			r.Error(err)
		}
	})
	use(program{q, c, crawl, cancel})
	noError(r.T, closeStore())
}

func (r *storeRig) crawlFrom(p program, addresses ...string) {
	r.Helper()
	for _, address := range addresses {
		noError(r.T, p.AddURL(address))
	}
	noError(r.T, p.Run(p.c))
}

func (r *storeRig) wantRequested(paths string) {
	r.Helper()
	if got := strings.Join(slices.Sorted(slices.Values(r.Arrivals().Pages().Paths())), " "); got != paths {
		r.Errorf("requested %s, want %s", got, paths)
	}
}

func (r *storeRig) wantCount(what string, got, want int) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func threeLinks() testsite.Routes {
	return testsite.Routes{"/": testsite.Page("/a", "/b", "/c"), "*": testsite.Page("/", "/a#top")}
}

func TestEveryStoreHasEachPageReadOnce(t *testing.T) {
	onEveryStore(t, false, threeLinks, func(r *storeRig) {
		r.process(func(p program) {
			for range 2 {
				noError(r.T, p.AddURL("http://a.test/"))
			}
			size, _ := p.Size()
			r.wantCount("size", size, 1)
			r.crawlFrom(p, "http://b.test/")
			stats := p.crawl.Stats()
			r.wantCount("read", stats.Read, 8)
			r.wantCount("queued", stats.Queued, 0)
		})
		r.wantRequested("/ / /a /a /b /b /c /c")
	})
}

func TestEveryStoreKeepsTheCapAndGivesARefusedPagesShareBack(t *testing.T) {
	site := func() testsite.Routes {
		return testsite.Routes{"/robots.txt": testsite.Text("User-agent: *\nDisallow: /a"), "/": testsite.Page("/a", "/b", "/c", "/d")}
	}
	onEveryStore(t, false, site, func(r *storeRig) {
		r.process(func(p program) {
			r.crawlFrom(p, "http://a.test/")
			r.wantCount("dropped", p.crawl.Stats().Dropped["max-pages"], 1)
		}, extensions.WithQueueMaxPages(3))
		r.wantRequested("/ /b /c")
	})
}

func TestEveryStoreReadsSitemapsAndARedirectsTargetOnce(t *testing.T) {
	site := func() testsite.Routes {
		return testsite.Routes{"/sitemap.xml": testsite.Sitemap("/x", "/y"), "/x": testsite.Redirect("/z"), "/y": testsite.Redirect("/z"), "/z": testsite.Page("/z")}
	}
	onEveryStore(t, false, site, func(r *storeRig) {
		r.process(func(p program) { r.crawlFrom(p, "http://a.test/") }, extensions.WithQueueSitemaps(), extensions.WithQueueWorkers(1))
		r.wantRequested("/ /x /y /z")
		r.wantCount("sitemap requests", len(r.Arrivals().Path("/sitemap.xml")), 1)
	})
}

func TestEveryStoreLetsOneWorkerPassASlowHost(t *testing.T) {
	site := func() testsite.Routes {
		routes := threeLinks()
		routes["slow.test/robots.txt"] = testsite.Text("User-agent: *\nCrawl-delay: 3600")
		return routes
	}
	onEveryStore(t, false, site, func(r *storeRig) {
		r.process(func(p program) {
			read := 0
			p.c.OnScraped(func(*colly.Response) {
				if read++; read == 4 {
					p.Stop()
				}
			})
			r.crawlFrom(p, "http://slow.test/", "http://slow.test/a", "http://fast.test/")
		}, extensions.WithQueueWorkers(1))
		r.wantCount("pages of the fast host", len(r.Arrivals().Host("fast.test").Pages()), 4)
	})
}

func TestEveryStoreGoesOnAfterAStopWithEachRequestsCtx(t *testing.T) {
	onEveryStore(t, false, threeLinks, func(r *storeRig) {
		r.process(func(p program) {
			p.c.OnResponse(func(resp *colly.Response) { resp.Ctx.Put("rank", 7) })
			p.c.OnScraped(func(*colly.Response) { p.Stop() })
			r.crawlFrom(p, "http://a.test/")
			var ranked sync.Map
			p.c.OnRequest(func(req *colly.Request) { ranked.Store(req.Ctx.GetAny("rank"), true) })
			for !p.IsEmpty() {
				r.crawlFrom(p)
			}
			if _, found := ranked.Load(7); !found {
				r.Error("no link had its page's Ctx")
			}
		})
		r.wantRequested("/ /a /b /c")
	})
}

func TestEveryDurableStoreResumesWithWhatFailedOrWasOverTheCap(t *testing.T) {
	site := func() testsite.Routes {
		routes := threeLinks()
		routes["/a"] = testsite.InTurn(testsite.Reply(http.StatusInternalServerError, ""), testsite.Page())
		return routes
	}
	onEveryStore(t, true, site, func(r *storeRig) {
		r.process(func(p program) { r.crawlFrom(p, "http://a.test/") }, extensions.WithQueueMaxPages(3))
		r.wantRequested("/ /a /b")
		for range 2 {
			r.process(func(p program) {
				r.crawlFrom(p, "http://a.test/")
				r.wantCount("read", p.crawl.Stats().Read, 4)
				r.wantCount("failed", p.crawl.Stats().Failed, 0)
			}, extensions.WithQueueMaxPages(4))
		}
		r.wantRequested("/ /a /a /b /c")
	})
}

func TestEveryDurableStoreNeverRepeatsAPostThatWasInFlight(t *testing.T) {
	site := func() testsite.Routes { return testsite.Routes{"/form": testsite.Slow(time.Minute, testsite.Page())} }
	onEveryStore(t, true, site, func(r *storeRig) {
		r.process(func(p program) {
			form, err := http.NewRequest(http.MethodPost, "http://a.test/form", nil)
			noError(r.T, err)
			noError(r.T, p.AddRequest(&colly.Request{URL: form.URL, Method: form.Method}))
			go func() {
				for len(r.Arrivals().Pages()) == 0 && r.Context().Err() == nil {
					time.Sleep(time.Millisecond)
				}
				p.cancel()
			}()
			if err := p.Run(p.c); !errors.Is(err, context.Canceled) {
				r.Errorf("Run returned %v", err)
			}
		})
		var failure error
		r.process(func(p program) {
			p.c.OnError(func(_ *colly.Response, err error) { failure = err })
			r.crawlFrom(p)
		})
		if !errors.Is(failure, extensions.ErrInterrupted) {
			r.Errorf("OnError got %v", failure)
		}
		r.wantRequested("/form")
	})
}
