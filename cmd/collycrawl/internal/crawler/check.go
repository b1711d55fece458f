package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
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
	// Skip is the reason for which a crawl would skip the page although robots.txt allows it.
	Skip string `json:"skip,omitempty"`
}

// Check is what only the check command can choose.
type Check struct {
	// File, if set, is judged in place of the site's robots.txt, and no network is used.
	File          *robots.File
	MaxCrawlDelay time.Duration
	// Wait is the longest wait for a page's turn.
	Wait time.Duration
}

// Run reports on each URL in turn, until report fails or ctx ends.
func (check Check) Run(ctx context.Context, cfg Config, targets []*url.URL, report func(*Report) error) error {
	cfg.Accept = nil
	cfg.Polite.ObserveOnly, cfg.Polite.NeverWaits = true, true
	f, hosts := newFetcher(&cfg), map[string]bool{}
	bare := make([]*url.URL, len(targets))
	for i, u := range targets {
		bare[i], hosts[urls.Host(u)] = f.addOrigin(u), true
	}
	if err := f.connect(hosts); err != nil {
		return err
	}
	for _, u := range bare {
		r := check.one(limits.WithPatience(ctx, check.Wait), f, u)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := report(r); err != nil {
			return err
		}
	}
	return nil
}

func (check Check) one(ctx context.Context, f *fetcher, u *url.URL) *Report {
	var verdict robots.Verdict
	policy := f.cfg.Polite.OptOut
	if check.File != nil {
		verdict = check.File.Test(u.String(), policy.Agents...)
	} else {
		verdict = f.chain.Verdict(f.request(u).WithContext(ctx))
	}
	delay := min(verdict.CrawlDelay, check.MaxCrawlDelay)
	r := &Report{
		URL: u.String(), Allowed: verdict.Decision == robots.Allowed, Verdict: verdict.Decision.String(),
		Rule: verdict.Rule, Line: verdict.Line, Group: verdict.Group, GroupLine: verdict.GroupLine, Note: verdict.Note,
		CrawlDelay: delay.Seconds(), Sitemaps: []string{},
		Signals: policy.BeforeRequest(fetch.SiteOf(u, verdict)),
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
		r.fetchPage(ctx, f, u)
	}
	if signal, skips := r.Signals.Skip(); skips {
		r.Skip = signal.Name
	}
	if r.Signals == nil {
		r.Signals = optout.Signals{}
	}
	r.Interval = max(delay, f.Limiter.Status(urls.Host(u)).Interval).Seconds()
	return r
}

func (r *Report) fetchPage(ctx context.Context, f *fetcher, u *url.URL) {
	redirects := redirect.New(f.request(u), fetch.MaxRedirects)
	got, err := f.get(ctx, redirects, getOptions{})
	for err == nil && got.redirects() {
		if err = redirects.Follow(got.Response); err == nil {
			r.FinalURL = redirects.URL.String()
			got, err = f.get(ctx, redirects, getOptions{})
		}
	}
	if skip, ok := errors.AsType[*fetch.Skip](err); ok {
		r.Skip = skip.Reason
	}
	switch paced, _ := errors.AsType[*limits.Error](err); {
	case paced != nil && paced.Deferred():
		r.PageNote = fmt.Sprintf("its turn is %v away; a longer --wait fetches it", time.Until(paced.RetryAt).Round(time.Second))
	case err != nil:
		r.PageNote = errorText(err)
	case got.ok():
		r.Status, r.Signals = got.StatusCode, got.Signals
	default:
		r.Status = got.StatusCode
	}
}
