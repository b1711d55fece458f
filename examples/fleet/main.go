// Command fleet is one of several workers that split a site's pages and keep one
// pace between them. Start Redis, then run it as many times as you like:
//
//	go run ./examples/fleet -redis redis://localhost:6379 -crawl monday https://example.com/
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"net/url"
	"os"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
)

func main() {
	redisURL := flag.String("redis", "redis://localhost:6379", "the Redis server")
	name := flag.String("crawl", "example", "workers with the same name split one crawl")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: fleet [-redis URL] [-crawl NAME] START_URL")
	}
	if err := run(context.Background(), *redisURL, *name, flag.Arg(0), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// run prints the URL of each page that this worker reads.
func run(ctx context.Context, redisURL, name, startURL string, out io.Writer) error {
	pages := log.New(out, "", 0) // callbacks may run at once
	start, err := url.Parse(startURL)
	if err != nil {
		return err
	}
	store, err := redisstore.Open(ctx, redisURL, name)
	if err != nil {
		return err
	}
	defer store.Close()

	c := colly.NewCollector(colly.AllowedDomains(start.Hostname()), colly.UserAgent("fleet-example/1.0"), colly.StdlibContext(ctx))
	crawl, err := extensions.Polite(c)
	if err != nil {
		return err
	}
	defer crawl.Close()
	q, err := crawl.Queue(extensions.WithQueueStore(store))
	if err != nil {
		return err
	}

	c.OnResponse(func(r *colly.Response) { pages.Print(r.Request.URL) })
	c.OnError(func(r *colly.Response, err error) { log.Printf("%q: %v", r.Request.URL.Redacted(), err) })
	c.OnHTML("a[href]", func(e *colly.HTMLElement) {
		if err := q.Follow(e.Request, e.Attr("href")); err != nil {
			log.Print(err)
		}
	})

	// Every worker adds the start page, and one of them reads it.
	if err := q.AddURL(startURL); err != nil {
		return err
	}
	return q.Run(c) // until the whole fleet is done
}
