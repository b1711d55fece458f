package crawler

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// page is what the callbacks gather of one URL, for onEnd.
type page struct {
	*extensions.Task
	// first is the job's URL, and at is where its redirects have led. hops counts them, and moved is the status of the last.
	first, at   *url.URL
	hops, moved int
	// leftOut is the reason if a filter has refused the URL or a redirect's target.
	leftOut string

	// The rest is of the last answer, and status is 0 without one.
	status  int
	header  http.Header
	signals optout.Signals
	// media is the media type in contentType.
	contentType, media string
	body               []byte
	pdf                parsedPDF
	// whole is set once the body is read, or is known to be of no use.
	whole bool
	// unwanted is set if it is not of an accepted kind, and lists if it is a sitemap or a feed.
	unwanted, lists bool
	// unchanged is set if the body is the stored one: after a 304 or, if trusted, with no request.
	unchanged, trusted bool
	rendered           bool

	recollection
}

func pageOf(t *extensions.Task) *page {
	p, known := t.Ctx.GetAny("page").(*page)
	if !known {
		u, _ := url.Parse(t.URL) // the queue has parsed it
		p = &page{Task: t, first: u, at: u}
		t.Ctx.Put("page", p)
	}
	return p
}

// ok reports whether the answer holds a whole page.
func (p *page) ok() bool { return p.status/100 == 2 && p.status != http.StatusPartialContent }

func (c *Crawler) onRequest(r *colly.Request) {
	r.Ctx.Put("page", nil) // a page that changed while it was read starts over
	p := pageOf(c.queue.Task(r))
	if p.leftOut = c.scope.filters(p.URL, p.Job); p.leftOut != "" {
		r.Abort()
		return
	}
	c.asked.Store(true)
	maps.Copy(*r.Headers, c.collector.header(r.URL))
	r.Host = cmp.Or(r.Headers.Get("Host"), r.Host)
}

// onRedirect follows a URL that the user named anywhere. One that was found must stay in scope.
func (c *Crawler) onRedirect(req *http.Request, via []*http.Request) error {
	if err := c.collector.prepareHop(req, via); err != nil {
		return err
	}
	p, host := pageOf(extensions.TaskIn(req.Context())), urls.Host(req.URL)
	p.at, p.hops, p.moved = req.URL, p.hops+1, req.Response.StatusCode
	p.leftOut = c.scope.filters(p.at.String(), p.Job)
	switch {
	case c.scope.contains(host):
	case p.Named && progress.Scope(host) == progress.Scope(p.Host):
	case p.Named:
		c.once.Event(&c.cfg.Log, "redirect", p.Host, "").Str("url", safetext.URL(p.at)).
			Msg("redirects to a host outside the crawl; name that host to follow its links")
	default:
		p.leftOut = progress.OutOfScope
	}
	if p.leftOut != "" {
		return errors.New(p.leftOut)
	}
	return nil
}

// onHeaders sees to it that no more of a page is downloaded than is of use.
func (c *Crawler) onHeaders(r *colly.Response) {
	p := pageOf(c.queue.Task(r.Request))
	p.status, p.header, p.signals = r.StatusCode, *r.Headers, c.collector.crawl.Signals(r)
	p.rendered = c.collector.crawl.Rendered(r)
	p.unchanged = c.collector.crawl.Change(r) == extensions.ChangeUnchanged
	p.contentType = mediatype.First(r.Headers.Get("Content-Type"))
	p.media = mediatype.Of(p.contentType)
	c.recognisePDF(p, r)
	// Colly would recode a page that names another charset, and the site's own bytes are wanted.
	if r.Headers.Del("Content-Type"); mediatype.IsHTML(p.media) {
		r.Headers.Set("Content-Type", p.media) // the queue looks for traps in HTML
	}

	_, onlyLinks := c.noindex(p)
	p.unwanted = p.media != "" && (!c.cfg.Accept.allows(p.media) || onlyLinks && !mediatype.IsHTML(p.media))
	if p.ok() && !mediatype.IsHTML(p.media) && c.wantsList(p) {
		size, _ := strconv.Atoi(r.Headers.Get("Content-Length"))
		p.lists = isList(p.at, p.media, c.collector.crawl.Peek(r, sniffSize), p.Named) ||
			size > c.cfg.MaxPageSize && isNamedSitemap(p.at) // of which nothing can be read
	}
	if p.whole = !p.ok() || p.unwanted && !p.lists; p.whole {
		r.Request.Abort()
	}
}

func (c *Crawler) onBody(r *colly.Response) {
	if r.StatusCode/100 != 2 || r.Body == nil {
		return
	}
	p := pageOf(c.queue.Task(r.Request))
	p.body, p.whole = r.Body, true
	if p.contentType == "" {
		p.media = mediatype.Of(http.DetectContentType(p.body))
		p.contentType, p.unwanted = p.media, !c.cfg.Accept.allows(p.media)
	}
	p.lists = c.wantsList(p) && isList(p.at, p.media, p.body, p.Named)
}

// noindex returns the signal that skips a page which was handed over for its links alone.
func (c *Crawler) noindex(p *page) (optout.Signal, bool) {
	signal, skips := p.signals.Skip()
	return signal, skips && !c.cfg.ObserveOnly
}
