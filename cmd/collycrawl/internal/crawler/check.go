package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// Report says whether and how fast one URL may be fetched. Fields are only ever added.
type Report struct {
	URL     string `json:"url"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule"`
	Line    int    `json:"line"`
	// CrawlDelay is in seconds, after the cut, and Interval is the time between requests.
	CrawlDelay float64 `json:"crawl_delay_s"`
	Interval   float64 `json:"interval_s"`
	// AskedCrawlDelay is the site's own figure, if that was cut.
	AskedCrawlDelay float64 `json:"asked_crawl_delay_s,omitempty"`

	Verdict   string   `json:"verdict"`
	Group     string   `json:"group"`
	GroupLine int      `json:"group_line"`
	Note      string   `json:"note,omitempty"`
	Error     string   `json:"error,omitempty"`
	Sitemaps  []string `json:"sitemaps"`

	// Status is the page's. Without one, PageNote says why it was not fetched.
	Status   int            `json:"status,omitempty"`
	FinalURL string         `json:"final_url,omitempty"`
	PageNote string         `json:"page_note,omitempty"`
	Signals  optout.Signals `json:"signals"`
	// TDMRepNote says why tdmrep.json was not read, which may hold a reservation.
	TDMRepNote string `json:"tdmrep_note,omitempty"`
	// Skip is the reason for which a crawl would skip the page although robots.txt allows it.
	Skip string `json:"skip,omitempty"`

	// Settings are those that hold for the URL, under --config.
	Settings []Setting `json:"settings,omitempty"`
}

// Check is what only the check command can choose.
type Check struct {
	// File, if set, is judged in place of the site's robots.txt, and no network is used.
	File          *robots.File
	MaxCrawlDelay time.Duration
	// Wait is the longest wait for a page's turn.
	Wait time.Duration

	tdmRep *optout.TDMRepCache
}

// Run reports on each URL in turn, until report fails or ctx ends.
func (check Check) Run(ctx context.Context, cfg Config, targets []*url.URL, report func(*Report) error) error {
	cfg.ObserveOnly, cfg.Retries = true, 0 // so that nothing is waited out
	c, err := newCollector(&cfg)
	if err != nil {
		return err
	}
	c.Context = limits.WithPatience(ctx, check.Wait)
	check.tdmRep = optout.NewTDMRepCache()
	hosts := map[string]bool{}
	bare := make([]*url.URL, len(targets))
	for i, u := range targets {
		bare[i], hosts[urls.Host(u)] = c.addOrigin(u), true
	}
	if err := c.guard(hosts); err != nil {
		return err
	}
	for _, u := range bare {
		r := check.one(c, u)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := report(r); err != nil {
			return err
		}
	}
	return nil
}

func (check Check) one(c *collector, u *url.URL) *Report {
	var verdict robots.Verdict
	policy := c.cfg.OptOut
	if check.File != nil {
		verdict = check.File.Test(u.String(), policy.Agents...)
	} else {
		verdict = c.robots(u)
	}
	delay := min(verdict.CrawlDelay, check.MaxCrawlDelay)
	r := &Report{
		URL: u.String(), Allowed: verdict.Decision == robots.Allowed, Verdict: verdict.Decision.String(),
		Rule: verdict.Rule, Line: verdict.Line, Group: verdict.Group, GroupLine: verdict.GroupLine, Note: verdict.Note,
		CrawlDelay: delay.Seconds(), Sitemaps: []string{},
		Signals: policy.BeforeRequest(optout.Site{Path: u.RequestURI(), ContentSignals: verdict.ContentSignals, ContentUsage: verdict.ContentUsage}),
	}
	if verdict.CrawlDelay > delay {
		r.AskedCrawlDelay = verdict.CrawlDelay.Seconds()
	}
	if verdict.Err != nil {
		r.Error = errorText(verdict.Err)
	}
	for _, named := range verdict.Sitemaps {
		if sitemap, err := urls.Resolve(urls.Origin(u), named); err == nil {
			r.Sitemaps = append(r.Sitemaps, safetext.URL(sitemap))
		}
	}
	switch _, skipped := r.Signals.Skip(); {
	case check.File != nil:
		r.PageNote = "--robots-file uses no network"
	case verdict.Decision == robots.Unknown:
		r.PageNote = "robots.txt could not be fetched"
	case !r.Allowed || skipped:
		r.PageNote = "robots.txt does not allow it"
	default:
		r.fetchPage(c, u)
		if !policy.NeedsTDMRep() { // otherwise it is read before the page
			check.readTDMRep(c, u, r)
		}
	}
	if signal, skips := r.Signals.Skip(); skips {
		r.Skip = signal.Name
	}
	if r.Signals == nil {
		r.Signals = optout.Signals{}
	}
	r.Interval = max(delay, c.crawl.Limiter().Status(urls.Host(u)).Interval).Seconds()
	return r
}

// fetchPage asks for a page, and stops at its headers. By then its meta tags have been read.
func (r *Report) fetchPage(c *collector, u *url.URL) {
	c.SetRedirectHandler(func(req *http.Request, via []*http.Request) error {
		err := c.prepareHop(req, via)
		if err == nil {
			r.FinalURL = safetext.URL(req.URL)
		}
		return err
	})
	page := c.crawl.Clone(c.Collector)
	page.OnResponseHeaders(func(resp *colly.Response) {
		if r.Status = resp.StatusCode; r.Status/100 == 2 {
			r.Signals = c.crawl.Signals(resp)
		}
		resp.Request.Abort()
	})
	err := page.Request(http.MethodGet, u.String(), nil, nil, c.header(u))
	if skip, ok := errors.AsType[*extensions.SkipError](err); ok {
		r.Skip = skip.Reason
	}
	if r.Status == 0 {
		r.PageNote = whyUnread(err)
	}
}

// readTDMRep adds what tdmrep.json says of u. Without an AI purpose a crawl does not ask for that file, so it skips nothing.
func (check Check) readTDMRep(c *collector, u *url.URL, r *Report) {
	site := optout.Site{Path: u.RequestURI()}
	client, err := c.crawl.Client(c.Collector)
	if err == nil {
		site.TDMRep, err = check.tdmRep.For(c.request(u), client.Transport)
	}
	if err != nil {
		r.TDMRepNote = whyUnread(err)
	}
	reporter := optout.Policy{Purposes: []optout.Purpose{optout.AITrain}, IgnoreAI: true}
	r.Signals = append(r.Signals, reporter.Page(site, nil, nil)...)
}

func whyUnread(err error) string {
	if paced, ok := errors.AsType[*limits.Error](err); ok && paced.Deferred() {
		return fmt.Sprintf("its turn is %v away; a longer --wait fetches it", time.Until(paced.RetryAt).Round(time.Second))
	}
	return errorText(err)
}
