package extensions_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// Plain clones keep the rules only because of this. If a new Colly gives each clone a
// client or rules of its own, internal/collyhook/family.go needs another way to reach them.
func TestCollyStillSharesTheClientAndLimitRulesWithAClone(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		var carried list[string]
		base, clone := r.Transport(), r.c.Clone()
		by := func(name string) roundTripper {
			return func(req *http.Request) (*http.Response, error) {
				carried.add(name + req.URL.Path)
				return base.RoundTrip(req)
			}
		}
		clone.WithTransport(by("transport"))
		r.visit("/a")
		clone.SetClient(&http.Client{Transport: by("client")})
		must(r.T, r.c.Limit(&colly.LimitRule{DomainGlob: "*", Delay: time.Second}))
		visit(clone, "/b")
		r.visit("/c")
		equal(r.T, "carried", carried.all(), []string{"transport/a", "client/b", "client/c"})
		equal(r.T, "gaps", r.pages().Gaps(), []time.Duration{0, time.Second})
	})
}

func TestAPlainCloneThatChangesTheClientKeepsEveryRule(t *testing.T) {
	for name, change := range map[string]func(*rig, *colly.Collector, *testsite.Net){
		"WithTransport": func(_ *rig, c *colly.Collector, to *testsite.Net) { c.WithTransport(to.Transport()) },
		"SetClient": func(_ *rig, c *colly.Collector, to *testsite.Net) {
			c.SetClient(&http.Client{Transport: to.Transport()})
		},
		"SetProxy": func(r *rig, c *colly.Collector, to *testsite.Net) {
			c.WithTransport(to.Transport())
			must(r.T, c.SetProxy("http://proxy.test"))
		},
		"in OnRequest, with a LimitRule and a context": func(r *rig, c *colly.Collector, to *testsite.Net) {
			c.Async, c.Context = false, r.Context()
			must(r.T, c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: 4}))
			c.OnRequest(func(*colly.Request) { c.WithTransport(to.Transport()) })
		},
	} {
		for _, early := range []bool{false, true} {
			simulateAs(t, fmt.Sprint(name, "/cloned early=", early), routes{}, func(r *rig) {
				second := testsite.Start(r.T, guarded())
				r.c.Async = true
				clone := r.c.Clone()
				if r.polite(); !early {
					clone = r.c.Clone()
				}
				change(r, r.watch(clone), second)
				visit(clone, "/a", "/private", "/header", "/meta", "/b")
				r.wantRead("/a", "/b")
				r.wantReasons("robots", "noai", "noai")
				wantPace(r.T, second.Arrivals(), 5, interval)
				equal(r.T, "requests over the old transport", len(r.Arrivals()), 0)
			})
		}
	}
}

func TestATransportThatIsSetInOnRequestHeadersKeepsEveryRule(t *testing.T) {
	onEveryCollector(t, always(guarded()), func(r *rig, pick func() *colly.Collector) {
		r.polite()
		c := pick()
		c.OnRequestHeaders(func(*colly.Request) { c.WithTransport(r.Transport()) })
		visit(c, "/a", "/private", "/meta", "/b")
		r.wantRead("/a", "/b")
		wantPace(r.T, r.Arrivals(), 4, interval)
	})
}

func TestALateTimeoutDoesNotRunWhileAPlainCloneWaits(t *testing.T) {
	simulate(t, routes{"/slow": testsite.Slow(3*time.Second, testsite.Page())}, func(r *rig) {
		r.c.Async = true
		r.polite(extensions.WithRate(5), extensions.WithTransientRetries(0))
		r.c.SetRequestTimeout(2 * time.Second)
		clone := r.watch(r.c.Clone())
		visit(clone, testsite.Numbered("/", 30)...)
		wantPace(r.T, r.pages(), 30, 200*time.Millisecond)
		visit(clone, "/slow")
		r.wantReasons("timeout")
		r.wantCounts(counts{read: 30, failed: 1})
	})
}
