package sitemap_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
)

func site() *url.URL {
	return &url.URL{Scheme: "http", User: url.UserPassword("u", "secret"), Host: "a.test", Path: "/start/here"}
}

func short(u *url.URL) string { return strings.TrimPrefix(u.String(), "http://a.test") }

// web serves files from memory. A number is a status, and "->URL" a redirect.
type web struct {
	files map[string]string
	asked []string
	open  int
}

func (w *web) Do(req *http.Request) (*http.Response, error) {
	return (&http.Client{Transport: w}).Do(req)
}

func (w *web) RoundTrip(req *http.Request) (*http.Response, error) {
	w.asked = append(w.asked, short(req.URL))
	file, ok := w.files[short(req.URL)]
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "text/html")
	if status, err := strconv.Atoi(file); err == nil {
		reply.WriteHeader(status)
	} else if target, isRedirect := strings.CutPrefix(file, "->"); isRedirect {
		http.Redirect(reply, req, target, http.StatusFound)
	} else if !ok {
		http.Error(reply, "<html>Not found", http.StatusNotFound)
	} else {
		_, _ = reply.WriteString(file)
	}
	resp := reply.Result()
	w.open++
	resp.Request, resp.Body = req, countedBody{resp.Body, w}
	return resp, nil
}

type countedBody struct {
	io.Reader
	web *web
}

func (b countedBody) Close() error { b.web.open--; return nil }

type doerFunc func(*http.Request) (*http.Response, error)

func (f doerFunc) Do(req *http.Request) (*http.Response, error) { return f(req) }

func finish(t *testing.T, walk *sitemap.Walk, client sitemap.Doer) (pages string, err error) {
	var got []string
	for walk.Next() != nil {
		err = errors.Join(err, walk.Step(t.Context(), client, func(u *url.URL) { got = append(got, short(u)) }))
	}
	return strings.Join(got, " "), err
}

func TestWalk(t *testing.T) {
	type files = map[string]string
	for _, tc := range []struct {
		name, named           string
		files                 files
		asked, pages, warning string
	}{
		{name: "guessed", files: files{"/sitemap.xml": urlset("http://u:p@A.test/é#x", "/2", "a.test/3", "http://b.test/4")},
			asked: "/sitemap.xml", pages: "/%C3%A9 /2 /3 http://b.test/4"},
		{name: "told by content", named: "/sitemap.php?page=1 plain.xml.gz /zipped.xml /zipped.xml#x",
			files: files{"/sitemap.php?page=1": "\n<?xml version='1.0'?>" + urlset("/1"), "/plain.xml.gz": urlset("/2"), "/zipped.xml": zipped(urlset("/3"))},
			asked: "/sitemap.php?page=1 /plain.xml.gz /zipped.xml", pages: "/1 /2 /3"},
		{name: "loop", named: "/a", files: files{"/a": index("/a", "/b", "/c"), "/b": index("/a", "/c"), "/c": urlset("/1")},
			asked: "/a /b /c", pages: "/1"},
		{name: "redirect", named: "/a /d/b", files: files{"/a": "->/d/b", "/d/b": index("b", "c"), "/d/c": urlset("/1")},
			asked: "/a /d/b /d/c", pages: "/1"},
		{name: "hosts", named: "http://cdn.test/i",
			files:   files{"http://cdn.test/i": index("/a", "http://www.a.test/b", "http://u:secret@b.test/c", "http://x.a.test/"), "http://cdn.test/a": urlset(), "http://www.a.test/b": urlset()},
			asked:   "http://cdn.test/i http://cdn.test/a http://www.a.test/b",
			warning: "sitemap http://cdn.test/i: sitemaps on other hosts passed over: 2 (first: http://b.test/c)"},
		{name: "bad entries", named: "/a", files: files{"/a": urlset("/1", "mailto:a@a.test", "not a url", "/2")},
			asked: "/a", pages: "/1 /2", warning: "sitemap http://a.test/a: bad entries passed over: 2 (first: entry 2: only http and https URLs can be crawled)"},
		{name: "bad Sitemap line", named: "ftp://a.test/a", files: files{"/sitemap.xml": urlset()}, asked: "/sitemap.xml",
			warning: "sitemap http://a.test/sitemap.xml: bad Sitemap lines of robots.txt passed over: 1 (first: only http and https URLs can be crawled)"},
		{name: "missing gzip", named: "/sitemap.xml.gz /b", files: files{"/b": urlset("/1")},
			asked: "/sitemap.xml.gz /b", pages: "/1", warning: "sitemap http://a.test/sitemap.xml.gz: no such sitemap: status 404"},
		{name: "broken index", named: "/a", files: files{"/a": "<sitemapindex><sitemap><loc>/b</loc>", "/b": urlset("/1")},
			asked: "/a /b", pages: "/1", warning: "sitemap http://a.test/a: line 1: the file ends inside <sitemap>"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			client, walk := &web{files: tc.files}, sitemap.NewWalk(site(), strings.Fields(tc.named))
			pages, err := finish(t, walk, client)
			if asked := strings.Join(client.asked, " "); asked != tc.asked || pages != tc.pages || client.open != 0 || !walk.Found() {
				t.Errorf("asked %q, pages %q, %d bodies open, found: %v", asked, pages, client.open, walk.Found())
			}
			if err != nil && err.Error() != tc.warning || err == nil && tc.warning != "" {
				t.Errorf("error = %v, want %q", err, tc.warning)
			}
		})
	}
}

