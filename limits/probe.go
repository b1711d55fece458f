package limits

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// servedPages are pages that a host delivered lately, to be asked for again as probes.
type servedPages struct {
	gavePage bool // the host has served a page, even if none is fit to be a probe
	// Two, so that one which breaks does not make a healthy host look sick.
	best, other servedPage
}

type servedPage struct {
	url  string
	rank int
}

// The ranks of a page as a probe.
const (
	rankCached = iota // a CDN would answer for it although the host is down
	rankRedirected
	rankPage
	rankRoot
)

func rankOf(req *http.Request, header http.Header) int {
	switch {
	case rateheader.FromCache(header) || strings.Contains(strings.ToUpper(header.Get("Cf-Cache-Status")+header.Get("X-Cache")), "HIT"):
		return rankCached
	case req.URL.Path == "/" || req.URL.Path == "":
		return rankRoot
	case req.Response != nil:
		return rankRedirected
	}
	return rankPage
}

func (p *servedPages) add(page servedPage) {
	switch {
	case page.url == p.best.url:
		p.best = page
	case page.rank >= p.best.rank:
		p.best, p.other = page, p.best
	case page.rank >= p.other.rank || page.url == p.other.url:
		p.other = page
	}
	if p.other.rank > p.best.rank {
		p.best, p.other = p.other, p.best
	}
}

func (p *servedPages) remove(address string) {
	if p.other.url == address {
		p.other = servedPage{}
	}
	if p.best.url == address {
		p.best, p.other = p.other, servedPage{}
	}
}

// next returns the page for a probe after so many have failed. Every fourth is the other one.
func (p *servedPages) next(failed int) string {
	if failed%4 == 3 && p.other.url != "" && p.other.rank != rankCached {
		return p.other.url
	}
	return p.best.url
}

// noteServed remembers a page that was delivered whole.
func (h *host) noteServed(req *http.Request, status int, header http.Header) {
	h.mu.Lock()
	defer h.mu.Unlock()
	isGet := req.Method == http.MethodGet || req.Method == ""
	if isGet && status == http.StatusOK && req.URL.RawQuery == "" && !req.URL.ForceQuery {
		page := url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: req.URL.Path, RawPath: req.URL.RawPath}
		h.served.add(servedPage{page.String(), rankOf(req, header)})
	}
}

// probeFor returns the page to ask for in this turn in place of the request, or "".
func (t *Turn) probeFor(attempts *retry.Attempts) string {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	health := &h.record.Health
	attempts.Refund(health.Outages)
	if page := h.served.next(health.Probes); page != "" && attempts.NeedsProbe(health.NeedsProbe(), health.Bad > 0) {
		return page
	}
	return ""
}

// probe uses req's turn to ask for page. It carries req's credentials only to the same origin.
// The answer goes to the host's record, and not to the caller.
func (t *Transport) probe(req *http.Request, page string, turn *Turn, attempts *retry.Attempts) {
	u, _ := url.Parse(page) // noteServed has written it
	probe := sidefile.NewGet(u)
	probe.Header = redirect.OnlyUserAgent(req.Header)
	if urls.Origin(u) == urls.Origin(req.URL) {
		probe = sidefile.NewRequest(req, "")
		probe.URL = u
	}
	probe.Header = probe.Header.Clone()
	probe.Header.Set("Accept", cmp.Or(req.Header.Get("Accept"), "*/*"))
	probe.Header.Set("Cache-Control", "no-cache")
	probe = probe.WithContext(req.Context())

	sent := t.send(probe, turn)
	defer sent.discard()
	if sent.isOurs() {
		if !sent.cancelled && !errors.Is(sent.err, retry.ErrUnanswered) && !filelimit.Exhausted(sent.err) {
			turn.host.dropServed(page) // the user's transport will not send it
		}
		return
	}
	reply := turn.read(probe, sent)
	reply.Probe, reply.Served, reply.Inconclusive = true, false, false
	turn.observe(reply)
	if reply.Trouble != "" || reply.Throttle {
		return
	}
	attempts.ProbePassed()
	if sent.resp.StatusCode == http.StatusOK {
		turn.host.noteServed(probe, http.StatusOK, sent.resp.Header)
	} else {
		turn.host.dropServed(page)
	}
}

func (h *host) dropServed(page string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.served.remove(page)
}
