// Package demo is a small local site that asks a crawler for everything that collycrawl obeys.
package demo

import (
	"fmt"
	"html"
	"net/http"
	"sync/atomic"
)

const (
	articles       = 10
	refusedArticle = "5"
)

// About says what the site does.
const About = "the demo site has a sitemap, Crawl-delay: 0.25, one 429 with Retry-After: 2, a disallowed page and a noai page"

// Handler serves the site.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /robots.txt", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "User-agent: *\nDisallow: /private/\nCrawl-delay: 0.25\n\nSitemap: http://%s/sitemap.xml\n", r.Host)
	})
	mux.HandleFunc("GET /sitemap.xml", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/xml")
		fmt.Fprint(w, `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`)
		for n := 1; n <= articles; n++ {
			fmt.Fprintf(w, "<url><loc>http://%s/articles/%d</loc></url>", r.Host, n)
		}
		fmt.Fprint(w, "</urlset>")
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		page(w, "The demo site", "", `<a href="/private/notes">Notes</a> <a href="/gallery">Gallery</a>
			<a href="/old-about">About</a> <a href="https://elsewhere.example/">A friend's site</a>`)
	})
	var refused atomic.Bool
	mux.HandleFunc("GET /articles/{number}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("number") == refusedArticle && !refused.Swap(true) {
			w.Header().Set("Retry-After", "2")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		page(w, "Article "+html.EscapeString(r.PathValue("number")), "", `<a href="/">Home</a>`)
	})
	mux.HandleFunc("GET /gallery", func(w http.ResponseWriter, _ *http.Request) {
		page(w, "Gallery", `<meta name="robots" content="noai">`, "Not for AI use.")
	})
	mux.Handle("GET /old-about", http.RedirectHandler("/about", http.StatusMovedPermanently))
	mux.HandleFunc("GET /about", func(w http.ResponseWriter, _ *http.Request) { page(w, "About", "", "It moved here.") })
	return mux
}

func page(w http.ResponseWriter, title, head, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, "<!doctype html><html><head><title>%s</title>%s</head><body>%s</body></html>", title, head, body)
}
