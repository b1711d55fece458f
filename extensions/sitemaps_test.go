package extensions_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

const urlset = "<urlset><url><loc>" + site + "/a</loc></url><url><loc>" + site + "/b</loc></url></urlset>"

func (r *rig) politeWithSitemaps(opts ...extensions.Option) {
	r.Helper()
	r.polite(opts...)
	r.use(extensions.Sitemaps)
}

func TestSitemapsAreReadByContentWhateverTheirNameOrType(t *testing.T) {
	for address, file := range map[string]http.HandlerFunc{
		"/sitemap.php?page=1": testsite.HTML("\n<?xml version=\"1.0\"?>" + urlset),
		"/sitemap.xml.gz":     testsite.Text(urlset),
		"/sitemap.xml":        testsite.Text(gzipped(urlset)),
		"/sitemap-untidy.xml": testsite.Sitemap("<![CDATA["+site+"/a]]>", "\n\t  "+site+"/b\n  "),
		"/sitemap-index.xml":  testsite.Text("<sitemapindex><sitemap><loc>/sitemap-inner.xml</loc></sitemap></sitemapindex>"),
	} {
		path, _, _ := strings.Cut(address, "?")
		pages := routes{"/robots.txt": robotsTxt("Sitemap: " + site + address), path: file, "/sitemap-inner.xml": testsite.Text(urlset)}
		simulateAs(t, address, pages, func(r *rig) {
			r.politeWithSitemaps()
			r.visit("/")
			r.wantRead("/", "/a", "/b")
			wantPace(r.T, r.Arrivals(), len(r.Arrivals()), interval)
		})
	}
}

func TestAMissingSitemapIsNoErrorAndGivesNoTotal(t *testing.T) {
	simulate(t, routes{
		"/robots.txt":     robotsTxt("Sitemap: " + site + "/sitemap.xml.gz"),
		"/sitemap.xml.gz": testsite.Reply(404, "<html>Not found", "Content-Type", "text/html"),
	}, func(r *rig) {
		r.politeWithSitemaps()
		listed, err := r.crawl.ReadSitemaps(r.c, site)
		must(r.T, err)
		equal(r.T, "listed", len(listed), 0)
		r.visit("/")
		r.wantRead("/")
		equal(r.T, "total known", r.crawl.Stats().TotalKnown, false)
	})
}

func TestABrokenSitemapKeepsItsEntriesAndWarns(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": testsite.Text(urlset[:len(urlset)-30])}, func(r *rig) {
		r.politeWithSitemaps()
		r.visit("/")
		r.wantRead("/", "/a")
		equal(r.T, "warnings", r.warnings("sitemap"), []string{"site.test"})
	})
}

func TestSitemapsObeyRobotsTxt(t *testing.T) {
	simulate(t, routes{"/robots.txt": robotsTxt("Disallow: /sitemap")}, func(r *rig) {
		r.politeWithSitemaps()
		r.visit("/")
		equal(r.T, "requested", r.Arrivals().Paths(), []string{"/robots.txt", "/"})
	})
}

func TestSitemapsAreReadOnlyWhenAskedForAndOnlyOnce(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": testsite.Text(urlset)}, func(r *rig) {
		r.c.Async = true
		r.polite()
		r.visit("/before")
		equal(r.T, "fetches before", len(r.Arrivals().Path("/sitemap.xml")), 0)
		var taken list[string]
		r.use(extensions.Sitemaps, extensions.OnSitemapURL(taken.add))
		r.use(extensions.Sitemaps)
		r.visit("/x", "/y")
		equal(r.T, "taken", taken.all(), []string{site + "/a", site + "/b"})
		r.wantRequested("/before", "/x", "/y")
	})
}

