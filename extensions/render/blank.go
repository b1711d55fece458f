package render

import (
	"context"
	_ "embed"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

//go:embed watch.js
var watchScript string

// blank is a tab that is ready for a page. It has a browser context of its own
// and serves one page only, so no cookie, storage or worker passes to another.
type blank struct {
	// target and err are set when opened is closed.
	opened chan struct{}
	target *chromedp.Target
	err    error

	close func()
	// user is given the tab's events.
	user atomic.Pointer[tab]
}

// takeBlank returns the spare tab and begins another, since opening one takes about as long as rendering a page.
func (p *process) takeBlank() *blank {
	b := p.spare.Swap(p.openBlank())
	if b == nil {
		b = p.openBlank()
	}
	<-b.opened
	return b
}

func (p *process) openBlank() *blank {
	b := &blank{opened: make(chan struct{})}
	var session context.Context
	session, b.close = chromedp.NewContext(p, chromedp.WithNewBrowserContext(), chromedp.WithRuntimeDisabled(), chromedp.WithListener(func(event any) {
		if t := b.user.Load(); t != nil {
			t.onEvent(event)
		}
	}))
	go func() {
		defer close(b.opened)
		defer time.AfterFunc(answerTime, p.kill).Stop()
		b.err = chromedp.Do(session, b.prepare)
	}()
	return b
}

func (b *blank) prepare(ctx context.Context, target *chromedp.Target) (chromedp.Void, error) {
	b.target = target
	own := chromedp.FromContext(ctx)
	_, err := cdp.Call(ctx, own.Browser, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: own.BrowserContextID})
	if err == nil {
		_, err = cdp.Call(ctx, target, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: watchScript})
	}
	if err == nil {
		_, err = cdp.Call(ctx, target, fetch.Enable, fetch.EnableParams{})
	}
	return chromedp.Void{}, err
}