func TestWhatCountsAsMissing(t *testing.T) {
	for reply, want := range map[string]struct{ guessed, named bool }{
		"404": {true, true}, "410": {true, true}, "403": {true, false}, "<html>Home": {true, false}, "": {true, false}, "500": {},
	} {
		for named, missing := range map[string]bool{"": want.guessed, "/sitemap.xml": want.named} {
			walk := sitemap.NewWalk(site(), []string{named})
			_, err := finish(t, walk, &web{files: map[string]string{"/sitemap.xml": reply}})
			if err == nil || errors.Is(err, sitemap.ErrMissing) != missing || walk.Found() {
				t.Errorf("%q named %q: %v, found: %v", reply, named, err, walk.Found())
			}
		}
	}
}

func TestEachLimitIsReportedOnce(t *testing.T) {
	deep := map[string]string{}
	for i := range 10 {
		next := []string{fmt.Sprint("/a", i+1), fmt.Sprint("/b", i+1)}
		deep[fmt.Sprint("/a", i)], deep[fmt.Sprint("/b", i)] = index(next...), index(next...)
	}
	wide := map[string]string{"/a0": index(numbered("/%d", 2*sitemap.MaxFiles)...), "/0": index("/more")}
	for cause, tc := range map[string]struct {
		files   map[string]string
		fetches int
	}{"more than 5 deep": {deep, 1 + 2*sitemap.MaxDepth}, "more than 1000 sitemaps": {wide, sitemap.MaxFiles}} {
		client := &web{files: tc.files}
		_, err := finish(t, sitemap.NewWalk(site(), []string{"/a0"}), client)
		if reports := strings.Count(fmt.Sprint(err), cause); reports != 1 || len(client.asked) != tc.fetches {
			t.Errorf("%s: %d reports and %d fetches", cause, reports, len(client.asked))
		}
	}
}

func TestShortEntriesCannotMultiplyALongAddress(t *testing.T) {
	name := "/" + strings.Repeat("x", 8000) + "/"
	pages, err := finish(t, sitemap.NewWalk(site(), []string{name}), &web{files: map[string]string{name: urlset(numbered("%d", 10_000)...)}})
	if len(pages) > sitemap.MaxSize || !strings.Contains(fmt.Sprint(err), "come to more than 50 MiB") {
		t.Errorf("%d bytes of URLs, %.100v", len(pages), err)
	}
}

func TestAgain(t *testing.T) {
	walk := sitemap.NewWalk(site(), []string{"/a", "/b"})
	walk.Again()
	later := errors.New("later")
	err := walk.Step(t.Context(), doerFunc(func(*http.Request) (*http.Response, error) { return nil, later }), nil)
	if !errors.Is(err, later) || short(walk.Next()) != "/b" {
		t.Fatalf("error = %v, next = %v", err, walk.Next())
	}
	walk.Again()
	walk.Again()
	client := &web{files: map[string]string{"/a": urlset("/1"), "/b": urlset("/2")}}
	if pages, err := finish(t, walk, client); pages != "/1 /2" || err != nil {
		t.Errorf("got %q, %v", pages, err)
	}
	if err := walk.Step(t.Context(), client, nil); err != nil || len(client.asked) != 2 {
		t.Errorf("a finished walk asked %q, %v", client.asked, err)
	}
}

