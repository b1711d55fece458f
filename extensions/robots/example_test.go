package robots_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

func ExampleParse() {
	file := robots.Parse([]byte("User-agent: *\nCrawl-delay: 2\nDisallow: /private\n"))
	v := file.Test("/private/a?b=1", "MyBot")
	fmt.Printf("%v by line %d (%s), %v apart\n", v.Decision, v.Line, v.Rule, v.CrawlDelay)
	// Output: refused by line 3 (Disallow: /private), 2s apart
}

func ExampleClient() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "User-agent: MyBot\nDisallow: /*.pdf$\n")
	}))
	defer site.Close()

	client := robots.NewClient("MyBot/1.0 (+https://example.com/bot)")
	for _, path := range []string{"/a.html", "/a.pdf"} {
		fmt.Println(path, client.Check(context.Background(), site.URL+path).Decision)
	}
	// Output:
	// /a.html allowed
	// /a.pdf refused
}

func ExampleProductToken() {
	fmt.Println(robots.ProductToken("Mozilla/5.0 (compatible; MyBot/1.0)"))
	// Output: MyBot
}
