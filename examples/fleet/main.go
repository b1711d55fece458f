// Command fleet is one of several workers that split a site's pages and keep one
// pace between them. Start Redis, then run it as many times as you like:
//
//	go run ./examples/fleet -redis redis://localhost:6379 -crawl monday https://example.com/
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/queue"
	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/limits/redislimit"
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
	start, err := url.Parse(startURL)
	if err != nil {
		return err
	}
	pace, err := redislimit.Open(ctx, redisURL)
	if err != nil {
		return err
	}
	defer pace.Close()

	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()

	c := colly.NewCollector(colly.AllowedDomains(start.Hostname()), colly.UserAgent("fleet-example/1.0"))
	if err := c.SetStorage(&visitedSet{client: client, key: name + ":visited"}); err != nil {
		return err
	}
	crawl, err := extensions.Polite(c, extensions.WithSharedPace(pace))
	if err != nil {
		return err
	}
	defer crawl.Close()

	requests := newSharedQueue(client, name)
	q, err := queue.New(1, requests)
	if err != nil {
		return err
	}
	c.OnResponse(func(r *colly.Response) { fmt.Fprintln(out, r.Request.URL) })
	c.OnError(func(r *colly.Response, err error) { log.Printf("%q: %v", r.Request.URL.Redacted(), err) })
	c.OnHTML("a[href]", func(e *colly.HTMLElement) {
		link, err := url.Parse(e.Request.AbsoluteURL(e.Attr("href")))
		if err != nil || link.Host != start.Host {
			return
		}
		link.Fragment = ""
		if err := q.AddURL(link.String()); err != nil {
			log.Print(err)
		}
	})

	// Every worker adds the start page, and the visited set lets one of them read it.
	if err := q.AddURL(startURL); err != nil {
		return err
	}
	return drain(ctx, q, requests, c)
}

// drain runs the queue until the whole fleet is done. Colly stops as soon as the
// queue looks empty, though another worker may be about to add a page's links.
func drain(ctx context.Context, q *queue.Queue, requests *sharedQueue, c *colly.Collector) error {
	for {
		if err := q.Run(c); err != nil {
			return err
		}
		q.Stop() // or the next Run panics
		if done, err := requests.rest(ctx); done || err != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}
