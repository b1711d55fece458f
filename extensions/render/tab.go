package render

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/collycrawl/collycrawl/internal/fetch/inflight"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// document is a page as its server sent it.
type document struct {
	*http.Response
	source  []byte
	outline outline
}

// result is a page as its scripts left it, or the URL to which they left.
type result struct {
	html    string
	outline outline
	movedTo *url.URL
}

func (r result) response(original *http.Response) *http.Response {
	resp := *original
	resp.Header, resp.Body = original.Header.Clone(), io.NopCloser(strings.NewReader(r.html))
	resp.ContentLength = int64(len(r.html))
	media, _, _ := strings.Cut(cmp.Or(resp.Header.Get("Content-Type"), "text/html"), ";")
	resp.Header.Set("Content-Type", media+"; charset=utf-8")
	resp.Header.Set("Content-Length", strconv.Itoa(len(r.html)))
	if r.movedTo != nil {
		resp.Status, resp.StatusCode = "302 Found", http.StatusFound
		resp.Header.Set("Location", r.movedTo.String())
	}
	return &resp
}

// moved ends a tab whose page has left for another.
type moved struct{ to *url.URL }

func (moved) Error() string { return "the page has moved" }

// tab renders one page.
type tab struct {
	*settings
	doc     document
	url     *url.URL // the document's, without a password
	network http.RoundTripper
	target  *chromedp.Target

	// ctx ends with the page, and end gives the reason. It has the values of the page's request.
	ctx context.Context
	end context.CancelCauseFunc
	// answering counts the goroutines that answer requests, and inFlight the requests that are with the site.
	answering sync.WaitGroup
	inFlight  atomic.Int32

	mu      sync.Mutex
	clock   clock
	traffic traffic
}

func newTab(set *settings, doc document, network http.RoundTripper) *tab {
	t := &tab{settings: set, doc: doc, url: new(*doc.Request.URL), network: network, traffic: newTraffic()}
	t.url.User = nil
	t.ctx, t.end = context.WithCancelCause(inflight.WithCounter(doc.Request.Context(), &t.inFlight))
	return t
}

// render returns only when none of the page's requests is left in a host's line.
func (t *tab) render(in *process) (result, error) {
	defer context.AfterFunc(in, func() { t.end(errBrowserDied) })()
	got, err := t.load(in.takeBlank())
	t.mu.Lock() // onEvent starts no goroutine after this
	t.end(err)
	t.mu.Unlock()
	t.answering.Wait()

	if err != nil {
		err = context.Cause(t.ctx)
	}
	if left, ok := errors.AsType[moved](err); ok {
		return result{movedTo: left.to}, nil
	}
	return got, err
}

func (t *tab) load(b *blank) (result, error) {
	context.AfterFunc(t.ctx, b.close)
	if b.err != nil {
		return result{}, b.err
	}
	t.target = b.target
	b.user.Store(t)
	go t.keepTime()
	if err := call(t, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: t.doc.Request.UserAgent()}); err != nil {
		return result{}, err
	}
	navigation, err := cdp.Call(t.ctx, t.target, page.Navigate, page.NavigateParams{URL: t.url.String()})
	if err != nil {
		return result{}, err
	}
	if navigation.ErrorText != "" {
		return result{}, errors.New("the browser cannot show it: " + navigation.ErrorText)
	}
	return t.settle()
}

// leaveFor takes a change of the hash route for a redirect. A script that only rewrites the path makes none,
// since the server may not know the new one.
func (t *tab) leaveFor(location string) error {
	if to := urls.WithRoute(t.url, location); urls.Route(to) != "" && urls.Route(to) != urls.Route(t.url) {
		if at, err := url.Parse(location); err == nil && at.Path == cmp.Or(t.url.Path, "/") && !sameRoute(to, t.url) {
			return moved{to}
		}
	}
	return nil
}

// sameRoute ignores a route's query and its escapes, which routers add and change as they please.
func sameRoute(a, b *url.URL) bool {
	pathA, _, _ := strings.Cut(a.Fragment, "?")
	pathB, _, _ := strings.Cut(b.Fragment, "?")
	return pathA == pathB || strings.Trim(pathA+pathB, "!/") == ""
}

// onEvent is called in the order of the tab's messages, and must not wait for the browser.
func (t *tab) onEvent(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return
	}
	switch e := event.(type) {
	case *fetch.EventRequestPaused:
		t.intercept(e)
	case *network.EventRequestWillBeSent:
		t.traffic.announce(e)
	case *network.EventLoadingFinished:
		t.traffic.finish(e.RequestID)
	case *network.EventLoadingFailed:
		t.traffic.finish(e.RequestID)
	case *network.EventWebSocketCreated:
		t.traffic.fail(http.MethodGet, e.URL, errors.New("a WebSocket is never opened"))
	case *page.EventJavascriptDialogOpening:
		t.answering.Go(func() { _ = call(t, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{}) })
	case *inspector.EventTargetCrashed:
		t.end(errors.New("the page crashed its tab"))
	}
}

func call[P, R any](t *tab, command cdp.Command[P, R], params P) error {
	_, err := cdp.Call(t.ctx, t.target, command, params)
	return err
}
