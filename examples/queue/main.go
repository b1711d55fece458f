// Command queue reads a listing with one collector and the pages that it links with
// another, and prints a JSON line for each of those. Both take their work from one queue
// on disk: after Ctrl-C or a kill, the same command goes on where it stopped.
//
//	go run ./examples/queue shop.state https://example.com/products >> items.jsonl
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/url"
	"os"
	"os/signal"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
)

type item struct {
	URL     string `json:"url"`
	Title   string `json:"title"`
	Listing string `json:"listing"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: queue DIR URL")
	}
	if err := scrape(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func scrape(dir, address string) (err error) {
	start, err := url.Parse(address)
	if err != nil {
		return err
	}
	store, err := boltstore.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	listing := colly.NewCollector(colly.AllowedDomains(start.Hostname()), colly.UserAgent("queue-example/1.0"))
	crawl, err := extensions.Polite(listing, extensions.WithRate(5))
	if err != nil {
		return err
	}
	queue, err := crawl.Queue(extensions.WithQueueStore(store))
	if err != nil {
		return err
	}
	detail := listing.Clone()
	details, err := queue.For("detail", detail) // the name is stored with its requests
	if err != nil {
		return err
	}

	listing.OnHTML("html", func(e *colly.HTMLElement) { e.Request.Ctx.Put("listing", e.ChildText("title")) })
	listing.OnHTML("a[href]", func(e *colly.HTMLElement) {
		if crawl.Signals(e.Response).NoFollow() {
			return
		}
		to := details
		if e.Attr("rel") == "next" {
			to = queue
		}
		if err := to.Follow(e.Request, e.Attr("href")); err != nil {
			log.Print(err)
		}
	})

	var printing sync.Mutex // a queue's callbacks run on several goroutines
	out := json.NewEncoder(os.Stdout)
	detail.OnHTML("html", func(e *colly.HTMLElement) {
		printing.Lock()
		defer printing.Unlock()
		if err := out.Encode(item{e.Request.URL.Redacted(), e.ChildText("title"), e.Request.Ctx.Get("listing")}); err != nil {
			log.Fatal(err) // the page is not done, so the next run reads it again
		}
	})
	for _, c := range []*colly.Collector{listing, detail} {
		c.OnError(func(r *colly.Response, err error) { log.Printf("%s: %q", r.Request.URL.Redacted(), err) })
	}

	// A later run passes over the start page, like any URL that was queued before.
	if err := queue.AddURL(start.String()); err != nil {
		return err
	}

	// Ctrl-C lets the requests in flight finish, and a second one ends the program at once.
	interrupted, restore := signal.NotifyContext(context.Background(), os.Interrupt)
	defer restore()
	context.AfterFunc(interrupted, func() {
		restore()
		queue.Stop()
	})

	err = queue.Run(listing)
	stats := crawl.Stats()
	log.Printf("%d read, %d skipped, %d failed, %d left", stats.Read, stats.Skipped, stats.Failed, stats.Queued)
	return err
}
