package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestLinksSeesRealFailuresOfConnections(t *testing.T) {
	t.Parallel()
	closed, err := testsite.FreeAddress()
	must(t, err)
	untrusted := serveBy(t, testsite.Routes{}, (*httptest.Server).StartTLS)
	s := serve(t, testsite.Routes{"/": testsite.Page("http://"+closed+"/", untrusted.URL+"/")})
	o := run(t, "links", "--json", "--retries", "0", "--rate", "50", s.URL).exits(3, "broken links: 2")
	holds(t, o.stdout.String(), `"result":"broken","reason":"connection-refused"`, `"reason":"bad-certificate"`, `"found_on":["`+s.URL+`/"]`)
}

func TestTheExitStatusOfLinks(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page("/a"), "/a": testsite.Page("/gone"), "/gone": http.NotFound})
	links := func(args ...string) *outcome { return run(t, append([]string{"links", "--rate", "50"}, args...)...) }
	links(s.URL).exits(3)
	links(s.URL, "--exclude", "gone").exits(0)
	links(s.URL, "--accept-status", "404").exits(0)
	links(s.URL, "--max-pages", "1").exits(1, "not checked whole")
	links(t.TempDir()).exits(1, "no HTML")
	links().exits(2)
	links(t.TempDir(), s.URL).exits(2)
}

func TestLinksSeesWhatScriptsBuild(t *testing.T) {
	args := []string{"links", "--rate", "50", "--render", "always"}
	for _, arg := range testsite.BrowserArgs(t) {
		args = append(args, "--browser-arg="+arg)
	}
	s := serve(t, testsite.Routes{"/": testsite.HTML(shell), "/gone": http.NotFound, "/app.js": testsite.Reply(http.StatusOK,
		`document.querySelector("main").innerHTML = "<p id=made><a href=#made>Here</a> <a href=/gone>There</a>"`, "Content-Type", "text/javascript")})
	holds(t, run(t, append(args, s.URL)...).exits(3, "broken links: 1").stdout.String(), s.URL+"/gone  not-found")
}
