package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const shell = `<!doctype html><title>Manual</title><main></main><script src="/app.js"></script>`

func TestRenderFlagsAreChecked(t *testing.T) {
	s := serve(t, testsite.Routes{})
	for want, args := range map[string][]string{
		"auto or always":           {"--render", "sometimes"},
		"need --render":            {"--browser", "chromium"},
		"regular expression":       {"--render", "auto", "--render-allow-post", "("},
		"not a CSS selector":       {"--render", "auto", "--render-wait-for", "p["},
		"apt-get install chromium": {"--render", "auto", "--browser", filepath.Join(t.TempDir(), "none")},
	} {
		run(t, append(args, s.URL)...).exits(2, want)
	}
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestACrawlWithoutRenderNamesTheFlag(t *testing.T) {
	s := serve(t, testsite.Routes{"/": testsite.HTML(shell)})
	o := run(t, s.URL+"/#/guide").exits(0, "empty shells: 1", "--render auto")
	equal(t, "the record's URL", o.records()[0].URL, s.URL+"/")
	equal(t, "rendered", o.records()[0].Rendered, false)
}

func TestHashRoutesAreRenderedSavedAndRefreshed(t *testing.T) {
	state, out := t.TempDir(), t.TempDir()
	common := []string{"--rate", "50", "--format", "markdown", "--state", state, "--out", out}
	rendering := append(withBrowser(t, "--render", "auto", "--refresh"), common...)
	s := serve(t, testsite.Routes{
		"/": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"same"`)
			http.ServeContent(w, r, "index.html", time.Time{}, strings.NewReader(strings.Replace(shell, "<main>", "Manual<main>", 1)))
		},
		"/app.js": testsite.Reply(http.StatusOK, `
			if (location.hash == "#/old") location.replace("#/guide");
			fetch("/data" + location.hash.slice(1)).then((r) => r.text()).then((text) => document.querySelector("main").innerHTML = text)`, "Content-Type", "text/javascript"),
		"/data":       testsite.Text(`<p>Start with the <a href="#/old">guide</a>, <a href="#top">here</a>, or the <a href="/static">rest</a>.`),
		"/data/guide": testsite.InTurn(testsite.Text("<p>First edition"), testsite.Text("<p>First edition"), testsite.Text("<p>Second edition")),
		"/static":     testsite.HTML("<p>Plain text"),
	})
	records := func(args []string) map[string]crawler.Record {
		byPath := map[string]crawler.Record{}
		for _, record := range run(t, append(args, s.URL)...).exits(0).records() {
			byPath[strings.TrimPrefix(record.URL, s.URL)] = record
		}
		return byPath
	}
	holdsText := func(record crawler.Record, text string) {
		t.Helper()
		content, err := os.ReadFile(filepath.Join(out, record.File))
		must(t, err)
		holds(t, string(content), text)
	}

	records(common) // saves the shell with its ETag, which must not keep it from being rendered
	got := records(rendering)
	equal(t, "records", len(got), 3)
	equal(t, "the script's redirect", got["/#/old"].FinalURL, s.URL+"/#/guide")
	equal(t, "rendered", [3]bool{got["/"].Rendered, got["/#/old"].Rendered, got["/static"].Rendered}, [3]bool{true, true, false})
	holdsText(got["/"], "[guide]("+s.URL+"/#/old)")
	holdsText(got["/#/old"], "First edition")
	equal(t, "requests for the shell", len(s.Arrivals().Path("/")), 2)
	equal(t, "requests for the script", len(s.Arrivals().Path("/app.js")), 1)

	got = records(rendering)
	equal(t, "the home page", got["/"].Change, "unchanged")
	equal(t, "the guide", got["/#/old"].Change, "changed")
	holdsText(got["/#/old"], "Second edition")
}

func withBrowser(t *testing.T, args ...string) []string {
	t.Helper()
	for _, arg := range testsite.BrowserArgs(t) {
		args = append(args, "--browser-arg="+arg)
	}
	return args
}

// loadsItsData is the script of a shell that fills itself from /data and its own path.
var loadsItsData = testsite.Reply(http.StatusOK, `fetch("/data" + location.pathname + location.hash.slice(2)).then((r) => r.text()).then((text) => document.querySelector("main").innerHTML = text)`,
	"Content-Type", "text/javascript")

func TestABrowsersRequestsAreSignedAndHaveTheCookieFilesCookies(t *testing.T) {
	t.Parallel()
	path, public := newKey(t)
	routes := testsite.Routes{"/": testsite.HTML(shell, "Set-Cookie", "seen=1"), "/app.js": loadsItsData, "/data/": testsite.Text("<p>Built")}
	s := serveBy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := testsite.VerifySignature(public, r, r.Header); err != nil {
			t.Errorf("%s: %v", r.URL, err)
		}
		routes.ServeHTTP(w, r)
	}), (*httptest.Server).StartTLS)
	o := run(t, withBrowser(t, "--render", "auto", "--format", "text", "--sign-key", path, "--sign-agent", "https://bot.example", "--no-sitemaps",
		"--cookies", fileWith(t, "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tabc\n"), "--ca-cert", fileWith(t, string(s.Certificate().Raw)), s.URL)...).exits(0)
	holds(t, o.stdout.String(), "Built")
	cookies := strings.Split(s.Arrivals().Path("/data/")[0].Header.Get("Cookie"), "; ")
	equal(t, "the data's cookies", strings.Join(slices.Sorted(slices.Values(cookies)), " "), "seen=1 session=abc")
}

func TestASharedCrawlRendersAndCountsOnlyPages(t *testing.T) {
	t.Parallel()
	args := withBrowser(t, "--render", "auto", "--rate", "20", "--progress", "--no-sitemaps")
	redis := testsite.StartRedis(t)
	s := serve(t, testsite.Routes{
		"*": testsite.HTML(shell), "/app.js": loadsItsData, "/data/": testsite.Text(`<a href="/a">One</a> <a href="/b">Two</a> <a href="/#/c">Three</a>`),
		"/data/a": testsite.Text("First"), "/data/b": testsite.Text("Second"), "/data/c": testsite.Text("Third"),
	})
	began := time.Now()
	var pages []string
	for _, worker := range []process{newProcess(t, inCrawl(redis, append(args, s.URL)...)...).start(), newProcess(t, inCrawl(redis, append(args, s.URL)...)...).start()} {
		o := worker.wait().exits(0)
		for _, record := range o.records() {
			pages = append(pages, fmt.Sprint(strings.TrimPrefix(record.URL, s.URL), " ", record.Rendered))
		}
		equal(t, "a worker's progress reaches 4", slices.ContainsFunc(o.events(), func(e event) bool { return e.Read == 4 && e.Queued == 0 }), true)
	}
	slices.Sort(pages)
	equal(t, "pages", strings.Join(pages, ", "), "/ true, /#/c true, /a true, /b true")
	wantPaceSince(t, began, s.Arrivals(), 50*time.Millisecond)
}

func TestASectionSaysWhatItsPagesWaitForAndMayPost(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{
		"/sitemap.xml": testsite.Sitemap("/docs/#/more"), "/query": testsite.Text("Answer"),
		"/docs/": testsite.HTML(`<main>Soon</main><script>const id = setInterval(async () => {
			clearInterval(id);
			document.querySelector("main").innerHTML = "<p class=done>" + await (await fetch("/query", { method: "POST" })).text() + location.hash
		}, 500)</script>`),
	})
	section := "format = 'text'\n[site.'a.test']\nrender = 'always'\nrender-wait-for = 'p.done'\nrender-allow-post = '/query$'"
	var got []string
	for _, record := range run(t, withBrowser(t, "--config", fileWith(t, top+section))...).exits(0).records() {
		got = append(got, record.URL+" "+strings.TrimSpace(record.Text))
	}
	slices.Sort(got)
	equal(t, "pages", strings.Join(got, ", "), "http://a.test/docs/ Answer, http://a.test/docs/#/more Answer#/more, http://b.test/docs/ Soon")
	equal(t, "what the proxy got for b.test", pagesOf(s, "b.test"), "/docs/")
}
