package crawler_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// rig.crawl checks the rules that hold for every line of every crawl.

func TestTheTotalIsTheStartPageAndTheSitemapLessSkips(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt":  robotsTxt("Disallow: /private"),
		"/sitemap.xml": testsite.Sitemap(home+"a", home+"a#again", home+"private", home+"gone", "http://b.test/"),
		"/gone":        http.NotFound,
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		var got []string
		for _, line := range r.crawl(home).lines {
			total := "none"
			if line.Total != nil {
				total = fmt.Sprint(*line.Total)
			}
			got = append(got, fmt.Sprint(line.Scope, " ", line.Phase, " ", line.Read, line.Failed, line.Queued, " of ", total))
		}
		want := []string{
			"a.test listings 0 0 1 of none", "a.test listings 0 0 4 of 4", "a.test pages 0 0 4 of 4", "a.test pages 1 0 3 of 4",
			"a.test pages 2 0 2 of 4", "a.test pages 2 0 1 of 3", "a.test pages 2 1 0 of 3", "a.test done 2 1 0 of 3",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	})
}

func TestALongWaitHasALineEveryFewSecondsWithATrueTimeLeft(t *testing.T) {
	site := testsite.Routes{"/robots.txt": robotsTxt("Crawl-delay: 10"), "/2": testsite.InTurn(testsite.Throttle("200"), testsite.Page())}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(testsite.Numbered(home, 10)...)
		end := res.lineTimes[len(res.lines)-1]
		for i, line := range res.lines[1:] {
			at := res.lineTimes[i+1]
			if silence := at.Sub(res.lineTimes[i]); silence > 5*time.Second {
				t.Errorf("%v without a line", silence)
			}
			if left := end.Sub(at).Seconds(); line.Throttled > 0 && (line.ETASeconds == nil || math.Abs(*line.ETASeconds-left) > 11) {
				t.Fatalf("with %v s left: %+v, eta_s %v", left, line, *line.ETASeconds)
			}
		}
		equal(t, "throttled", res.lines[len(res.lines)-1].Throttled, 1)
	})
}

func TestEveryURLOfARandomSiteIsCountedOnceAndNoHostIsRushed(t *testing.T) {
	hosts := []string{"a.test", "www.a.test", "b.test"}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func() string { return fmt.Sprintf("http://%s/%d", hosts[random.IntN(len(hosts))], random.IntN(20)) }
		site := testsite.Routes{"/robots.txt": robotsTxt("Disallow: /7"), "/sitemap.xml": testsite.Sitemap(pick(), pick(), pick())}
		for _, host := range hosts {
			for _, route := range testsite.Numbered(host+"/", 20) {
				page := testsite.Page(pick(), pick(), pick(), pick())
				kinds := []http.HandlerFunc{
					page, page, page, testsite.Slow(time.Second, page), testsite.Redirect(pick()), http.NotFound, testsite.Reply(502, ""),
					testsite.InTurn(testsite.Throttle("2"), page), testsite.HTML("", "X-Robots-Tag", "noai"),
				}
				site[route] = kinds[random.IntN(len(kinds))]
			}
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onSite(t, site, func(t *testing.T, r *rig) {
				r.Parallel, r.MaxPages = 1+random.IntN(4), random.IntN(3)*8
				r.crawl(home+"0", "http://b.test/0")
				for _, host := range hosts {
					equal(t, "early on "+host, r.net.Arrivals().Host(host).Early(interval), 0)
				}
				wantPaths(t, r.pages().Path("/7"))
			})
		})
	}
}
