// Package examples_test builds the example programs and runs them against a site on loopback.
package examples_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const crawlDelay = 250 * time.Millisecond

func shop() testsite.Routes {
	return testsite.Routes{
		"/robots.txt":  testsite.Text("User-agent: *\nDisallow: /private\nCrawl-delay: 0.25"),
		"/sitemap.xml": testsite.Sitemap("/tea", "/jam", "/art", "/private"),
		"/":            testsite.HTML(`<title>Shop</title><a href="/tea"></a><a href="/private"></a><a rel="next" href="/more"></a>`),
		"/more":        testsite.HTML(`<title>More</title><a href="/art"></a><a href="/jam"></a>`),
		"/tea":         testsite.HTML("<title>Tea</title><h1>Green</h1>"),
		"/jam":         testsite.InTurn(testsite.Throttle("0"), testsite.HTML("<title>Jam</title><h1>Plum</h1>")),
		"/art":         testsite.HTML(`<title>Art</title><meta name="robots" content="noai">`),
		"/go":          testsite.Redirect("/private"),
	}
}

// build returns the path of an example's program.
func build(t *testing.T, example string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		testsite.Missing(t, "the go command")
	}
	program := filepath.Join(t.TempDir(), example+".exe")
	if out, err := exec.Command("go", "build", "-o", program, "./"+example).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

// run returns the lines that an example prints, without the site's address. It
// fails the test if the site was not treated politely.
func run(t *testing.T, example string, paths ...string) []string {
	t.Helper()
	t.Parallel()
	program := build(t, example)
	var log testsite.Log
	site := httptest.NewServer(log.Record(shop()))
	defer site.Close()

	var stderr strings.Builder
	cmd := exec.Command(program)
	cmd.Stderr = &stderr
	for _, path := range paths {
		cmd.Args = append(cmd.Args, site.URL+path)
	}
	start := time.Now()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s%s", err, out, &stderr)
	}
	arrivals := log.Arrivals()
	if len(arrivals.Path("/private")) > 0 || time.Since(start) < time.Duration(len(arrivals)-1)*crawlDelay-testsite.Tolerance {
		t.Errorf("requested %v with gaps %v", arrivals.Paths(), arrivals.Gaps())
	}
	return linesOf(string(out), site)
}

func linesOf(out string, site *httptest.Server) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(out, site.URL, "")), "\n")
}

func want(t *testing.T, got []string, lines ...string) {
	t.Helper()
	if !slices.Equal(got, lines) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

func TestUpgradePrintsEveryPageThatMayBeRead(t *testing.T) {
	want(t, run(t, "upgrade", "/"), `/ "Shop"`, `/tea "Tea"`, `/more "More"`, `/jam "Jam"`)
}

func TestScrapePrintsTheDetailPagesOfEveryListing(t *testing.T) {
	want(t, slices.Sorted(slices.Values(run(t, "scrape", "/"))),
		`{"url":"/jam","title":"Jam","heading":"Plum"}`, `{"url":"/tea","title":"Tea","heading":"Green"}`)
}

func TestQueueGoesOnAfterCtrlCAndRequestsNoPageTwice(t *testing.T) {
	t.Parallel()
	program, dir := build(t, "queue"), t.TempDir()
	routes, first := shop(), make(chan *os.Process, 1)
	tea := routes["/tea"]
	routes["/tea"] = testsite.InTurn(func(w http.ResponseWriter, r *http.Request) {
		if err := (<-first).Signal(os.Interrupt); err != nil {
			t.Error(err)
		}
		testsite.Slow(crawlDelay, tea)(w, r)
	}, tea)
	var log testsite.Log
	site := httptest.NewServer(log.Record(routes))
	defer site.Close()

	for i, line := range []string{`{"url":"/tea","title":"Tea","listing":"Shop"}`, `{"url":"/jam","title":"Jam","listing":"More"}`, ""} {
		var stdout, stderr strings.Builder
		cmd := exec.Command(program, dir, site.URL+"/")
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			first <- cmd.Process
		}
		if err := cmd.Wait(); err != nil {
			t.Fatalf("run %d: %v: %s", i, err, &stderr)
		}
		want(t, linesOf(stdout.String(), site), line)
	}
	pages := slices.DeleteFunc(log.Arrivals().Paths(), func(path string) bool { return path == "/robots.txt" })
	want(t, slices.Sorted(slices.Values(pages)), "/", "/art", "/jam", "/jam", "/more", "/tea") // /jam refuses once
}

func TestProgressFollowsItsChildToTheEnd(t *testing.T) {
	want(t, slices.Compact(run(t, "progress", "/")),
		"listings: 0 read", "listings: 0 of 5 read", "pages: 0 of 5 read", "pages: 1 of 5 read", "pages: 2 of 5 read",
		"pages: 2 of 4 read", "pages: 2 of 3 read", "pages: 3 of 3 read", "done: 3 of 3 read")
}

func TestNetHTTPKeepsTheRulesWithoutColly(t *testing.T) {
	want(t, run(t, "nethttp", "/jam", "/art", "/go"),
		"/jam: status 200, 31 bytes", "/art: skipped for noai in a meta tag",
		`/go: Get "/private": refused by robots.txt line 2: Disallow: /private`)
}

func TestExamplesImportOnlyPublicPackages(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testsite.Missing(t, "the go command")
	}
	imports, err := exec.Command("go", "list", "-f", "{{.Imports}}", "./...").Output()
	if err != nil || strings.Contains(string(imports), "/internal/") {
		t.Errorf("%v: %s", err, imports)
	}
}
