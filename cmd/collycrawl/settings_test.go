package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// twoSites serves the routes as a.test and b.test, and returns the first lines of a file that crawls both. The server is their proxy.
func twoSites(t *testing.T, routes testsite.Routes) (s *site, top string) {
	s = serve(t, routes)
	return s, fmt.Sprintf("proxy = %q\nallow-private = true\nrate = 50\ndomain-rate = 0\nstart = ['http://a.test/docs/', 'http://b.test/docs/']\n", s.URL)
}

func pagesOf(s *site, host string) string {
	return strings.Join(slices.Sorted(slices.Values(s.Arrivals().Host(host).Pages().Paths())), " ")
}

func TestAFileSetsFlagsAndTheCommandLineWins(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Page("/a", "/b"), "/a": testsite.Page(), "/b": testsite.Page()})
	text := fmt.Sprintf("rate = 50\nno-sitemaps = true\nout = 'pages'\nexclude = ['/a$', '/b$']\nstart = [\n%q,\n]\n", s.URL)
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		file := fileWith(t, text)
		run(t, "--config", file).exits(0, "1 read")
		equal(t, "out lies beside the file", isFolder(filepath.Join(filepath.Dir(file), "pages")), true)
	}
	run(t, "--config", fileWith(t, text), "--exclude", "/a$").exits(0, "2 read")
	equal(t, "the URL", run(t, "--config", fileWith(t, text), s.URL+"/c").records()[0].URL, s.URL+"/c")
}

func TestMistakesInAFileNameTheLine(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{})
	const section = "[site.'127.0.0.1']\n"
	for text, want := range map[string]string{
		"max_pagez = 3":                     `:2: unknown key "max_pagez"; did you mean max-pages?`,
		"[sites.'a.test']":                  `:2: unknown key "sites"; did you mean site?`,
		"config = 'other.toml'":             `:2: unknown key "config"`,
		"rate = '5'":                        ":2: rate takes a number",
		"rate = [5]":                        ":2: rate takes a number without quotes, not a list",
		"rate = 99":                         ":2: --rate 99 is not from 1 to 50",
		"delay = 2":                         ":2: delay takes a time in quotes",
		"prune = 'yes'":                     ":2: prune takes true or false",
		"header = {Token = 'hunter2'}":      ":2: header takes text",
		"header = 'Token: hunter2":          ":2: toml:",
		"rate = 1\nrate = 2":                ":3: toml:",
		"header = 'A: ${COLLYCRAWL_UNSET}'": ":2: header needs the environment variable COLLYCRAWL_UNSET",
		section + "rat = 1":                 `:3: unknown key "rat"; did you mean rate?`,
		section + "out = 'x'":               ":3: out cannot be set for one site",
		section + "max-pages = 1.5":         ":3: max-pages takes a whole number",
		section + "include = '('":           ":3: --include takes a regular expression",
		section + "select = 'main'":         ":3: --select needs --format",
		section + "header = 'hunter2'":      ":3: --header number 1 is not",
		section + "header = 'b=A: hunter2'": ":2: a section's header is",
		"[site.a.test]\nrate = 1":           "with quotes around the host",
		"[site.'https://a.test']":           ":2: a section is named by a host alone",
		"[site.'a.test']\n[site.'A.test']":  ":3: a.test has a section already",
		"[site.'127.0.0.11']":               ":2: no start URL is on 127.0.0.11; did you mean 127.0.0.1?",
	} {
		o := run(t, "--config", fileWith(t, fmt.Sprintf("start = %q\r\n%s\n", s.URL, text))).exits(2, want)
		equal(t, "a secret is shown for "+text, strings.Contains(o.stderr.String(), "hunter2"), false)
	}
	run(t, "--config", filepath.Join(t.TempDir(), "none")).exits(2, "--config: ")
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestASectionSetsTheScopeAndCapOfItsSiteAlone(t *testing.T) {
	t.Parallel()
	const all = "/docs/ /docs/a /docs/b /up"
	for _, c := range []struct{ top, section, a, b string }{
		{"", "no-parent = true", "/docs/ /docs/a /docs/b", all},
		{"no-parent = true", "no-parent = false", all, "/docs/ /docs/a /docs/b"},
		{"", "include = '/a$'", "/docs/ /docs/a", all},
		{"exclude = '/a$'", "exclude = []", all, "/docs/ /up"},
		{"", "max-depth = 1", "/docs/ /docs/a /up", all},
		{"max-depth = 0", "max-depth = -1", all, "/docs/"},
		{"", "max-pages = 1", "/docs/", all},
		{"max-pages = 1", "max-pages = 0", all, "/docs/"},
		{"max-pages = 1", "max-pages = 4", all, "/docs/"},
	} {
		t.Run(c.section, func(t *testing.T) {
			t.Parallel()
			s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page("/docs/a", "/up"), "/docs/a": testsite.Page("/docs/b"), "/docs/b": testsite.Page(), "/up": testsite.Page()})
			run(t, "--config", fileWith(t, top+c.top+"\n[site.'a.test']\n"+c.section)).exits(0)
			equal(t, "a.test", pagesOf(s, "a.test"), c.a)
			equal(t, "b.test", pagesOf(s, "b.test"), c.b)
		})
	}
}

