package collyhook

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/revalidate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// ReasonUnchanged is the reason for a skip under Revalidation.SkipUnchanged.
const ReasonUnchanged = "unchanged"

// Revalidation is what the user can choose about conditional requests. Without a Dir there are none.
type Revalidation struct {
	Dir           *revalidate.Dir
	MaxSize       int64
	SkipUnchanged bool
}

// SetRevalidation applies to the requests that start from now on.
func (h *Hook) SetRevalidation(r Revalidation) { h.revalidation.Store(&r) }

// Change returns how the page of a request compared with its copy, or "".
func (h *Hook) Change(r *colly.Request) revalidate.Change {
	change, _ := h.changes.Get(r)
	return change
}

// comparison is one hop's way past its stored copy.
type comparison struct {
	*Revalidation
	hook  *Hook
	visit *visit // may be nil
	wire  revalidate.Transport
	// asked is the request as it left, with the cookies of that moment. stored may be nil.
	asked  *http.Request
	stored *revalidate.Entry
}

// fetchPage is chain.Page, but asks only for what has changed.
func (h *Hook) fetchPage(chain fetch.Chain, req *http.Request, options fetch.PageOptions, v *visit) (fetch.Page, error) {
	set := h.revalidation.Load()
	if set == nil || set.Dir == nil || !revalidate.Applies(req) {
		return chain.Page(req, options)
	}
	c := &comparison{Revalidation: set, hook: h, visit: v}
	c.wire = revalidate.Transport{Base: chain.Transport, URL: req.URL, Find: c.find}
	chain.Transport = &c.wire
	page, err := chain.Page(req, options)

	_, isSkipped := errors.AsType[*fetch.Skip](err)
	_, optsOut := page.Signals.Skip() // under ObserveOnly
	switch {
	case isSkipped || optsOut:
		if set.Dir.RemoveAll(req) {
			c.report(revalidate.Changed, 0)
		}
	case err != nil:
	case revalidate.IsGone(page.StatusCode) && c.stored != nil:
		set.Dir.Remove(c.asked)
		c.report(revalidate.Gone, 0)
	case page.StatusCode == http.StatusOK && c.compare(page.Response) && set.SkipUnchanged:
		_ = page.Body.Close()
		skip := &fetch.Skip{URL: safetext.URL(req.URL), Reason: ReasonUnchanged, Evidence: "it is the same as its stored copy"}
		h.ReportSkip(req.URL, skip)
		return fetch.Page{}, h.Settings().Publish(skip)
	}
	return page, err
}

func (c *comparison) find(req *http.Request) (*revalidate.Copy, []byte) {
	c.asked = req.Clone(req.Context())
	c.stored = c.Dir.Get(req)
	if c.stored == nil || !c.stored.YoungerThan(revalidate.DefaultMaxAge) {
		return nil, nil
	}
	return &c.stored.Copy, c.stored.Body
}

// compare has a page stored once it is read, and reports whether it is known by now to be unchanged.
func (c *comparison) compare(resp *http.Response) (unchanged bool) {
	header := resp.Header.Clone() // the program may change it
	if c.wire.NotModified {
		c.keep(c.stored.Confirmed(header), header, c.stored.Body)
		c.report(revalidate.Unchanged, c.stored.Size)
		return true
	}
	uncompressed := resp.Uncompressed
	resp.Body = &copiedBody{ReadCloser: resp.Body, whole: func(body []byte) {
		next, change := revalidate.NewCopy(header, revalidate.ContentHash(body), len(body)), revalidate.New
		next.Uncompressed = uncompressed
		if c.stored != nil {
			change = c.stored.Compare(next)
		}
		unchanged = change == revalidate.Unchanged
		c.keep(next, header, body)
		c.report(change, 0)
	}, tooLarge: func() {
		c.Dir.Remove(c.asked)
		c.report(revalidate.New, 0)
	}}
	if c.SkipUnchanged && c.stored != nil { // without validators, only the content can tell
		body := peek.NewBody(resp.Body)
		_, _ = body.Peek(int64(c.stored.Size) + 1) // the reader meets any error in its place
		resp.Body = body
	}
	return unchanged
}

// keep never fails the page: a copy that is missing only costs a download.
func (c *comparison) keep(page revalidate.Copy, header http.Header, body []byte) {
	if !revalidate.MayKeep(c.asked, c.wire.Sent, header) {
		c.Dir.Remove(c.asked)
	} else if err := c.Dir.Put(c.asked, page, body, c.MaxSize); err != nil {
		c.hook.Warn("revalidation", urls.Host(c.asked.URL), "").Msg("cannot keep a copy of the page: " + err.Error())
	}
}

func (c *comparison) report(change revalidate.Change, bytesSaved int) {
	c.hook.Tracker.CountChange(string(change), bytesSaved)
	if c.visit != nil {
		c.hook.changes.Put(c.visit.request, change)
	}
}

// copiedBody calls whole once it is read to its end, or tooLarge once it passes revalidate.MaxBody.
type copiedBody struct {
	io.ReadCloser
	whole    func([]byte)
	tooLarge func()
	content  bytes.Buffer
	done     bool
}

func (b *copiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.done {
		return n, err
	}
	b.content.Write(p[:n])
	if b.content.Len() > revalidate.MaxBody {
		b.done, b.content = true, bytes.Buffer{}
		b.tooLarge()
	} else if errors.Is(err, io.EOF) {
		b.done = true
		b.whole(b.content.Bytes())
	}
	return n, err
}
