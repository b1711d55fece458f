package render

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

var (
	errClosed      = errors.New("the browser was closed")
	errBrowserDied = passing{errors.New("the browser died")}
)

// passing is a failure that says nothing of the page.
type passing struct{ error }

// Retryable reports that a later try may work.
func (passing) Retryable() bool { return true }

// Browser renders pages. It is safe for concurrent use, and may serve several crawls.
type Browser struct {
	settings
	tabs    chan struct{} // holds a token for each open tab
	lessons lessons

	mu      sync.Mutex
	process *process
	closed  bool
}

// New returns a Browser. It looks for Chromium or Chrome now, and starts it when the first page needs it.
func New(opts ...Option) (_ *Browser, err error) {
	b := &Browser{settings: settings{tabs: defaultTabs, timeout: defaultTimeout}}
	for _, opt := range opts {
		if err := opt(&b.settings); err != nil {
			return nil, fmt.Errorf("render: %w", err)
		}
	}
	if b.path, err = b.findProgram(); err != nil {
		return nil, fmt.Errorf("render: %w", err)
	}
	b.tabs = make(chan struct{}, b.settings.tabs)
	return b, nil
}

// Close ends the browser and removes its profile. Pages that are being rendered fail, and so do later ones.
func (b *Browser) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed = true; b.process != nil {
		b.process.kill()
	}
	return nil
}

// running returns the browser, which it starts if that is yet to be done or the last one has died.
func (b *Browser) running() (*process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, passing{errClosed}
	}
	if b.process != nil && b.process.Err() != nil {
		b.process.kill()
		b.process = nil
	}
	if b.process == nil {
		started, err := b.start()
		if err != nil {
			return nil, passing{err}
		}
		b.process = started
	}
	return b.process, nil
}

// Wants reports whether the page at u, with this HTML, is to be rendered. Without [WithAuto] every page is.
func (b *Browser) Wants(u *url.URL, html []byte) bool {
	if !b.auto {
		return true
	}
	page := outlineOf(html)
	return page.scripts > 0 && (urls.Route(u) != "" || b.lessons.wants(u, page))
}

// Render runs the scripts of page, whose Request must be set. Every request that they
// may make goes to network, which must follow no redirects. The result is the page's HTML in
// UTF-8, or a redirect if a script has left the page. The caller closes both bodies.
func (b *Browser) Render(page *http.Response, network http.RoundTripper) (*http.Response, error) {
	ctx := page.Request.Context()
	source, err := io.ReadAll(page.Body)
	if err != nil {
		return nil, err
	}
	select {
	case b.tabs <- struct{}{}:
		defer func() { <-b.tabs }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	doc := document{Response: page, source: source, outline: outlineOf(source)}
	got, err := b.renderInTab(doc, network)
	if errors.Is(err, errBrowserDied) { // it took every tab with it, and at most one of them is to blame
		got, err = b.renderInTab(doc, network)
	}
	if err != nil {
		return nil, err
	}
	if b.auto {
		b.lessons.learn(page.Request.URL, doc.outline, got.movedTo != nil || got.outline.addsTo(doc.outline))
	}
	return got.response(page), nil
}

func (b *Browser) renderInTab(doc document, network http.RoundTripper) (result, error) {
	browser, err := b.running()
	if err != nil {
		return result{}, err
	}
	got, err := newTab(&b.settings, doc, network).render(browser)
	switch ended := doc.Request.Context().Err(); {
	case ended != nil:
		return result{}, ended
	case err != nil && browser.isDead():
		return result{}, errBrowserDied
	}
	return got, err
}
