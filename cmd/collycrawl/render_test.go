package main

import (
	"net/http"
	"os"
	"path/filepath"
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
	rendering := append([]string{"--render", "auto", "--refresh"}, common...)
	for _, arg := range testsite.BrowserArgs(t) {
		rendering = append(rendering, "--browser-arg="+arg)
	}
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
