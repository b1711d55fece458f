package crawler

import (
	"fmt"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// fewPages is the most pages that a crawl reads and still counts as having ended too soon.
const fewPages = 2

// hints says why a crawl ended after a page or two, and what to try. Each is a line that is safe to print.
func (c *Crawler) hints() (hints []string) {
	stats := c.Stats()
	if stats.Read > fewPages || stats.Queued > 0 {
		return nil
	}
	c.ends.mu.Lock()
	defer c.ends.mu.Unlock()
	hintIf := func(applies bool, hint string) {
		if applies {
			hints = append(hints, hint)
		}
	}
	hintIf(stats.SkippedBy[reasonNoContent] > 0,
		"Some pages had no content. Check --select against one of them; a page that JavaScript fills stays empty.")
	if c.cfg.MaxDepth == 0 {
		return hints
	}
	if target, err := url.Parse(c.ends.redirectedTo); err == nil && target.Host != "" && !c.scope.contains(urls.Host(target)) {
		hintIf(true, fmt.Sprintf("The site has moved to another domain. To crawl it there, name %s", safetext.URL(target)))
	}
	hintIf(stats.Dropped[reasonNofollow] > 0,
		"The start page says nofollow, or its links do, so they were not followed. --ignore-nofollow follows them.")
	hintIf(stats.Dropped[reasonExcluded] > 0, c.filterHint())
	hintIf(stats.Dropped[reasonNoParent] > 0, "Links lead out of the start URL's folder. Start higher up, or leave out --no-parent.")
	if hints != nil || c.ends.anyFound || stats.Read == 0 {
		return hints
	}
	hintIf(c.ends.otherHost != "", fmt.Sprintf(
		"The start page links only to other hosts, most often to %s. If the site is there, name that host.", safetext.Clean(c.ends.otherHost, 256)))
	hintIf(len(stats.Dropped) == 0 && !c.counts.resumed, "No links were found. Those that JavaScript adds are not seen; --urls FILE takes a list of pages.")
	return hints
}

// filterHint needs c.ends.mu.
func (c *Crawler) filterHint() string {
	const advice = " It is tried on the whole URL, and must also match the pages that lead to those you want."
	switch {
	case len(c.cfg.Include) == 0:
		return "--exclude left links out. It matches anywhere in the whole URL, host included."
	case len(c.cfg.Exclude) > 0:
		return "--exclude or --include left links out. Both match anywhere in the whole URL."
	case c.ends.anyFound:
		return "--include matched few links." + advice
	}
	return "--include matched nothing." + advice
}

// noteOtherHost remembers where a start page's links lead, for a site that has moved without a redirect.
func (c *Crawler) noteOtherHost(links []htmlpage.Link) {
	counts, most := map[string]int{}, ""
	for _, link := range links {
		if !c.scope.contains(link.Host) {
			counts[link.Host]++
		}
		if counts[link.Host] > counts[most] {
			most = link.Host
		}
	}
	c.ends.mu.Lock()
	defer c.ends.mu.Unlock()
	c.ends.otherHost = most
}
