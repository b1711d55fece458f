package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// ReasonNotRendered is the reason for ErrNotRendered.
const ReasonNotRendered = "not-rendered"

// ErrNotRendered is a page that the Renderer could not finish.
var ErrNotRendered = errors.New("the page could not be rendered")

// defaultRenderSize limits a page that is rendered, and each of its resources, if nothing else does.
const defaultRenderSize = 10 << 20

// Renderer is extensions.Renderer.
type Renderer interface {
	Wants(u *url.URL, html []byte) bool
	Render(page *http.Response, network http.RoundTripper) (*http.Response, error)
}

// Rendering is a Renderer, and what a crawl has fetched for it.
type Rendering struct {
	Renderer
	cache resourceCache
}

// notRendered does not unwrap, since its cause concerns another request: the page is not skipped because its script is.
type notRendered struct{ cause error }

func (e notRendered) Error() string        { return fmt.Sprintf("%v: %v", ErrNotRendered, e.cause) }
func (e notRendered) Is(target error) bool { return target == ErrNotRendered }
func (e notRendered) Retryable() bool      { return Retryable(e.cause) }

// renderPage replaces an HTML page with what its scripts make of it. obeyOptOuts then judges that.
func renderPage(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if h.Signals, h.Rendered = nil, false; h.set.Rendering == nil || req.Method == http.MethodHead {
		return next.RoundTrip(req)
	}
	resp, shared, err := h.shellOrPage(req, next)
	if route := urls.Route(req.URL); err == nil && redirect.Is(resp) && !strings.Contains(resp.Header.Get("Location"), "#") {
		resp.Header.Set("Location", resp.Header.Get("Location")+route) // a browser takes the fragment along
	}
	isTrustedCopy := h.copy.confirmed != nil && h.copy.asked == nil
	if err != nil || resp.StatusCode != http.StatusOK || isTrustedCopy {
		return resp, err
	}
	source, isHTML := h.peekHTML(resp)
	if !isHTML || !h.set.Rendering.Wants(req.URL, source) || challenge.InHeader(resp.Header) || challenge.InBody(nil, source) {
		return resp, nil
	}
	page := *resp
	page.Header, page.Request = withoutCoding(resp.Header), req
	if h.Landed != nil {
		page.Request = withHeader(h.Landed.WithContext(req.Context()), redirect.Header(h.Landed))
	}
	if h.Signals = h.signalsIn(h.site, req, page.Header, source); h.forbidsRendering(h.Signals) {
		return resp, nil
	}
	source = bytes.Clone(source)
	_ = resp.Body.Close() // which ends the page's turn, or its own requests would wait for ever
	if int64(len(source)) > h.renderSize() {
		return nil, h.tooLargeToRender()
	}
	if !shared && h.Landed == nil {
		h.keepShell(req, page.Header, source)
	}
	page.Body = io.NopCloser(bytes.NewReader(source))
	return h.render(&page)
}

func (h *hop) renderSize() int64 { return cmp.Or(h.set.MaxPageSize, h.ScanLimit, defaultRenderSize) }

func (h *hop) tooLargeToRender() error {
	return fmt.Errorf("%w of %d bytes", ErrPageTooLarge, h.renderSize())
}

// peekHTML returns a body, if it is HTML, up to one byte past the limit. Its reader still gets all of it, and meets any error.
func (h *hop) peekHTML(resp *http.Response) (source []byte, ok bool) {
	media := strings.ToLower(resp.Header.Get("Content-Type"))
	if media != "" && !strings.Contains(media, "html") {
		return nil, false
	}
	body := peek.NewBody(resp.Body)
	if resp.Body = body; media == "" {
		if start, _ := body.Peek(512); !strings.Contains(http.DetectContentType(start), "html") {
			return nil, false
		}
	}
	sent, err := body.Peek(h.renderSize() + 1)
	if int64(len(sent)) > h.renderSize() {
		return sent, err == nil
	}
	return inflate.Start(resp.Header, sent, h.renderSize()+1), err == nil
}

func withoutCoding(header http.Header) http.Header {
	header = header.Clone()
	header.Del("Content-Encoding")
	header.Del("Content-Length")
	return header
}

func (c Chain) signalsIn(site optout.Site, req *http.Request, header http.Header, body []byte) optout.Signals {
	if !c.set.Has(OptOuts) {
		return nil
	}
	return c.policyFor(req.UserAgent()).Page(site, header, body)
}

// forbidsRendering is false for a page that is skipped but for its links, since those may need scripts too.
func (c Chain) forbidsRendering(signals optout.Signals) bool {
	_, skips := signals.Skip()
	return skips && !c.set.ObserveOnly && (!c.set.NoindexLinks || !onlyNoindexSkips(signals))
}

func (h *hop) render(page *http.Response) (*http.Response, error) {
	req := page.Request
	ctx, end := context.WithCancelCause(req.Context())
	defer end(nil)
	network := &resources{chain: h.Chain, page: req, limit: h.renderSize(), end: end}
	page.Request = req.WithContext(ctx)
	resp, err := h.set.Rendering.Render(page, network)
	if err == nil && (ctx.Err() != nil || resp.ContentLength > h.renderSize()) {
		_ = resp.Body.Close()
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, context.Canceled):
		return nil, err
	case err != nil:
		return nil, notRendered{err}
	case resp.ContentLength > h.renderSize():
		return nil, h.tooLargeToRender()
	}
	// These speak of the shell. Without them no refresh takes an unchanged shell for an unchanged page.
	for _, name := range []string{"Etag", "Last-Modified", "Expires", "Age"} {
		resp.Header.Del(name)
	}
	resp.Header.Set("Cache-Control", strings.Join(append([]string{"no-cache"}, resp.Header.Values("Cache-Control")...), ", "))
	resp.Uncompressed, h.copy.confirmed, h.Rendered = true, nil, true
	h.Signals = joinSignals(h.Signals, network.found())
	return resp, nil
}

// joinSignals adds to signals those of more that it lacks.
func joinSignals(signals, more optout.Signals) optout.Signals {
	for _, signal := range more {
		if !slices.Contains(signals, signal) {
			signals = append(signals, signal)
		}
	}
	return signals
}
