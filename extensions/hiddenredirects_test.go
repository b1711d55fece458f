package extensions_test

import (
	"net/http"
	"testing"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// redirectingClient is built like go-retryablehttp's StandardClient: its transport calls a second client.
func (r *rig) redirectingClient() *http.Client {
	inner := &http.Client{Transport: r.Transport()}
	return &http.Client{Transport: roundTripper(inner.Do)}
}

func TestRedirectsThatAClientFollowsItselfAreJudgedWhereTheyEnd(t *testing.T) {
	pages := routes{
		"/robots.txt": refusesPrivate, "other.test/robots.txt": robotsTxt("Content-Signal: ai-train=no"),
		"/moved": testsite.Redirect("/new/page"), "/hidden": testsite.Redirect("/private"), "/away": testsite.Redirect(other + "/a"),
		"/port":    testsite.Redirect(site + ":81/private"), // its robots.txt needs the turn that the page holds
		"/private": testsite.Text("not HTML, so that its body is still open"),
	}
	targets := []string{"/moved", "/hidden", "/away", "/port"}
	check := func(r *rig) {
		r.wantRead("/new/page")
		r.wantReasons("robots", "robots", "content-signal")
		r.wantCounts(counts{read: 1, skipped: 3})
		equal(r.T, "warnings", len(r.warnings("hidden-redirect")), 1)
	}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.polite(extensions.WithPurpose(optout.AITrain))
		c := pick()
		c.SetClient(r.redirectingClient())
		visit(c, targets...)
		check(r)
	})
	simulateAs(t, "queue", pages, func(r *rig) {
		r.c.SetClient(r.redirectingClient())
		r.polite(extensions.WithPurpose(optout.AITrain))
		r.crawlWith(r.queue(), targets...)
		check(r)
	})
}

func TestARedirectThatTheClientReturnsIsNotTakenForAHiddenOne(t *testing.T) {
	simulate(t, routes{"/moved": testsite.Redirect("/a")}, func(r *rig) {
		base := r.Transport()
		r.c.WithTransport(roundTripper(func(req *http.Request) (*http.Response, error) { return base.RoundTrip(req.Clone(req.Context())) }))
		r.polite()
		r.visit("/moved")
		r.wantRead("/a")
		equal(r.T, "warnings", len(r.warnings("hidden-redirect")), 0)
	})
}
