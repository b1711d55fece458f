package crawler_test

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestRecordsHaveTheDocumentedFields(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt": robotsTxt("Disallow: /4"),
		"/0":          testsite.HTML("<title> A &amp;\n\x1b[2J B</title>"),
		"/1":          testsite.Redirect("/empty"),
		"/empty":      testsite.Text(""),
		"/2":          http.NotFound,
		"/3":          testsite.Reply(500, "oops"),
		"/5":          testsite.HTML(`<meta name="robots" content="noai">`),
		"/6":          testsite.Reply(200, "%PDF", "Content-Type", "application/pdf"),
		"/7":          testsite.Reply(203, "copy", "Content-Type", "text/plain", "X-Robots-Tag", "noindex"),
		"/8":          testsite.Reply(206, "part", "Content-Type", "text/plain"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		equal(t, "records", r.crawl(testsite.Numbered(home, 9)...).output,
			`{"url":"http://a.test/0","outcome":"read","status":200,"content_type":"text/html","bytes":30,"title":"A & �[2J B","sha256":"d2694a104ce950f6a3dffe2bd493e86f04182192bf6e7985694bc62a62c9f4b6","depth":0,"fetched_at":"2000-01-01T00:00:00Z","charset":"utf-8"}
{"url":"http://a.test/1","final_url":"http://a.test/empty","outcome":"read","status":200,"content_type":"text/plain","bytes":0,"sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","depth":0,"fetched_at":"2000-01-01T00:00:00Z","charset":"utf-8"}
{"url":"http://a.test/2","outcome":"failed","status":404,"reason":"http-status","error":"404 Not Found","depth":0,"fetched_at":"2000-01-01T00:00:00Z"}
{"url":"http://a.test/4","outcome":"skipped","reason":"robots","evidence":"robots.txt line 2: Disallow: /4","depth":0}
{"url":"http://a.test/5","outcome":"skipped","reason":"noai","evidence":"noai in a meta tag","signals":[{"name":"noai","source":"meta","skips":true}],"depth":0}
{"url":"http://a.test/6","outcome":"skipped","status":200,"content_type":"application/pdf","reason":"content-type","depth":0,"fetched_at":"2000-01-01T00:00:00Z"}
{"url":"http://a.test/7","outcome":"read","status":203,"content_type":"text/plain","bytes":4,"signals":[{"name":"noindex","source":"header"}],"sha256":"6f5a6034e770acbfb3f797e6a7eb7948d470d45f9928f92b7d72dc7c45e6d0cd","depth":0,"fetched_at":"2000-01-01T00:00:00Z","charset":"utf-8"}
{"url":"http://a.test/8","outcome":"failed","status":206,"reason":"http-status","error":"206 Partial Content","depth":0,"fetched_at":"2000-01-01T00:00:01Z"}
{"url":"http://a.test/3","outcome":"failed","status":500,"reason":"http-status","error":"500 Internal Server Error","retryable":true,"depth":0,"fetched_at":"2000-01-01T00:00:01Z"}
`)
	})
}

func TestNoLinkIsFollowedFromANofollowOrSkippedPage(t *testing.T) {
	const link = `<a href="/behind">x</a>`
	site := testsite.Routes{
		"/0": testsite.HTML(link + `<meta name="robots" content="nofollow">`),
		"/1": testsite.HTML(link, "X-Robots-Tag", "none"),
		"/2": testsite.HTML(link, "X-Robots-Tag", "noai"),
		"/3": testsite.Reply(404, link, "Content-Type", "text/html"),
		"/4": testsite.Text(link),
		"/5": testsite.HTML(`<a href="/open">x</a>`, "X-Robots-Tag", "otherbot: nofollow"),
	}
	onSite(t, site, func(_ *testing.T, r *rig) {
		r.crawl(testsite.Numbered(home, 6)...).
			want(ends{"/0": "read", "/1": "read", "/2": "noai", "/3": "http-status", "/4": "read", "/5": "read", "/open": "read"})
	})
}

func TestObserveOnlyReadsAndCountsWhatWouldBeSkipped(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.HTML("x", "X-Robots-Tag", "noai")}, func(t *testing.T, r *rig) {
		r.ObserveOnly = true
		res := r.crawl(home)
		res.want(ends{"/": "read"})
		equal(t, "observed", res.stats.Observed["noai"], 1)
		equal(t, "signals", len(res.record("/").Signals), 1)
	})
}

func TestAPurposeSkipsPagesWithoutARequestOrAShareOfTheCap(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt":              robotsTxt("Content-Signal: /0 ai-train=no", "Allow: /"),
		"/.well-known/tdmrep.json": testsite.Text(`[{"location":"/2","tdm-reservation":1}]`),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPages = 2
		r.OptOut.Purposes = []optout.Purpose{optout.AITrain}
		r.crawl(testsite.Numbered(home, 3)...).want(ends{"/0": "content-signal", "/1": "read", "/2": "tdm-reservation"})
		wantPaths(t, r.pages().Path("/0"))
	})
}

func TestUnwantedDownloadsStopAtTheHeaders(t *testing.T) {
	for reason, header := range map[string][]string{
		"content-type": {"Content-Type", "video/mp4"},
		"noai":         {"Content-Type", "image/png", "X-Robots-Tag", "noai"},
		"too-large":    {"Content-Type", "text/plain", "Content-Length", "99999999"},
	} {
		sent := 0
		onSite(t, testsite.Routes{"/": endless(&sent, time.Millisecond, strings.Repeat("x", 8<<10), header...)}, func(t *testing.T, r *rig) {
			r.Accept = crawler.Accept{"image/*"}
			r.crawl(home).want(ends{"/": reason})
			if synctest.Wait(); sent > 32<<10 {
				t.Errorf("%s: the server sent %d bytes", reason, sent)
			}
		})
	}
}

