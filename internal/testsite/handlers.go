package testsite

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Routes maps "host/path" or "/path" to a handler; "*" takes the rest. Without
// "*", robots.txt, sitemaps and well-known files are missing, and every other
// path is a small page.
type Routes map[string]http.HandlerFunc

// ServeHTTP implements http.Handler.
func (routes Routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, key := range []string{r.Host + r.URL.Path, r.URL.Path} {
		if handler := routes[key]; handler != nil {
			handler(w, r)
			return
		}
	}
	switch {
	case len(Arrivals{{Path: r.URL.Path}}.Pages()) == 0:
		http.NotFound(w, r)
	case routes["*"] != nil:
		routes["*"](w, r)
	default:
		Page()(w, r)
	}
}

// Reply answers with a status, a body and header fields given as name, value, name, value.
func Reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Add(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Text answers with plain text.
func Text(body string) http.HandlerFunc {
	return Reply(http.StatusOK, body, "Content-Type", "text/plain")
}

// HTML answers with a page and header fields as in Reply.
func HTML(body string, header ...string) http.HandlerFunc {
	return Reply(http.StatusOK, body, append([]string{"Content-Type", "text/html"}, header...)...)
}

// Page answers with a page that has the given links.
func Page(links ...string) http.HandlerFunc {
	var body strings.Builder
	body.WriteString("<html><title>Page</title><body>")
	for _, link := range links {
		fmt.Fprintf(&body, `<a href="%s">link</a>`, link)
	}
	return HTML(body.String())
}

// Sitemap answers with a urlset.
func Sitemap(locations ...string) http.HandlerFunc {
	return Reply(http.StatusOK, "<urlset><url><loc>"+strings.Join(locations, "</loc></url><url><loc>")+"</loc></url></urlset>",
		"Content-Type", "application/xml")
}

// Redirect answers 302.
func Redirect(to string) http.HandlerFunc { return Reply(http.StatusFound, "", "Location", to) }

// Throttle answers 429 with a Retry-After.
func Throttle(retryAfter string) http.HandlerFunc {
	return Reply(http.StatusTooManyRequests, "slow down", "Retry-After", retryAfter)
}

// Reset drops the connection without an answer.
func Reset(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Slow runs next after a delay, unless the client leaves first.
func Slow(delay time.Duration, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
			next(w, r)
		case <-r.Context().Done():
		}
	}
}

// InTurn gives each request to the next handler, and all later ones to the last.
func InTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var calls atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(calls.Add(1)), len(handlers))-1](w, r)
	}
}

// Numbered returns prefix0, prefix1 and so on.
func Numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}
