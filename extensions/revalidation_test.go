package extensions_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// revisit is one run of a program that keeps its pages in dir.
type revisit struct {
	*rig
	// got maps a path to its change and, if it reached OnResponse, its body.
	got    map[string]string
	before int
}

func (r *rig) newRun(dir string, opts ...extensions.Option) *revisit {
	r.Helper()
	run := &revisit{rig: r, got: map[string]string{}, before: len(r.pages())}
	r.c = r.collector()
	r.polite(append(opts, extensions.WithRevalidation(dir))...)
	r.c.OnResponse(func(resp *colly.Response) {
		run.got[resp.Request.URL.Path] = string(r.crawl.Change(resp)) + " " + string(resp.Body)
	})
	r.c.OnError(func(resp *colly.Response, _ error) { run.got[resp.Request.URL.Path] = string(r.crawl.Change(resp)) })
	return run
}

// downloaded leaves out the probes of the host's health.
func (run *revisit) downloaded() []string {
	return run.pages()[run.before:].Status(200).Where(func(a testsite.Arrival) bool { return a.Header.Get("Cache-Control") == "" }).Paths()
}

// storedIn returns the content of all files in dir.
func storedIn(t *testing.T, dir string) (all string) {
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		all += string(content)
		return err
	}))
	return all
}

func TestRevalidationHandsOverTheStoredPageAndSaysWhatChanged(t *testing.T) {
	paths := []string{"/same", "/edit", "/plain", "/delete", "/down", "/old"}
	pages := routes{"*": testsite.Tagged("one"), "/plain": testsite.HTML("one"), "/old": testsite.Redirect("/moved")}
	simulate(t, pages, func(r *rig) {
		dir := r.TempDir()
		run := r.newRun(dir)
		run.visit(paths...)
		equal(r.T, "the first run", run.got["/same"], "new one")

		pages["/edit"], pages["/delete"], pages["/down"] = testsite.Tagged("two"), status(404), status(500)
		run = r.newRun(dir)
		run.visit(paths...)
		equal(r.T, "the second", run.got, map[string]string{
			"/same": "unchanged one", "/edit": "changed two", "/plain": "unchanged one", "/delete": "gone", "/down": "", "/moved": "unchanged one",
		})
		sameSet(r.T, "downloaded", run.downloaded(), []string{"/edit", "/plain"})
		equal(r.T, "counts", r.crawl.Stats().Changes, map[string]int{"unchanged": 3, "changed": 1, "gone": 1})
		equal(r.T, "bytes saved", r.crawl.Stats().BytesSaved, 6)

		pages["/edit"] = testsite.Tagged("six")
		delete(pages, "/down")
		run = r.newRun(dir, extensions.WithSkipUnchanged())
		r.crawlWith(r.queue(), "/same", "/edit", "/plain", "/down")
		equal(r.T, "skipping, in a queue", run.got, map[string]string{"/same": "unchanged", "/edit": "changed six", "/plain": "unchanged", "/down": "unchanged"})
		equal(r.T, "skips", r.crawl.Stats().SkippedBy[extensions.ReasonUnchanged], 3)

		time.Sleep(31 * 24 * time.Hour)
		run = r.newRun(dir)
		run.visit("/same")
		sameSet(r.T, "downloaded after a month", run.downloaded(), []string{"/same"})
	})
}

func TestRevalidationKeepsNothingThatItMustNot(t *testing.T) {
	pages := routes{
		"/no-store": testsite.Tagged("secret", "Cache-Control", "private, no-store"), "/vary": testsite.Tagged("secret", "Vary", "*"),
		"/noai": testsite.Tagged("secret", "X-Robots-Tag", "noai"), "*": testsite.Tagged("until later"),
		"/cookie": testsite.Tagged("open", "Set-Cookie", "id=secret; Path=/cookie"),
	}
	simulate(t, pages, func(r *rig) {
		dir := r.TempDir()
		run := r.newRun(dir, extensions.WithObserveOnly())
		r.c.Headers = &http.Header{"Authorization": {"Bearer secret"}}
		run.visit("/no-store", "/vary", "/noai", "/cookie?key=secret", "/opts-out", "/refused")
		stored := storedIn(r.T, dir)
		equal(r.T, "secrets, and other pages", [2]int{strings.Count(stored, "secret"), strings.Count(stored, "until later")}, [2]int{0, 2})

		pages["/opts-out"], pages["/robots.txt"] = testsite.Tagged("until later", "X-Robots-Tag", "noai"), robotsTxt("Disallow: /refused")
		run = r.newRun(dir)
		r.c.Headers = &http.Header{"Authorization": {"Bearer secret"}}
		run.visit("/opts-out", "/refused")
		equal(r.T, "handed over", run.got, map[string]string{"/opts-out": "changed", "/refused": "changed"})
		equal(r.T, "pages that are still kept", strings.Count(storedIn(r.T, dir), "until later"), 0)
	})
}

