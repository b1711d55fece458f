package sitemap_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
)

func exampleSite() (*httptest.Server, *url.URL) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sitemap.xml" {
			fmt.Fprint(w, "<sitemapindex><sitemap><loc>/pages.txt</loc></sitemap></sitemapindex>")
		} else {
			fmt.Fprint(w, "https://example.com/a\nhttps://example.com/b\n")
		}
	}))
	return server, &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

func ExampleURLs() {
	server, site := exampleSite()
	defer server.Close()

	for page, err := range sitemap.URLs(context.Background(), server.Client(), site, nil) {
		if err != nil {
			fmt.Println("warning:", err)
			continue
		}
		fmt.Println(page)
	}
	// Output:
	// https://example.com/a
	// https://example.com/b
}

func ExampleWalk() {
	server, site := exampleSite()
	defer server.Close()

	walk := sitemap.NewWalk(site, nil)
	for walk.Next() != nil {
		fmt.Println("reading", walk.Next().Path)
		if err := walk.Step(context.Background(), server.Client(), func(page *url.URL) { fmt.Println(page) }); err != nil {
			fmt.Println("warning:", err)
		}
	}
	// Output:
	// reading /sitemap.xml
	// reading /pages.txt
	// https://example.com/a
	// https://example.com/b
}

func ExampleRead() {
	file := strings.NewReader(`<urlset>
	<url><loc>https://example.com/?a=1&copy=2</loc></url>
	<url><loc>https://example.com/cut-sho`)

	err := sitemap.Read(file, func(e sitemap.Entry) bool {
		fmt.Println(e.URL)
		return true
	})
	fmt.Println(err)
	// Output:
	// https://example.com/?a=1&copy=2
	// line 3: the file ends inside <loc>
}