func TestAcceptAddsKindsToHTMLAndText(t *testing.T) {
	typed := func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = r.URL.Query()["type"]
		_, _ = w.Write([]byte("%PDF-1.4"))
	}
	for _, c := range []struct{ accept, contentType, want string }{
		{"zip", "type=application/xhtml%2Bxml", "read"},
		{"zip", "type=TEXT/CSV", "read"},
		{"zip", "type=application/pdf", "content-type"},
		{"zip", "none", "content-type"},
		{"pdf", "none", "read"},
		{".PDF", "type=application/pdf%3Bv=1", "read"},
		{"image", "type=image/webp", "read"},
		{"json", "type=application/ld%2Bjson", "read"},
		{"font/woff2", "type=font/woff2", "read"},
		{"all", "type=x/y", "read"},
	} {
		onSite(t, testsite.Routes{"/": typed}, func(t *testing.T, r *rig) {
			var err error
			r.Accept, err = crawler.ParseAccept([]string{c.accept})
			must(t, err)
			r.crawl(home + "?" + c.contentType).want(ends{"/?" + c.contentType: c.want})
		})
	}
}

func TestAPageOverALimitFailsAndTheCrawlGoesOn(t *testing.T) {
	const limit = 1 << 16
	site := testsite.Routes{
		"/0": testsite.HTML(strings.Repeat("x", limit+1)),
		"/1": endless(new(0), 0, strings.Repeat("x", 4096), "Content-Type", "text/html"),
		"/2": testsite.HTML(gzipped(strings.Repeat("x", 10*limit)), "Content-Encoding", "gzip"),
		"/3": endless(new(0), time.Second, "x", "Content-Type", "text/html"),
		"/4": testsite.HTML("x", "X-Padding", strings.Repeat("x", 300<<10)),
		"/5": testsite.HTML(strings.Repeat("x", limit)),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPageSize, r.OutDir = limit, t.TempDir()
		res := r.crawl(testsite.Numbered(home, 6)...)
		res.want(ends{"/0": "too-large", "/1": "too-large", "/2": "too-large", "/3": "timeout", "/4": "error", "/5": "read"})
		equal(t, "files", len(filesIn(t, r.OutDir)), 1)
		equal(t, "the message", res.record("/1").Error, "the page is over the size limit of 65536 bytes")
		if res.took > 3*r.Timeout+2*time.Second {
			t.Errorf("took %v", res.took)
		}
	})
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func TestOutHoldsPagesAsSentAndNothingOfASkippedOne(t *testing.T) {
	const latin1 = "<title>caf\xe9</title>"
	archive := gzipped("an archive")
	site := testsite.Routes{
		"/0": testsite.Reply(200, latin1, "Content-Type", "text/html; charset=iso-8859-1"),
		"/1": testsite.Reply(200, archive, "Content-Type", "application/gzip"),
		"/2": testsite.HTML(gzipped("squeezed"), "Content-Encoding", "gzip"),
		"/3": testsite.HTML(`private <meta name="robots" content="noai">`),
		"/4": testsite.Reply(200, "private", "Content-Type", "image/png"),
		"/5": http.NotFound,
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.OutDir, r.Accept = t.TempDir(), crawler.Accept{"application/gzip"}
		res, files := r.crawl(testsite.Numbered(home, 6)...), filesIn(t, r.OutDir)
		equal(t, "files", len(files), 3)
		for path, want := range map[string]string{"/0": latin1, "/1": archive, "/2": "squeezed"} {
			equal(t, path, files[res.record(path).File], want)
		}
		equal(t, "title", res.record("/0").Title, "café")
	})
}

func TestAPageThatProvesTooLargeKeepsItsStatusItsOptOutAndItsUseAsASitemap(t *testing.T) {
	padding := strings.Repeat(" ", 1<<17) // so long that it is sent without a Content-Length
	site := testsite.Routes{
		"/page": testsite.HTML(padding), "/noai": testsite.HTML(`<meta name="robots" content="noai">` + padding), "/listed": testsite.Page(),
		"/big-sitemap.xml": testsite.Reply(200, "<urlset><url><loc>"+home+"listed</loc></url>"+padding+"</urlset>", "Content-Type", "text/xml"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPageSize = 1 << 16
		res := r.crawl(home+"page", home+"noai", home+"big-sitemap.xml")
		res.want(ends{"/page": "too-large", "/noai": "noai", "/big-sitemap.xml": "too-large", "/listed": "read"})
		equal(t, "status", res.record("/page").Status, 200)
	})
}

func TestNoContentTypeMakesCollyRecodeAPage(t *testing.T) {
	for _, contentType := range []string{"text/ccharsetharset", "text/charset=koi8-r", "text/plain; charset=utf-16"} {
		onSite(t, testsite.Routes{"/": testsite.Reply(200, "caf\xe9", "Content-Type", contentType)}, func(t *testing.T, r *rig) {
			r.OutDir = t.TempDir()
			file := r.crawl(home).record("/").File
			equal(t, contentType, filesIn(t, r.OutDir)[file], "caf\xe9")
		})
	}
}