// dripping answers after an hour with one entry, then sends chunk once every gap.
func dripping(chunk string, gap time.Duration, chunks int) doerFunc {
	return func(req *http.Request) (*http.Response, error) {
		time.Sleep(time.Hour)
		body, sender := io.Pipe()
		go func() {
			_, _ = io.WriteString(sender, "<urlset><url><loc>/1</loc></url>")
			for range chunks {
				select {
				case <-req.Context().Done():
					sender.CloseWithError(req.Context().Err())
					return
				case <-time.After(gap):
					_, _ = io.WriteString(sender, chunk)
				}
			}
			_, _ = io.WriteString(sender, "</urlset>")
			sender.Close()
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}
}

func TestSlowBodiesAreCutOff(t *testing.T) {
	big := "<!--" + strings.Repeat(" ", 40<<10) + "-->"
	for _, tc := range []struct {
		client doerFunc
		took   time.Duration
		cause  string
	}{
		{dripping(" ", time.Hour, 1), 30 * time.Second, "too slow: less than 16 KiB in 30s"},
		{dripping(" ", 7*time.Second, 1000), 30 * time.Second, "too slow"},
		{dripping(big, 7*time.Second, 1000), 5 * time.Minute, "did not end within 5m"},
		{dripping(big, 7*time.Second, 10), 70 * time.Second, "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			pages, err := finish(t, sitemap.NewWalk(site(), nil), tc.client)
			if took := time.Since(start) - time.Hour; pages != "/1" || took != tc.took || !strings.Contains(fmt.Sprint(err), tc.cause) {
				t.Errorf("got %q after %v, %v; want %s", pages, took, err, tc.cause)
			}
		})
	}
}

func TestASlowCallerIsNotASlowSite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &web{files: map[string]string{"/sitemap.xml": urlset(numbered("/%d", 3000)...)}}
		if err := sitemap.NewWalk(site(), nil).Step(t.Context(), client, func(*url.URL) { time.Sleep(time.Minute) }); err != nil {
			t.Error(err)
		}
	})
}

func threeFiles() (*web, []string) {
	return &web{files: map[string]string{"/a": urlset("/1", "/2", "/1#x"), "/c": urlset("/2", "/3")}}, []string{"/a", "/b", "/c"}
}

func TestURLsYieldsEachOnceWithNoBodyOpen(t *testing.T) {
	client, named := threeFiles()
	var got []string
	for page, err := range sitemap.URLs(t.Context(), client, site(), named) {
		if client.open != 0 {
			t.Error("a body is open")
		}
		if errors.Is(err, sitemap.ErrMissing) {
			page = "missing"
		}
		got = append(got, strings.TrimPrefix(page, "http://a.test"))
	}
	if got := strings.Join(got, " "); got != "/1 /2 missing /3" {
		t.Errorf("got %q", got)
	}
}

func TestURLsStopsWithTheLoopOrTheContext(t *testing.T) {
	client, named := threeFiles()
	for _, err := range sitemap.URLs(t.Context(), client, site(), named) {
		if err != nil {
			t.Error(err)
		}
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range sitemap.URLs(ctx, client, site(), named) {
		errs = append(errs, err)
		cancel()
	}
	if len(client.asked) != 2 || len(errs) != 2 || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("asked %q, errors %v", client.asked, errs)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, count := range []int{5000, 50_000} {
		locs := numbered("https://example.com/articles/%d.html?lang=en&amp;page=2", count)
		xml := strings.ReplaceAll(urlset(locs...), "</loc>", "</loc><lastmod>2026-01-02</lastmod><priority>0.5</priority>")
		for _, format := range [][2]string{{"xml", xml}, {"gzip", zipped(xml)}, {"text", strings.Join(locs, "\n")}} {
			b.Run(fmt.Sprint(format[0], "/", count), func(b *testing.B) {
				client := &web{files: map[string]string{"/sitemap.xml": format[1]}}
				for b.Loop() {
					got := 0
					if err := sitemap.NewWalk(site(), nil).Step(b.Context(), client, func(*url.URL) { got++ }); err != nil || got != count {
						b.Fatal(got, err)
					}
				}
			})
		}
	}
}
