package extensions_test

import (
	"net/http"
	"testing"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestFollowLeavesLinksThatActIfThePageWasReadWithCredentials(t *testing.T) {
	header := func(name, value string) func(*rig) {
		return func(r *rig) { r.c.OnRequest(func(req *colly.Request) { req.Headers.Set(name, value) }) }
	}
	pages := routes{
		"/login": testsite.HTML("", "Set-Cookie", "session=1"),
		"/":      testsite.HTML(`<a href="/next">next</a>`, "Set-Cookie", "visitor=1"),
		"/next":  testsite.Page("/logout", "/item/1/delete", "/docs/deleting-files"),
	}
	for name, c := range map[string]struct {
		prepare func(*rig)
		options []extensions.QueueOption
		dropped int
	}{
		"the site's own cookies": {prepare: header("Accept-Language", "de")},
		"a token":                {prepare: header("Authorization", "Bearer x"), dropped: 2},
		"a Cookie header":        {prepare: header("Cookie", "session=1"), dropped: 2},
		"a login":                {prepare: func(r *rig) { r.visit("/login") }, dropped: 2},
		"SetCookies":             {prepare: func(r *rig) { _ = r.c.SetCookies(site, []*http.Cookie{{Name: "session", Value: "1"}}) }, dropped: 2},
		"the option":             {prepare: header("X-Api-Key", "x"), options: []extensions.QueueOption{extensions.WithQueueFollowActions()}},
	} {
		simulateAs(t, name, pages, func(r *rig) {
			r.polite()
			c.prepare(r)
			before := len(r.pages())
			r.crawlWith(r.queue(c.options...), "/")
			if dropped := r.crawl.Stats().Dropped[extensions.ReasonAction]; dropped != c.dropped || len(r.pages())-before != 5-c.dropped {
				r.Errorf("%d dropped, want %d; the site saw %v", dropped, c.dropped, r.pages().Paths())
			}
		})
	}
}