func TestRevalidationGivesOneUsersPageToNoOther(t *testing.T) {
	// This site gives every user the same validator.
	careless := routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		user := r.Header.Get("Authorization") + strings.TrimPrefix(r.Header.Get("Cookie"), "u=") + r.Header.Get("X-Api-Key") + r.Referer()
		testsite.HTML(user, "ETag", `"1"`, "Vary", "referer")(w, r)
	}}
	header := func(name string) func(*rig, string) {
		return func(r *rig, user string) { r.c.OnRequest(func(req *colly.Request) { req.Headers.Set(name, user) }) }
	}
	for name, logIn := range map[string]func(*rig, string){
		"Authorization": header("Authorization"), "a key": header("X-Api-Key"), "Vary": header("Referer"),
		"the jar": func(r *rig, user string) { must(r.T, r.c.SetCookies(site, []*http.Cookie{{Name: "u", Value: user}})) },
		"the transport": func(r *rig, user string) {
			network := r.Transport()
			r.c.WithTransport(roundTripper(func(req *http.Request) (*http.Response, error) {
				req = req.Clone(req.Context())
				req.Header.Set("Authorization", user)
				return network.RoundTrip(req)
			}))
		},
	} {
		simulateAs(t, name, careless, func(r *rig) {
			dir := r.TempDir()
			for _, user := range []string{"ann", "bob", "ann"} {
				run := r.newRun(dir)
				logIn(r, user)
				run.visit("/me")
				_, body, _ := strings.Cut(run.got["/me"], " ")
				equal(r.T, "the page", body, user)
			}
		})
	}
}

func TestRevalidationHasASizeBoundAndAVersionAndOutlivesDamage(t *testing.T) {
	simulate(t, routes{"*": testsite.Tagged(strings.Repeat("x", 1000))}, func(r *rig) {
		dir := r.TempDir()
		r.newRun(dir, extensions.WithRevalidationSize(10_000)).visit(testsite.Numbered("/", 30)...)
		if size := len(storedIn(r.T, dir)); size < 5000 || size > 10_100 {
			r.Errorf("%d bytes are kept", size)
		}

		r.newRun(dir).visit("/cut")
		files, err := filepath.Glob(filepath.Join(dir, "revalidation", "*", "*"))
		must(r.T, err)
		for _, name := range files {
			must(r.T, os.Truncate(name, 900))
		}
		run := r.newRun(dir)
		run.visit("/cut")
		equal(r.T, "a page whose copy is damaged", run.got["/cut"], "new "+strings.Repeat("x", 1000))

		must(r.T, os.WriteFile(filepath.Join(dir, "revalidation.json"), []byte(`{"version":2}`), 0o600))
		_, err = extensions.New(extensions.WithRevalidation(dir))
		wantError(r.T, err, "format 2, which is newer")
	})
}

func TestRevalidationWorksBesideCacheDirAndWithGzip(t *testing.T) {
	simulate(t, routes{"*": testsite.Tagged(gzipped("page"), "Content-Encoding", "gzip")}, func(r *rig) {
		for _, header := range []http.Header{{}, {"Accept-Encoding": {"gzip"}}} {
			dir, cache := r.TempDir(), ""
			for i, want := range []string{"new page", "unchanged page", " page"} {
				if i < 2 {
					cache = r.TempDir() // the last run finds what the 304 left there
				}
				run := r.newRun(dir)
				r.c.CacheDir, r.c.Headers = cache, &header
				run.visit("/p")
				equal(r.T, "the page", run.got["/p"], want)
			}
		}
		equal(r.T, "answers of 304", len(r.pages().Status(304)), 2)
	})
}

func TestAPageIsDownloadedWhenItsValidatorsProveNothing(t *testing.T) {
	const noon = "Sat, 01 Jan 2000 12:00:00 GMT"
	text := "one"
	// Each answers 304 to any condition, as a careless cache does.
	careless := func(with200, with304 []string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match")+r.Header.Get("If-Modified-Since") != "" {
				testsite.Reply(http.StatusNotModified, "", with304...)(w, r)
			} else {
				testsite.HTML(text, with200...)(w, r)
			}
		}
	}
	pages := routes{
		"/other-tag":   careless([]string{"ETag", `"a"`}, []string{"ETag", `"b"`}),
		"/same-second": careless([]string{"Last-Modified", noon, "Date", noon}, nil),
		"/vary-all":    careless([]string{"ETag", `"a"`, "Vary", "*"}, nil),
		"/weakened":    careless([]string{"ETag", `W/"a"`}, []string{"ETag", `"a"`}),
		"/compressed":  careless([]string{"ETag", `"a-gzip"`}, []string{"ETag", `"a"`}),
	}
	simulate(t, pages, func(r *rig) {
		dir, paths := r.TempDir(), []string{"/other-tag", "/same-second", "/vary-all", "/weakened", "/compressed"}
		r.newRun(dir).visit(paths...)
		text = "two"
		run := r.newRun(dir)
		run.visit(paths...)
		equal(r.T, "the second run", run.got, map[string]string{
			"/other-tag": "changed two", "/same-second": "changed two", "/vary-all": "new two", "/weakened": "unchanged one", "/compressed": "unchanged one",
		})
		equal(r.T, "requests ahead of the pace", r.pages()[run.before:].Early(100*time.Millisecond), 0)
	})
}
