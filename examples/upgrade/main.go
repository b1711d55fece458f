// Command upgrade is an ordinary Colly crawler, made polite by one call. It prints
// the URL and title of each page on a site:
//
//	go run ./examples/upgrade https://example.com/
package main

import (
	"fmt"
	"log"
	"net/url"
	"os"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: upgrade URL")
	}
	start, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	c := colly.NewCollector(colly.AllowedDomains(start.Hostname()), colly.UserAgent("upgrade-example/1.0"))

	if _, err := extensions.Polite(c); err != nil { // the upgrade
		log.Fatal(err)
	}

	c.OnHTML("title", func(e *colly.HTMLElement) { fmt.Printf("%s %q\n", e.Request.URL.Redacted(), e.Text) })
	c.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = e.Request.Visit(e.Attr("href")) })
	c.OnError(func(r *colly.Response, err error) { log.Printf("%s: %q", r.Request.URL.Redacted(), err) })
	if err := c.Visit(start.String()); err != nil {
		log.Fatal(err)
	}
}
