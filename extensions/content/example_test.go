package content_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/content"
)

func ExampleFrom() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html lang="en"><title>Limits</title><nav>Home</nav>
			<main><h1>Limits</h1><p>A file holds 2<sup>64</sup> bytes.</p><p class="ad">Buy now!</p></main>`)
	}))
	defer site.Close()

	c := colly.NewCollector()
	c.OnResponse(func(r *colly.Response) {
		page, err := content.From(r, content.Remove(".ad"))
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(page.Title, page.Language)
		fmt.Println(page.Markdown())
		fmt.Println(page.Text())
	})
	if err := c.Visit(site.URL); err != nil {
		log.Print(err)
	}
	// Output:
	// Limits en
	// # Limits
	//
	// A file holds 2<sup>64</sup> bytes.
	//
	// Limits
	//
	// A file holds 2^64 bytes.
}
