package linkcheck

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/progress"
)

// visit is one request for a document. at is where its redirects have arrived.
type visit struct {
	first, at *document
	permanent bool
	// stopped is set if the verdict on at is known without its answer.
	stopped     bool
	contentType string
	status      int
}

func (c *Check) visitOf(t *extensions.Task) *visit {
	v, known := t.Ctx.GetAny("visit").(*visit)
	if !known {
		c.mu.Lock()
		defer c.mu.Unlock()
		d, _ := c.document(t.URL)
		v = &visit{first: d, at: d, permanent: true}
		t.Ctx.Put("visit", v)
	}
	return v
}

// isSettled reports whether a request for v.at would tell nothing new. It needs c.mu.
func (v *visit) isSettled() bool {
	return v.at.Result != "" && (v.at.read || !v.at.isPage || !v.needsBody())
}

func (v *visit) needsBody() bool { return v.at.onSite || v.at.hasFragments || v.first.hasFragments }

func (c *Check) onRequest(r *colly.Request) {
	r.Ctx.Put("visit", nil) // a page that changed while it was read starts over
	v := c.visitOf(c.queue.Task(r))
	maps.Copy(*r.Headers, c.site.Header(r.URL))
	r.Host = cmp.Or(r.Headers.Get("Host"), r.Host)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !v.at.named && v.at.Result == "" && c.site.Acts(r.URL) { // a later link has shown it
		v.at.verdict = unchecked("action")
	}
	if v.stopped = v.isSettled(); v.stopped {
		r.Abort()
	}
}

var errSettled = errors.New("the redirect's target needs no request")

func (c *Check) onRedirect(req *http.Request, via []*http.Request) error {
	if err := c.site.PrepareHop(req, via); err != nil {
		return err
	}
	v, status := c.visitOf(extensions.TaskIn(req.Context())), req.Response.StatusCode
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteAnswer(req.Response.Request.URL)
	if v.first.named {
		c.site.Adopt(via[0].URL, req.URL)
	}
	v.permanent = v.permanent && (status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect)
	v.at, _ = c.document(req.URL.String())
	v.at.onSite = v.at.onSite || c.crawls(req.URL, v.first.depth) || v.first.named && c.site.Contains(req.URL)
	if v.at.depth == 0 {
		v.at.depth = v.first.depth
	}
	reason := c.refusal(req.URL)
	if c.Offline && !c.site.Contains(req.URL) {
		reason = reasonExcluded
	}
	if reason != "" && v.at.Result == "" {
		v.at.verdict = unchecked(reason)
	}
	if v.stopped = v.isSettled(); v.stopped {
		return errSettled
	}
	return nil
}

// noteAnswer needs c.mu.
func (c *Check) noteAnswer(from *url.URL) {
	c.answered, c.farAnswered = true, c.farAnswered || !isLoopback(from)
}

// onHeaders stops every download that would show no links and no anchors. A HEAD would spare no more, and many servers refuse it.
func (c *Check) onHeaders(r *colly.Response) {
	v := c.visitOf(c.queue.Task(r.Request))
	v.status, v.contentType = r.StatusCode, r.Headers.Get("Content-Type")
	r.Headers.Del("Content-Type") // or Colly would recode the body
	c.mu.Lock()
	c.noteAnswer(r.Request.URL)
	needsBody, onSite := v.needsBody(), v.at.onSite
	c.mu.Unlock()
	if v.contentType == "" && needsBody && v.status == http.StatusOK {
		v.contentType = mediatype.Of(http.DetectContentType(c.site.Crawl().Peek(r, 512)))
	}
	if v.status != http.StatusOK || !needsBody || !v.isPage() && (!onSite || !isCSS(v.contentType)) {
		r.Request.Abort()
	}
}

func (v *visit) isPage() bool {
	return v.status == http.StatusOK && mediatype.IsHTML(mediatype.Of(v.contentType))
}

func (c *Check) onBody(r *colly.Response) {
	v := c.visitOf(c.queue.Task(r.Request))
	found := read(r.Body, v.contentType)
	c.mu.Lock()
	addsLinks := v.at.onSite && !v.at.read
	v.at.read, v.at.anchors, v.at.refreshes = true, slices.Clone(found.anchors), found.refreshes
	c.mu.Unlock()
	if addsLinks {
		c.site.NoteActions(r.Body, v.contentType, r.Request.URL)
		c.addContent(v.at, r.Request.URL, found)
	}
}

func (c *Check) onEnd(t *extensions.Task) error {
	v := c.visitOf(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case v.stopped:
	case t.Reason == extensions.ReasonMaxPages:
		v.at.verdict = unchecked(t.Reason)
	case v.status != 0: // even if its body was too large, or broke off
		v.at.verdict, v.at.isPage = c.judgeStatus(v.status), v.isPage()
	case t.Status/100 == 3: // the redirect could not be followed, which says nothing of where it had arrived
		v.at = v.first
		v.at.verdict = verdict{Result: Broken, Reason: "bad-redirect", Status: t.Status}
	default:
		v.at.verdict = c.judgeError(t.Err)
	}
	if v.at != v.first {
		v.first.final, v.first.permanent = v.at, v.permanent
	}
	// The bar counts what the check has found, and a download that was stopped on purpose is no skip.
	if v.at.Result == OK {
		t.Outcome, t.Reason = progress.Read, ""
	}
	return nil
}
