package main

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

type fakeResolver struct{}

func (fakeResolver) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if strings.HasPrefix(host, "www.") {
		return []netip.Addr{netip.MustParseAddr("10.0.0.5")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
}

// simulate crawls a.test in memory with the settings that the flags give, and
// returns the pages read and the time that it took.
func simulate(t *testing.T, site http.Handler, flags string) (read int, took time.Duration) {
	var a app
	must(t, a.command().ParseFlags(strings.Fields(flags)))
	cfg, err := a.flags.config()
	must(t, err)
	starts, err := a.flags.parseURLs([]string{"http://a.test/"})
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		cfg.Dial, cfg.Records, cfg.Log = testsite.Start(t, site).Dial, &output{}, crawler.DefaultConfig().Log
		cfg.Resolver = fakeResolver{}
		c, err := crawler.New(cfg)
		must(t, err)
		c.AddSeed(starts[0], true)
		began := time.Now()
		must(t, c.Run(t.Context()))
		must(t, c.Close())
		read, took = c.Stats().Read, time.Since(began)
	})
	return read, took
}

func TestEachFlagChangesWhichPagesAreRead(t *testing.T) {
	three, noai := testsite.Page("/a", "/b"), testsite.HTML("", "X-Robots-Tag", "noai")
	for _, c := range []struct {
		flags         string
		site          testsite.Routes
		without, with int
	}{
		{"--max-pages 2", testsite.Routes{"/": three}, 3, 2},
		{"--max-pages 0", testsite.Routes{"/": testsite.Page(testsite.Numbered("/", 2000)...)}, 2000, 2001},
		{"--max-depth 0", testsite.Routes{"/": three}, 3, 1},
		{"--include /a$", testsite.Routes{"/": three}, 3, 2},
		{"--exclude /a$ --exclude /b$", testsite.Routes{"/": three}, 3, 1},
		{"--no-sitemaps", testsite.Routes{"/sitemap.xml": testsite.Sitemap("/a")}, 2, 1},
		{"--subdomains", testsite.Routes{"/": testsite.Page("http://blog.a.test/a")}, 1, 2},
		{"--allow-private", testsite.Routes{"/": testsite.Page("http://www.a.test/a")}, 1, 2},
		{"--accept zip,pdf", testsite.Routes{"/": testsite.Reply(200, "", "Content-Type", "application/pdf")}, 0, 1},
		{"--max-page-mib 1", testsite.Routes{"/": testsite.Text(strings.Repeat("x", 1<<20+1))}, 1, 0},
		{"--timeout 0", testsite.Routes{"/": testsite.Slow(11*time.Second, testsite.Page())}, 0, 1},
		{"--no-respect-ai-optout", testsite.Routes{"/": noai}, 0, 1},
		{"--observe-only", testsite.Routes{"/": noai}, 0, 1},
		{"--respect-noindex", testsite.Routes{"/": testsite.HTML("", "X-Robots-Tag", "noindex")}, 1, 0},
		{"--purpose search,ai-train", testsite.Routes{"/": testsite.HTML("", "Content-Signal", "ai-train=no")}, 1, 0},
		{"--robots-agent one,two", testsite.Routes{"/robots.txt": robotsTxt("User-agent: two", "Disallow: /")}, 1, 0},
		{"--user-agent two/1", testsite.Routes{"/robots.txt": robotsTxt("User-agent: two", "Disallow: /")}, 1, 0},
		{"--robots-fail-open", testsite.Routes{"/robots.txt": testsite.Reply(500, "")}, 0, 1},
	} {
		without, _ := simulate(t, c.site, "")
		with, _ := simulate(t, c.site, c.flags)
		equal(t, c.flags, [2]int{without, with}, [2]int{c.without, c.with})
	}
}

func TestEachFlagChangesThePace(t *testing.T) {
	const second = time.Second
	refusing, slow := testsite.Routes{"/": testsite.Throttle("1000")}, testsite.Slow(5*second, testsite.Page())
	for _, c := range []struct {
		flags string
		site  testsite.Routes
		want  time.Duration
	}{
		{"", nil, 100 * time.Millisecond},
		{"--rate 2.5", nil, 400 * time.Millisecond},
		{"--delay 7s", nil, 7 * second},
		{"", testsite.Routes{"/robots.txt": robotsTxt("User-agent: *", "Crawl-delay: 900")}, 120 * second},
		{"--max-crawl-delay 10m", testsite.Routes{"/robots.txt": robotsTxt("User-agent: *", "Crawl-delay: 900")}, 600 * second},
		{"--rate 1 --parallel 2", testsite.Routes{"/": testsite.Page("/a", "/b"), "*": slow}, 8 * second},
		{"--rate 1", refusing, second},
		{"--rate 1", testsite.Routes{"/": testsite.Throttle("600")}, 601 * second},
		{"--rate 1 --retries 1 --max-retry-after 20s", refusing, 21 * second},
		{"--rate 1 --retries 99 --give-up-after 1h", refusing, 3001 * second},
		{"--rate 1 --retries 2", testsite.Routes{"/": testsite.Throttle("1")}, 3 * second},
		{"--rate 1 --retries 2 --adaptive-rate-limit", testsite.Routes{"/": testsite.Throttle("1")}, 7 * second},
	} {
		_, took := simulate(t, c.site, "--no-sitemaps "+c.flags)
		equal(t, c.flags, took, c.want)
	}
}
