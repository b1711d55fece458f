package main

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestTheFirstStatusThatAppliesWins(t *testing.T) {
	shutOut := func(reason string, n int) crawler.Summary {
		return crawler.Summary{Read: 101 - n, Failed: n, FailedBy: map[string]int{reason: n}}
	}
	for name, c := range map[string]struct {
		summary       crawler.Summary
		plain, strict int
	}{
		"whole":           {crawler.Summary{Read: 1}, 0, 0},
		"the default cap": {crawler.Summary{Read: 1, Incomplete: []crawler.Gap{{Reason: "max-pages"}}}, 0, 3},
		"a chosen cap":    {crawler.Summary{Read: 1, Incomplete: []crawler.Gap{{Reason: "max-pages", Asked: true}}}, 0, 0},
		"most blocked":    {shutOut("blocked", 86), 1, 3},
		"most given up":   {shutOut("gave-up", 51), 1, 3},
		"most challenged": {shutOut("challenge", 51), 1, 3},
		"most logged out": {shutOut("logged-out", 51), 1, 3},
		"held":            {crawler.Summary{Failed: 1, RefreshSummary: crawler.RefreshSummary{Held: []crawler.BadNight{{}}}}, 4, 4},
		"a budget":        {crawler.Summary{Failed: 1, Budget: "spent", RefreshSummary: crawler.RefreshSummary{Held: []crawler.BadNight{{}}}}, 5, 5},
		"some blocked":    {shutOut("blocked", 50), 0, 3},
		"most missing":    {shutOut("http-status", 86), 0, 3},
	} {
		for strict, want := range map[bool]int{false: c.plain, true: c.strict} {
			end, _ := errors.AsType[ending]((&flags{failOnErrors: strict}).verdict(c.summary))
			equal(t, name, end.status, want)
		}
	}
}

func TestAnIncompleteCrawlSaysSo(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page("/a")})
	run(t, "--fail-on-errors", "--max-pages", "1", s.URL).exits(0, "The crawl is incomplete", "--max-pages 1: 1")
	list := s.URL + "/a\nnot a URL\n"
	runWithInput(t, list, "--urls", "-").exits(0, "The crawl is incomplete", "line 2")
	runWithInput(t, list, "--urls", "-", "--fail-on-errors", "-q").exits(3, "incomplete (bad-line 1)")
	broken := serve(t, testsite.Routes{"/robots.txt": robotsTxt("Sitemap: /sitemap.xml")})
	run(t, "--fail-on-errors", broken.URL).exits(3, "Sitemaps that could not be read in full: 1", "/sitemap.xml")
}

func TestACredentialGoesToSeveralDomainsOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	a, b := serveAsHost(t, 1, testsite.Routes{}), serveAsHost(t, 2, testsite.Routes{})
	for _, o := range []*outcome{
		run(t, "-H", "Authorization: s3cr3t", a.URL, b.URL),
		run(t, "check", "-H", "Cookie: s3cr3t", a.URL, b.URL),
		runWithInput(t, b.URL, "-H", "X-Api-Key: s3cr3t", "--urls", "-", a.URL),
	} {
		equal(t, "it is quoted", strings.Contains(o.exits(2, "-H '127.0.0.1=", "-H '*=").stderr.String(), "s3cr3t"), false)
	}
	run(t, "-H", "127.0.0.3=Authorization: one", a.URL).exits(2, "none of the URLs")
	equal(t, "requests", len(a.Arrivals())+len(b.Arrivals()), 0)

	run(t, "--no-sitemaps", "-H", "127.0.0.1=Authorization: one", "-H", "*=X-Api-Key: all", "-H", "Accept-Language: de", a.URL, b.URL).exits(0)
	for s, want := range map[*site]string{a: "one all de", b: " all de"} {
		h := s.Arrivals().Pages()[0].Header
		equal(t, "headers", h.Get("Authorization")+" "+h.Get("X-Api-Key")+" "+h.Get("Accept-Language"), want)
	}
}

func TestIgnoringRobotsTxtIsNeverKeptQuiet(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page("/noai"), "/noai": testsite.HTML("", "X-Robots-Tag", "noai")})
	equal(t, "lines", strings.Count(run(t, "-q", "--ignore-robots", s.URL).exits(0, "robots.txt is being ignored").stderr.String(), "\n"), 1)
}

func TestASharedCrawlSparesNamedURLsTheDefaultCap(t *testing.T) {
	t.Parallel()
	redis, s := testsite.StartRedis(t), serve(t, testsite.Routes{"*": testsite.Page("/found1", "/found2")})
	store, err := redisstore.Open(t.Context(), redis.URL(), "test")
	must(t, err)
	defer store.Close()
	cfg := crawler.DefaultConfig()
	cfg.Shared, cfg.MaxPages, cfg.DefaultCap, cfg.Limits = store, 1, true, []limits.Option{limits.WithRate(50)}
	c, err := crawler.New(cfg)
	must(t, err)
	for _, address := range testsite.Numbered(s.URL+"/", 8) {
		u, err := url.Parse(address)
		must(t, err)
		c.AddSeed(u, false)
	}
	must(t, c.Run(t.Context()))
	equal(t, "read, and dropped", [2]int{c.Stats().Read, c.Stats().Dropped["max-pages"]}, [2]int{8, 2})
	must(t, c.Close())
}

func TestABudgetEndsTheRunWithStatusFiveAndTheNextGoesOn(t *testing.T) {
	t.Parallel()
	for _, budget := range []string{"--max-time=150ms", "--max-bytes=1.5 kB"} {
		s := serve(t, testsite.Routes{"/": testsite.Page(testsite.Numbered("/", 20)...)})
		args := []string{"--rate", "50", "--state", t.TempDir(), s.URL}
		first := run(t, append(args, budget)...).exits(5, "the budget is spent", "Run the same command to go on")
		rest := run(t, append(args, "--max-time=1h", "--max-bytes=1GB")...).exits(0, "21 read")
		equal(t, "records, and requests", [2]int{len(first.records()) + len(rest.records()), len(s.Arrivals().Pages())}, [2]int{21, 21})
	}
	run(t, "--max-time=-1s", "example.test").exits(2, "--max-time")
	run(t, "--max-bytes=lots", "example.test").exits(2, "--max-bytes")
}

func TestAWorkerWhoseBudgetIsSpentLeavesTheRestToOthers(t *testing.T) {
	t.Parallel()
	redis := testsite.StartRedis(t)
	s := serve(t, testsite.Routes{"/": testsite.Page(testsite.Numbered("/", 20)...)})
	first := run(t, inCrawl(redis, "--rate", "50", "--max-bytes=1.5 kB", s.URL)...).exits(5, "the budget is spent")
	rest := run(t, inCrawl(redis, "--rate", "50", s.URL)...).exits(0)
	equal(t, "records, and requests", [2]int{len(first.records()) + len(rest.records()), len(s.Arrivals().Pages())}, [2]int{21, 21})
}
