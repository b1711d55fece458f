package console

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

const sitemapsShown = 10

// Report writes the check of one URL.
func Report(w io.Writer, r *crawler.Report) error {
	var out strings.Builder
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&out, "  %-9s %s\n", label, text)
		}
	}
	fmt.Fprintln(&out, r.URL)
	if r.Skip != "" && r.Allowed {
		row("verdict", "allowed by robots.txt, but a crawl skips it ("+r.Skip+")")
	} else {
		row("verdict", r.Verdict)
	}
	row("error", r.Error)
	if r.Group != "" {
		row("group", fmt.Sprintf("User-agent: %s (line %d)", r.Group, r.GroupLine))
	}
	if r.Rule != "" {
		row("rule", fmt.Sprintf("%s (line %d)", r.Rule, r.Line))
	} else if r.Error == "" {
		row("rule", "none matches")
	}
	row("note", r.Note)
	row("pace", pace(r))
	for i, sitemap := range r.Sitemaps {
		if i == sitemapsShown {
			row("sitemap", fmt.Sprintf("and %d more; --json lists all", len(r.Sitemaps)-i))
			break
		}
		row("sitemap", sitemap)
	}
	row("redirect", r.FinalURL)
	if r.Status != 0 {
		row("page", fmt.Sprint("status ", r.Status))
	} else {
		row("page", "not read: "+r.PageNote)
	}
	for _, signal := range r.Signals {
		switch {
		case signal.Skips:
			row("opt-out", signal.String())
		case signal.Name == optout.TDMReservation && signal.Source == optout.SourceTDMRep:
			row("signal", signal.String()+"; a crawl obeys it with --purpose ai-input or ai-train")
		default:
			row("signal", signal.String())
		}
	}
	if r.TDMRepNote != "" {
		row("tdmrep", "not read: "+r.TDMRepNote)
	}
	if len(r.Signals) == 0 && r.Status/100 == 2 {
		row("opt-out", "none")
	}
	for _, s := range r.Settings {
		row("setting", safetext.Clean(fmt.Sprintf("%s = %s (%s)", s.Name, cmp.Or(strings.Join(s.Values, ", "), "none"), s.From), 4096))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func pace(r *crawler.Report) string {
	text := fmt.Sprintf("one request every %.4g s", r.Interval)
	if r.Interval < 1 {
		text = fmt.Sprintf("%.3g requests a second", 1/r.Interval)
	}
	if r.AskedCrawlDelay > 0 {
		text += fmt.Sprintf(" (the site asks for a Crawl-delay of %.6g s, which --max-crawl-delay cuts to %.6g s)", r.AskedCrawlDelay, r.CrawlDelay)
	} else if r.CrawlDelay > 0 {
		text += fmt.Sprintf(" (Crawl-delay %.4g s)", r.CrawlDelay)
	}
	return text
}
