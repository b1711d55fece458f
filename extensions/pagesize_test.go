package extensions_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const pageLimit = 100_000

func repeatForever(chunk string, sent *atomic.Int64, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		testsite.Reply(200, "", header...)(w, req)
		for {
			if _, err := io.WriteString(w, chunk); err != nil {
				return
			}
			sent.Add(int64(len(chunk)))
		}
	}
}

func endlessBody(sent *atomic.Int64, header ...string) http.HandlerFunc {
	return repeatForever(strings.Repeat("x", 8<<10), sent, header...)
}

func TestAPageOverTheSizeLimitFailsAndTheCrawlGoesOn(t *testing.T) {
	var sent atomic.Int64
	bomb, nothing := gzipped(strings.Repeat("x", 50*pageLimit)), gzipped("")
	for path, page := range map[string]http.HandlerFunc{
		"/one-byte-over": testsite.Text(strings.Repeat("x", pageLimit+1)),
		"/declared":      testsite.Reply(200, "", "Content-Length", "1000000000"),
		"/endless.html":  endlessBody(&sent, "Content-Type", "text/html"),
		"/endless.txt":   endlessBody(&sent, "Content-Type", "text/plain"),
		"/bomb":          testsite.HTML(bomb, "Content-Encoding", "gzip"),
		"/bomb.xml.gz":   testsite.Text(bomb),
		"/bomb-redirect": testsite.Reply(302, bomb, "Content-Encoding", "gzip", "Location", "/b"),
		"/bomb-choices":  testsite.Reply(300, bomb, "Content-Encoding", "gzip", "Location", "/b"),
		"/empty.xml.gz":  repeatForever(strings.Repeat(nothing, 100), &sent),
	} {
		for _, accept := range []string{"", "gzip"} {
			simulateAs(t, path+"/"+accept, routes{path: page}, func(r *rig) {
				if accept != "" {
					r.c.Headers = &http.Header{"Accept-Encoding": {accept}}
				}
				r.c.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
				r.polite(extensions.WithMaxPageSize(pageLimit))
				sent.Store(0)
				err := r.c.Visit(site + path)
				if !errors.Is(err, extensions.ErrPageTooLarge) || extensions.Retryable(err) {
					r.Errorf("got %v, want a lasting ErrPageTooLarge", err)
				}
				r.visit("/a")
				r.wantRead("/a")
				equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"too-large": 1})
				equal(r.T, "the download stopped", sent.Load() < 2*pageLimit, true)
			})
		}
	}
}

func TestAPageAtTheSizeLimitArrivesWholeAndInflated(t *testing.T) {
	text := strings.Repeat("x", pageLimit)
	for path, page := range map[string]http.HandlerFunc{
		"/plain":        testsite.HTML(text),
		"/gzip":         testsite.HTML(gzipped(text), "Content-Encoding", "gzip"),
		"/brotli":       testsite.HTML(inBrotli(text), "Content-Encoding", "br"),
		"/mislabelled":  testsite.HTML(text, "Content-Encoding", "UTF-8"),
		"/gzip.xml.gz":  testsite.Text(gzipped(text)),
		"/plain.xml.gz": testsite.Text(text),
	} {
		simulateAs(t, path, routes{path: page}, func(r *rig) {
			r.c.MaxBodySize, r.c.Headers = 10, &http.Header{"Accept-Encoding": {"gzip, br"}}
			r.polite(extensions.WithMaxPageSize(pageLimit))
			must(r.T, r.c.Clone().Head(site+path))
			equal(r.T, "whole", bodyOf(r.T, r.c.Clone(), site+path) == text, true)
		})
	}
}

func TestManyLargePagesAtOnceAllArriveInBoundedMemory(t *testing.T) {
	const hosts, chunks = 40, 32
	chunk := strings.Repeat("x", 64<<10)
	var held, peak atomic.Int64
	simulate(t, routes{"/big": func(w http.ResponseWriter, _ *http.Request) {
		defer held.Add(-int64(chunks * len(chunk)))
		for range chunks {
			_, _ = io.WriteString(w, chunk)
			if now := held.Add(int64(len(chunk))); now > peak.Load() {
				peak.Store(now)
			}
			time.Sleep(time.Millisecond)
		}
	}}, func(r *rig) {
		r.c.Async = true
		r.polite(extensions.WithMaxPageSize(chunks * len(chunk)))
		r.c.OnResponse(func(resp *colly.Response) { equal(r.T, "size", len(resp.Body), chunks*len(chunk)) })
		for i := range hosts {
			must(r.T, r.c.Visit(fmt.Sprintf("http://host%d.test/big", i)))
		}
		r.c.Wait()
		r.wantCounts(counts{read: hosts})
		if peak.Load() > 32<<20 {
			r.Errorf("%d MiB of the 80 were under way at once", peak.Load()>>20)
		}
	})
}

func TestAPageThatMaxBodySizeCutsShortGetsAWarning(t *testing.T) {
	simulate(t, routes{"/big": testsite.HTML(strings.Repeat("x", 200))}, func(r *rig) {
		r.c.MaxBodySize = 100
		r.polite()
		r.visit("/big")
		equal(r.T, "warnings", r.warnings("limit"), []string{"site.test page-size"})
	})
}
