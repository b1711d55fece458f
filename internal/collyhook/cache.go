package collyhook

import (
	"crypto/sha1"
	"encoding/gob"
	"encoding/hex"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// robotsCheckedHeader is stored with a cached page that robots.txt allowed, so
// that reading it back needs no request. Its value is the version of this mark.
const robotsCheckedHeader = "X-Collycrawl-Robots-Checked"

// checkCache keeps Colly from answering r with a cached page that we would not
// hand over. It must be decided now: a cache hit cannot be aborted.
func (h *Hook) checkCache(c *colly.Collector, r *colly.Request) {
	if !usesCache(c, r.Method, *r.Headers) {
		return
	}
	path := cachePath(c.CacheDir, r.URL)
	cached := readCached(path, c.CacheExpiration)
	if cached == nil {
		return
	}
	refusal := cached.StatusCode == http.StatusTooManyRequests || challenge.InHeader(*cached.Headers) || challenge.InBody(*cached.Headers, cached.Body)
	if refusal && h.Settings().Has(fetch.Pace) {
		if os.Remove(path) != nil { // it stands where the page belongs
			bypassCache(r)
		}
		return
	}
	chain, err := h.ChainFor(c)
	if err != nil || !urls.IsWeb(r.URL) {
		return
	}
	header := *cached.Headers
	if strings.Contains(strings.ToLower(header.Get("Content-Encoding")), "gzip") && !inflate.IsGzip(cached.Body) {
		header.Del("Content-Encoding") // Colly has inflated the body and kept the header
	}
	req := (&http.Request{Method: http.MethodGet, URL: r.URL, Header: *r.Headers}).WithContext(Context(c))
	if signals, ok := chain.Stored(req, header, cached.Body, header.Get(robotsCheckedHeader) != ""); !ok {
		bypassCache(r)
	} else if len(signals) > 0 {
		h.cachedSignals.Put(r, signals)
	}
}

func usesCache(c *colly.Collector, method string, header http.Header) bool {
	return c.CacheDir != "" && method == http.MethodGet && header.Get("Cache-Control") != "no-cache"
}

func cachePath(dir string, u *url.URL) string {
	sum := sha1.Sum([]byte(u.String()))
	name := hex.EncodeToString(sum[:])
	return filepath.Join(dir, name[:2], name)
}

// bypassCache sends r the way of any other request, where the transport has the last word.
func bypassCache(r *colly.Request) { r.Headers.Set("Cache-Control", "no-cache") }

// startCachedVisit does for a cache hit what the transport does for a live page.
func (h *Hook) startCachedVisit(c *colly.Collector, r *colly.Request) *visit {
	v := h.startVisit(c, r)
	v.Signals, _ = h.cachedSignals.Get(r)
	h.ReportSignals(r.URL, v.Signals)
	return v
}

// readCached returns what Colly would answer from the file, or nil.
func readCached(path string, expiry time.Duration) *colly.Response {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || expiry > 0 && time.Since(info.ModTime()) > expiry {
		return nil
	}
	var cached colly.Response
	if gob.NewDecoder(file).Decode(&cached) != nil || cached.Headers == nil {
		return nil
	}
	return &cached
}
