package crawler_test

import (
	"testing"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAThrottledTDMRepFileIsAskedForAgainBeforeAnyPage(t *testing.T) {
	const path = "/.well-known/tdmrep.json"
	reserved := testsite.Text(`[{"location":"/","tdm-reservation":1}]`)
	for want, file := range map[string]testsite.Routes{
		"tdm-reservation": {path: testsite.InTurn(testsite.Throttle("1"), reserved)},
		"read":            {path: testsite.Throttle("1")},
	} {
		onSite(t, file, func(_ *testing.T, r *rig) {
			r.OptOut.Purposes = []optout.Purpose{optout.AITrain}
			r.crawl(home).want(ends{"/": want})
		})
	}
}

func TestASitemapThatIsDownIsTriedTwiceAndLetsPagesGoFirst(t *testing.T) {
	onSite(t, testsite.Routes{"/sitemap.xml": testsite.Reply(503, "")}, func(t *testing.T, r *rig) {
		r.crawl(home).want(ends{"/": "read"})
		wantPaths(t, r.net.Arrivals(), "/robots.txt", "/sitemap.xml", "/", "/sitemap.xml")
	})
}