func TestSitemapRequestsCarryOnlyTheHeadersThatFitThem(t *testing.T) {
	negotiated := func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Accept-Encoding") == "br" {
			testsite.Reply(200, inBrotli(urlset), "Content-Encoding", "br")(w, req)
		} else {
			testsite.Text(urlset)(w, req)
		}
	}
	simulate(t, routes{"/robots.txt": robotsTxt("Sitemap: /sitemap.xml", "Sitemap: "+other+"/sitemap.xml"), "site.test/sitemap.xml": negotiated}, func(r *rig) {
		r.c.Headers = &http.Header{"X-Key": {"1"}, "Accept-Encoding": {"br"}}
		r.polite()
		listed, err := r.crawl.ReadSitemaps(r.c, "http://user:hunter2@site.test")
		must(r.T, err)
		equal(r.T, "listed", listed, []string{site + "/a", site + "/b"})
		for host, own := range map[string]bool{"site.test": true, "other.test": false} {
			header := r.Arrivals().Host(host).Path("/sitemap.xml")[0].Header
			equal(r.T, "agent at "+host, header.Get("User-Agent"), "MyBot/1.0")
			equal(r.T, "key at "+host, header.Get("X-Key") != "", own)
			equal(r.T, "password at "+host, header.Get("Authorization") != "", own)
		}
	})
}

func TestTheTotalIsTheStartPageAndTheListedPagesLessThoseSkipped(t *testing.T) {
	pages := guarded()
	pages["/gone"] = status(404)
	pages["/sitemap.xml"] = testsite.Sitemap(site+"/", site+"/a", site+"/a", site+"/gone", site+"/private", site+"/meta",
		"http://banned.site.test/1", "http://banned.site.test/2", other+"/1", other+"/2")
	for _, async := range []bool{false, true} {
		simulate(t, pages, func(r *rig) {
			var out lines
			r.c.Async, r.c.AllowedDomains = async, []string{"site.test"}
			r.politeWithSitemaps(extensions.WithProgress(&out))
			r.visit("/")
			must(r.T, r.crawl.Close())

			r.wantCounts(counts{read: 2, failed: 1, skipped: 2})
			equal(r.T, "total", r.crawl.Stats().Total, 3)
			equal(r.T, "dropped", r.crawl.Stats().Dropped, map[string]int{progress.OutOfScope: 4})
			sameSet(r.T, "warnings", r.warnings("drop"), []string{"banned.site.test out-of-scope", "other.test out-of-scope"})
			var phases []progress.Phase
			for _, line := range out.progress(r.T) {
				phases = append(phases, line.Phase)
				if line.Total != nil && *line.Total < line.Read+line.Failed+line.Queued {
					r.Errorf("the total is too low in %+v", line)
				}
			}
			equal(r.T, "phases", slices.Compact(phases), []progress.Phase{"listings", "pages", "done"})
		})
	}
}

func TestListedPagesThatAreNeverVisitedLeaveNothingRunning(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": testsite.Text(urlset)}, func(r *rig) {
		var out lines
		r.polite(extensions.WithProgress(&out))
		_, err := r.crawl.ReadSitemaps(r.c, site)
		must(r.T, err)
		equal(r.T, "total", r.crawl.Stats().Total, 3)
		time.Sleep(time.Minute)
		written := len(out.all())
		time.Sleep(time.Minute)
		equal(r.T, "lines", len(out.all()), written)
	})
}

func TestSitemapsAloneStillReadsThemPolitely(t *testing.T) {
	site := routes{"/robots.txt": robotsTxt("Crawl-delay: 3", "Disallow: /sitemap-2", "Sitemap: /sitemap-1", "Sitemap: /sitemap-2")}
	simulate(t, site, func(r *rig) {
		r.use(extensions.Sitemaps)
		r.visit("/")
		equal(r.T, "requests", r.Arrivals().Paths(), []string{"/robots.txt", "/sitemap-1", "/"})
		wantPace(r.T, r.Arrivals()[:2], 2, 3*time.Second)
	})
}

func TestEveryCollectorOfASharedHandleGetsTheSitemapsPages(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": testsite.Sitemap(site + "/listed")}, func(r *rig) {
		crawl, err := extensions.New()
		must(r.T, err)
		for range 2 {
			r.c = r.collector()
			must(r.T, crawl.Attach(r.c))
			_, err := extensions.Sitemaps(r.c)
			must(r.T, err)
			r.visit("/")
		}
		r.wantRequested("/listed", "/", "/listed", "/")
	})
}
