package extensions

import (
	"bytes"
	"crypto/sha1"
	"encoding/gob"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/urls"
)

// robotsCheckedHeader is stored with a cached page that robots.txt allowed, so
// that reading it back needs no request. Its value is the version of this mark.
const robotsCheckedHeader = "X-Collycrawl-Robots-Checked"

// checkCache keeps Colly from answering r with a cached page that we would not
// hand over. It must be decided now: a cache hit cannot be aborted.
func (cr *Crawl) checkCache(c *colly.Collector, r *colly.Request) {
	if c.CacheDir == "" || r.Method != http.MethodGet || r.Headers.Get("Cache-Control") == "no-cache" {
		return
	}
	sum := sha1.Sum([]byte(r.URL.String()))
	name := hex.EncodeToString(sum[:])
	path := filepath.Join(c.CacheDir, name[:2], name)
	cached := readCached(path, c.CacheExpiration)
	if cached == nil {
		return
	}
	set := cr.settings.Load()
	if cached.StatusCode == http.StatusTooManyRequests && set.has(pluginRateLimit) {
		if os.Remove(path) != nil { // it stands where the page belongs
			bypassCache(r)
		}
		return
	}
	cached.Request = r
	verdict, signals := cr.judgeCached(c, cached)
	if _, optsOut := signals.Skip(); optsOut && !set.observeOnly || set.obeysRobots() && verdict.Decision == robots.Refused {
		bypassCache(r)
	} else if len(signals) > 0 {
		cr.cachedSignals.Put(r, signals)
	}
}

// bypassCache sends r the way of any other request, where the transport has the last word.
func bypassCache(r *colly.Request) { r.Headers.Set("Cache-Control", "no-cache") }

// startCachedVisit does for a cache hit what the transport does for a live page.
func (cr *Crawl) startCachedVisit(c *colly.Collector, r *colly.Request) {
	v := cr.startVisit(c, r)
	cr.visits.setAnswered(r, true)
	v.signals, _ = cr.cachedSignals.Get(r)
	cr.reportSignals(cr.settings.Load(), r.URL, v.signals)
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

// judgeCached fetches robots.txt only for a page that was cached without a check,
// or for a purpose. If it cannot be had, the cache works as it did offline.
func (cr *Crawl) judgeCached(c *colly.Collector, cached *colly.Response) (verdict robots.Verdict, signals optout.Signals) {
	r, _, err := cr.rulesFor(c)
	if err != nil || !urls.IsWeb(cached.Request.URL) {
		return verdict, nil
	}
	req := (&http.Request{Method: http.MethodGet, URL: cached.Request.URL, Header: *cached.Request.Headers}).WithContext(contextOf(c))
	statesPurpose := r.set.has(pluginNoAI) && len(r.set.optOut.Purposes) > 0
	if statesPurpose || r.set.obeysRobots() && cached.Headers.Get(robotsCheckedHeader) == "" {
		verdict = r.robotsVerdict(req)
	} else {
		verdict, _ = r.robotsClient(req).Cached(req)
	}
	if !r.set.has(pluginNoAI) {
		return verdict, nil
	}
	site := siteOf(req, verdict)
	site.TDMRep, _ = r.siteTDMRep(req)

	header := *cached.Headers
	if strings.Contains(strings.ToLower(header.Get("Content-Encoding")), "gzip") && !bytes.HasPrefix(cached.Body, []byte(gzipMagic)) {
		header = header.Clone()
		header.Del("Content-Encoding") // Colly has inflated the body and kept the header
	}
	return verdict, r.policyFor(req).Page(site, header, cached.Body)
}