func TestASectionChoosesSubdomainsAndSitemaps(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page("http://blog.a.test/post", "http://blog.b.test/post"), "/post": testsite.Page()})
	run(t, "--config", fileWith(t, top+"[site.'a.test']\nsubdomains = true\nno-sitemaps = true")).exits(0)
	equal(t, "blog.a.test", pagesOf(s, "blog.a.test"), "/post")
	equal(t, "blog.b.test", pagesOf(s, "blog.b.test"), "")
	equal(t, "sitemaps of a.test", len(s.Arrivals().Host("a.test").Path("/sitemap.xml")), 0)
	equal(t, "sitemaps of b.test", len(s.Arrivals().Host("b.test").Path("/sitemap.xml")), 1)
}

func TestASectionsPaceWinsOverTheCommandLine(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page("/a"), "/a": testsite.Page()})
	began := time.Now()
	run(t, "--rate", "40", "--no-sitemaps", "--config", fileWith(t, top+"[site.'a.test']\nrate = 4")).exits(0, "4 read")
	wantPaceSince(t, began, s.Arrivals().Host("a.test"), 250*time.Millisecond)
}

func TestASectionsParallelIsItsOwn(t *testing.T) {
	t.Parallel()
	const slow = 400 * time.Millisecond
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page(testsite.Numbered("/", 3)...), "*": testsite.Slow(slow, testsite.Page())})
	run(t, "--no-sitemaps", "--config", fileWith(t, top+"parallel = 3\n[site.'b.test']\nparallel = 1")).exits(0, "8 read")
	equal(t, "a.test's pages overlap", slices.Min(s.Arrivals().Host("a.test").Pages()[1:].Gaps()) < slow, true)
	equal(t, "b.test's pages overlap", slices.Min(s.Arrivals().Host("b.test").Pages()[1:].Gaps()) < slow, false)
}

func TestASitesCapHoldsOverARestartAndCanBeRaised(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page(testsite.Numbered("/", 5)...)})
	state := t.TempDir()
	for _, limit := range []int{2, 2, 4} {
		run(t, "--no-sitemaps", "--state", state, "--config", fileWith(t, fmt.Sprint(top, "[site.'a.test']\nmax-pages = ", limit))).exits(0)
		equal(t, "pages of a.test", len(s.Arrivals().Host("a.test").Pages()), limit)
		equal(t, "pages of b.test", len(s.Arrivals().Host("b.test").Pages()), 6)
	}
}

func TestALinkCheckTakesASectionsScopeAndPace(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.Page("/docs/a", "/docs/b"), "/docs/a": testsite.Page("/deep"), "/docs/b": testsite.Page(), "/deep": testsite.Page()})
	began := time.Now()
	run(t, "links", "--no-sitemaps", "--config", fileWith(t, top+"[site.'a.test']\nrate = 5\nexclude = '/a$'")).exits(0)
	equal(t, "a.test", pagesOf(s, "a.test"), "/docs/ /docs/b")
	equal(t, "b.test", pagesOf(s, "b.test"), "/deep /docs/ /docs/a /docs/b")
	wantPaceSince(t, began, s.Arrivals().Host("a.test"), 200*time.Millisecond)
}

func TestASectionsBandwidthHolds(t *testing.T) {
	t.Parallel()
	s, top := twoSites(t, testsite.Routes{"/docs/": testsite.HTML("<a href=/a>a</a>" + strings.Repeat("word ", 20_000)), "/a": testsite.Page()})
	run(t, "--no-sitemaps", "--config", fileWith(t, top+"[site.'a.test']\nmax-bandwidth = '100k'")).exits(0, "4 read")
	if span := s.Arrivals().Host("a.test").Span(); span < 600*time.Millisecond {
		t.Errorf("100 kB came in %v", span)
	}
}

