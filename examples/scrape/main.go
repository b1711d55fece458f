// Command scrape reads a listing with one collector and the pages that it links
// with a clone, and prints a JSON line for each. Both share one pace.
//
//	go run ./examples/scrape https://example.com/products
package main

import (
	"encoding/json"
	"log"
	"net/url"
	"os"
	"sync"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions"
)

type item struct {
	URL     string `json:"url"`
	Title   string `json:"title"`
	Heading string `json:"heading"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: scrape URL")
	}
	if err := scrape(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func scrape(address string) error {
	start, err := url.Parse(address)
	if err != nil {
		return err
	}
	listing := colly.NewCollector(colly.AllowedDomains(start.Hostname()), colly.UserAgent("scrape-example/1.0"))
	logger := zerolog.New(os.Stderr).Level(zerolog.InfoLevel)
	crawl, err := extensions.Polite(listing, extensions.WithRate(5), extensions.WithLogger(logger))
	if err != nil {
		return err
	}
	detail := crawl.Clone(listing)
	detail.Async = true

	listing.OnHTML("a[href]", func(e *colly.HTMLElement) {
		switch {
		case crawl.Signals(e.Response).NoFollow():
		case e.Attr("rel") == "next":
			_ = e.Request.Visit(e.Attr("href"))
		default:
			_ = detail.Visit(e.Request.AbsoluteURL(e.Attr("href")))
		}
	})

	var printing sync.Mutex
	out := json.NewEncoder(os.Stdout)
	detail.OnHTML("html", func(e *colly.HTMLElement) {
		printing.Lock()
		defer printing.Unlock()
		if err := out.Encode(item{e.Request.URL.Redacted(), e.ChildText("title"), e.ChildText("h1")}); err != nil {
			log.Fatal(err)
		}
	})

	err = listing.Visit(start.String())
	detail.Wait()
	stats := crawl.Stats()
	logger.Info().Int("read", stats.Read).Int("skipped", stats.Skipped).Int("failed", stats.Failed).Msg("done")
	return err
}
