package dropintest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	home = "http://site.test"
	// The site's pages take longer than the program's timeout to come at this pace, but none takes that long itself.
	interval, timeout = 200 * time.Millisecond, 2 * time.Second
	hugePage          = home + "/huge"
)

// pages are linked from the home page, and are what a queue is given.
var pages = []string{
	home + "/a", home + "/b?q=a+b&q=%2F", home + "/moved", home + "/temporary", home + "/missing", home + "/empty", home + "/zipped",
	home + "/latin", home + "/data.json", home + "/feed.xml", home + "/long", home + "/slow", home + "/private", home + "/noai",
	home + "/skipped-early", home + "/skipped-late", home + "/unwanted", "http://other.test/c",
}

var routes = testsite.Routes{
	"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private"),
	"/": func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Set-Cookie", "session=7; Path=/")
		testsite.Page(pages...)(w, req)
	},
	"/a":         testsite.HTML(`<title>A</title><form action="/form"></form>`, "X-Twice", "1"),
	"/form":      testsite.Reply(http.StatusSeeOther, "", "Location", "/thanks"),
	"/moved":     testsite.Reply(http.StatusMovedPermanently, "moved", "Location", "/new/page"),
	"/temporary": testsite.Redirect("http://other.test/landed"),
	"/missing":   testsite.Reply(http.StatusNotFound, "<title>Not here</title>", "Content-Type", "text/html"),
	"/empty":     testsite.Reply(http.StatusNoContent, ""),
	"/zipped":    testsite.HTML(gzipped("<title>Zipped</title>"), "Content-Encoding", "gzip"),
	"/latin":     testsite.Reply(http.StatusOK, "<title>Caf\xe9</title>", "Content-Type", "text/html; charset=iso-8859-1"),
	"/data.json": testsite.Reply(http.StatusOK, `{"a": 1}`, "Content-Type", "application/json"),
	"/feed.xml":  testsite.Reply(http.StatusOK, "<feed><title>News</title></feed>", "Content-Type", "text/xml"),
	"/long":      testsite.HTML("<!--" + strings.Repeat("long ", 15_000) + "--><title>Long</title>"),
	"/slow":      testsite.Slow(timeout/2, testsite.HTML("<title>Slow</title>")),
	"/noai":      testsite.HTML(`<meta name="robots" content="noai"><title>Mine</title>`),
	"/huge":      func(w http.ResponseWriter, req *http.Request) { testsite.Text(strings.Repeat("x", 11<<20))(w, req) },
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// serve answers as the site, and notes each request as it came over the wire.
func (t *trace) serve(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	t.add(event{
		by: "server", kind: req.Method, url: "http://" + req.Host + req.URL.RequestURI(), header: req.Header.Clone(),
		detail: fmt.Sprintf("target %s, body %q", req.RequestURI, body), // a proxy is sent the whole URL
	})
	w.Header()["Date"] = nil
	routes.ServeHTTP(w, req)
}