func TestASitesHeaderGoesToThatSiteAlone(t *testing.T) {
	t.Setenv("COLLYCRAWL_TOKEN", "hunter2")
	s, top := twoSites(t, testsite.Routes{
		"/docs/": testsite.Page("/away", "/logout", "http://www.a.test/twin"), "/twin": testsite.Page(), "/there": testsite.Page(),
		"/away": http.RedirectHandler("http://b.test/there", http.StatusFound).ServeHTTP,
	})
	file := fileWith(t, top+"redis = 'redis://:hunter2@127.0.0.1:1'\n[site.'a.test']\nrate = 20\nheader = ['X-Pass: ${COLLYCRAWL_TOKEN}', 'X-Other: hunter2 $${A}']")
	run(t, "--config", file, "--redis", "").exits(0)
	equal(t, "the twin", pagesOf(s, "www.a.test"), "/twin")
	equal(t, "logouts", len(s.Arrivals().Host("a.test").Path("/logout")), 0)
	holds(t, run(t, "links", "--config", file).stdout.String(), " ok")

	text := run(t, "check", "--config", file, "--timeout", "9s", "http://a.test/docs/").exits(0).stdout.String()
	holds(t, text, "20 requests a second", "rate = 20 ("+file+":8)", "timeout = 9s (command line)", "X-Pass: xxxxx", "xxxxx@127.0.0.1:1")
	asJSON := run(t, "check", "--json", "--config", file).exits(0).stdout.String()
	equal(t, "check shows a secret", strings.Contains(text+asJSON, "hunter2"), false)
	other := jsonLines[crawler.Report](t, asJSON)[1]
	equal(t, "b.test has a header", slices.ContainsFunc(other.Settings, func(s crawler.Setting) bool { return s.Name == "header" }), false)
	equal(t, "b.test's interval", other.Interval, 0.02)

	for _, a := range s.Arrivals() {
		want := map[string]string{"a.test": "hunter2,hunter2 ${A}"}[a.Host]
		equal(t, a.Host+a.Path, strings.Trim(a.Header.Get("X-Pass")+","+a.Header.Get("X-Other"), ","), want)
	}
}

func TestTheRecipeForSeveralSites(t *testing.T) {
	t.Setenv("DOCS_TOKEN", "hunter2")
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	text := strings.ReplaceAll(string(regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(readme)[1]), "https://", "http://")
	page := testsite.Tagged(`<main><h1>Title</h1><div class=body><p>Body</p><p class=feedback>Feedback</p></div></main>`)
	s := serve(t, testsite.Routes{"/3/library/": page, "/manual/": page})
	file := fileWith(t, text)
	args := []string{"--config", file, "--proxy", s.URL, "--allow-private", "--rate", "50", "--no-sitemaps"}
	corpusOf := func(host string) string {
		files, err := filepath.Glob(filepath.Join(filepath.Dir(file), "corpus", host+"*", "*.md"))
		if must(t, err); len(files) != 1 {
			t.Fatal("the files of", host, "are", files)
		}
		content, err := os.ReadFile(files[0])
		must(t, err)
		return string(content)
	}
	run(t, args...).exits(0, "2 new")
	equal(t, "the selected page", corpusOf("docs.python.org"), "Body\n\nFeedback\n")
	equal(t, "the trimmed page", corpusOf("docs.example.com"), "# Title\n\nBody\n")
	equal(t, "the token", s.Arrivals().Path("/manual/")[0].Header.Get("Authorization"), "Bearer hunter2")

	// A new selector has its own site's pages converted again, and no other's.
	must(t, os.WriteFile(file, []byte(strings.Replace(text, "div.body", "h1", 1)), 0o600))
	run(t, args...).exits(0)
	equal(t, "the page under a new selector", corpusOf("docs.python.org"), "# Title\n")
	equal(t, "the other site's answer", s.Arrivals().Path("/manual/")[1].Status, http.StatusNotModified)
}

func TestASectionChoosesRendering(t *testing.T) {
	t.Parallel()
	args := withBrowser(t)
	for text, want := range map[string]string{
		"[site.'a.test']\nrender = 'always'":                                                      "/built /docs/",
		"render = 'always'\n[site.'a.test']\nrender = 'never'\n[site.'b.test']\nrender = 'never'": "/docs/",
	} {
		s, top := twoSites(t, testsite.Routes{
			"/docs/": testsite.HTML(`<body><script>document.body.innerHTML = "<a hr" + "ef=/built>A page</a>"</script>`), "/built": testsite.Text("text"),
		})
		run(t, append(args, "--no-sitemaps", "--config", fileWith(t, top+text))...).exits(0)
		equal(t, "a.test", pagesOf(s, "a.test"), want)
		equal(t, "b.test", pagesOf(s, "b.test"), "/docs/")
	}
}
