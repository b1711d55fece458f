package frontier_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func (r *storeRig) wantFailed(p program, want string) {
	r.Helper()
	var got []string
	for failure, err := range p.Failed() {
		noError(r.T, err)
		got = append(got, strings.TrimPrefix(failure.URL, "http://a.test")+" "+failure.Reason+" "+failure.Error)
	}
	if slices.Sort(got); strings.Join(got, ", ") != want {
		r.Errorf("failed: %q, want %q", got, want)
	}
}

func failingOnce() testsite.Routes {
	return testsite.Routes{
		"/gone": testsite.InTurn(http.NotFound, testsite.Page()), "/down": testsite.InTurn(testsite.Reply(502, ""), testsite.Page()),
	}
}

func TestFailuresAreListedAndCanBeQueuedAgain(t *testing.T) {
	onEveryStore(t, false, failingOnce, func(r *storeRig) {
		r.process(func(p program) {
			r.crawlFrom(p, "http://a.test/", "http://a.test/gone", "http://a.test/down")
			r.wantFailed(p, "/down http-status Bad Gateway, /gone http-status Not Found")
			noError(r.T, p.RetryFailed())
			r.wantFailed(p, "")
			r.crawlFrom(p)
			stats := p.crawl.Stats()
			r.wantCount("read", stats.Read, 3)
			r.wantCount("failed or queued", stats.Failed+stats.Queued, 0)
		}, extensions.WithQueueMaxPages(3))
		r.process(func(p program) {
			r.crawlFrom(p)
			r.wantFailed(p, "")
		})
		r.wantRequested("/ /down /down /gone /gone")
	})
}

func TestFailuresAndTheirRetryOutliveARestart(t *testing.T) {
	onEveryStore(t, true, failingOnce, func(r *storeRig) {
		r.process(func(p program) { r.crawlFrom(p, "http://a.test/gone", "http://a.test/down") })
		r.process(func(p program) {
			r.wantFailed(p, "/gone http-status Not Found") // the other is queued again already
			noError(r.T, p.RetryFailed())
		})
		r.process(func(p program) {
			r.wantFailed(p, "")
			r.crawlFrom(p)
			r.wantCount("read", p.crawl.Stats().Read, 2)
			r.wantCount("failed", p.crawl.Stats().Failed, 0)
		})
		r.wantRequested("/down /down /gone /gone")
	})
}

func TestAWorkerWithADeadProxyFailsAndLeavesItsURLsToTheOthers(t *testing.T) {
	for _, scheme := range []string{"http", "socks5"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			r := &storeRig{T: t, open: stores["redis"](t)}
			server := httptest.NewServer(r.Record(testsite.Routes{}))
			defer server.Close()
			r.address = server.Listener.Addr().String()
			nobody, err := testsite.FreeAddress()
			noError(t, err)
			r.process(func(p program) {
				p.c.WithTransport(&http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: nobody})})
				for _, address := range testsite.Numbered("http://a.test/", 5) {
					noError(t, p.AddURL(address))
				}
				if err := p.Run(p.c); err == nil || !strings.Contains(err.Error(), "cannot reach its proxy") {
					t.Errorf("Run gave %v", err)
				}
				r.wantFailed(p, "")
			})
			r.process(func(p program) { r.crawlFrom(p) })
			r.wantRequested("/0 /1 /2 /3 /4")
		})
	}
}

func TestARedisUserWithTheDocumentedACLCanCrawlAndOneWithoutINFOIsToldSo(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/shared-crawl.md")
	noError(t, err)
	rules := strings.Fields(regexp.MustCompile(`ACL SETUSER crawler (.*)`).FindStringSubmatch(string(manual))[1])
	server := testsite.StartRedis(t, slices.Concat([]string{"--user", "crawler"}, rules, []string{"--user", "blind"}, rules, []string{"-info"})...)
	if _, err := redisstore.Open(t.Context(), "redis://blind:PASSWORD@"+server.Addr, "test"); err == nil || !strings.Contains(err.Error(), "+info") {
		t.Errorf("without INFO: %v", err)
	}
	r := &storeRig{T: t, open: func() (frontier.Store, func() error) {
		store, err := redisstore.Open(t.Context(), "redis://crawler:PASSWORD@"+server.Addr, "test")
		noError(t, err)
		return store, store.Close
	}}
	site := httptest.NewServer(r.Record(testsite.Routes{"/": testsite.Page("/a", "/gone"), "/gone": http.NotFound}))
	defer site.Close()
	r.address = site.Listener.Addr().String()
	r.process(func(p program) {
		r.crawlFrom(p, "http://a.test/")
		r.wantFailed(p, "/gone http-status Not Found")
	})
	r.wantRequested("/ /a /gone")
	noError(t, redisstore.Delete(t.Context(), "redis://crawler:PASSWORD@"+server.Addr, "test"))
	if denied, err := server.Do("ACL LOG"); err != nil || strings.Contains(denied, "crawler") {
		t.Errorf("denied: %s, %v", denied, err)
	}
}
