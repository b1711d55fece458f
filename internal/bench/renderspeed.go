//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/render"
)

func renderSpeed() {
	const pages = 100
	fmt.Println("The same sites with the pace lifted, one page at a time, beside a chromedp loop that waits for 500 ms without requests.")
	fmt.Println("Target: at least its pages a second")
	for _, a := range []*app{docsifyApp(pages), vueApp(pages)} {
		s := serve(a.routes, 1, false)
		speed := func(read func(origin string, paths []string, got func(path, html string))) (perSecond float64, whole int) {
			began := time.Now()
			read("http://"+s.addresses[0], a.paths, func(path, html string) {
				if a.share(path, html) >= 0.99 {
					whole++
				}
			})
			return pages / time.Since(began).Seconds(), whole
		}
		plain, plainWhole := speed(plainLoop)
		ours, whole := speed(renderingQueue)
		s.close()
		row(a.name+", chromedp", fmt.Sprintf("%.2f pages a second, %d whole", plain, plainWhole))
		judged(a.name+", collycrawl", fmt.Sprintf("%.2f pages a second, %d whole", ours, whole), ours >= plain && whole == pages)
	}
}

func renderingQueue(origin string, paths []string, got func(path, html string)) {
	browser := must(render.New(render.WithBrowserArgs(browserArgs()...), render.WithTabs(1)))
	defer browser.Close()
	c := colly.NewCollector()
	q := must(must(extensions.Polite(c, extensions.WithRenderer(browser), extensions.WithUnpacedLoopback())).Queue())
	c.OnResponse(func(r *colly.Response) { got(strings.TrimPrefix(r.Request.URL.String(), origin), string(r.Body)) })
	for _, path := range paths {
		check(q.AddURL(origin + path))
	}
	check(q.Run(c))
}

// plainLoop keeps one tab, whose cache it uses. Its idle time is that of Puppeteer and Playwright.
func plainLoop(origin string, paths []string, got func(path, html string)) {
	const idle = 500 * time.Millisecond
	var mu sync.Mutex
	open, last := map[network.RequestID]bool{}, time.Now()
	allocator, stop := chromedp.NewExecAllocator(context.Background(),
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("host-resolver-rules", "MAP * ^NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stop()
	tab, _ := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			open[e.RequestID] = true
		case *network.EventLoadingFinished:
			delete(open, e.RequestID)
		case *network.EventLoadingFailed:
			delete(open, e.RequestID)
		case *page.EventNavigatedWithinDocument:
		default:
			return
		}
		last = time.Now()
	}))
	isIdle := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(open) == 0 && time.Since(last) >= idle
	}
	for _, path := range paths {
		check(chromedp.Do(tab, chromedp.Navigate(origin+path)))
		for !isIdle() {
			time.Sleep(5 * time.Millisecond)
		}
		got(path, must(chromedp.Run(tab, chromedp.Evaluate[string]("document.documentElement.outerHTML"))))
	}
}
