package crawler

import (
	"fmt"
	"slices"
	"sync"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/progress"
)

// The reasons for a Gap, besides extensions.ReasonMaxPages.
const (
	gapSitemap = "sitemap"
	gapBadLine = "bad-line"
	gapLinks   = "too-many-links"
)

// Gap is one reason why a crawl lacks pages that belong to it.
type Gap struct {
	Reason string `json:"reason"`
	// Count is of URLs, sitemaps, lines or pages, as Message says.
	Count   int    `json:"count"`
	Message string `json:"message"`
	// Asked is set if the user chose the limit, so that it is no error.
	Asked bool `json:"asked,omitempty"`
}

// gaps holds those that the crawler finds itself. With a store they count for all runs, as failures do.
type gaps struct {
	mu sync.Mutex
	// places holds, by reason, the lines or pages at which something was left out.
	places map[string][]string
}

// maxGapPlaces bounds the memory. More are not counted.
const maxGapPlaces = 1000

func (g *gaps) add(reason, place string) (isNew bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if isNew = len(g.places[reason]) < maxGapPlaces && !slices.Contains(g.places[reason], place); isNew {
		g.places[reason] = append(g.places[reason], place)
	}
	return isNew
}

// noteGap remembers a page or sitemap of which some links were lost.
func (c *Crawler) noteGap(reason, place string) {
	if place = safetext.Clean(secret.Hide(place), 500); c.gaps.add(reason, place) {
		c.note(topicGaps, reason+" "+place)
	}
}

// BadLine takes in a line of the user's list that holds no URL. It is not saved, since each run reads the list anew.
func (c *Crawler) BadLine(number int, err error) {
	c.cfg.Log.Error().Str("event", "bad-line").Int("line", number).Msgf("--urls line %d: %v", number, err)
	c.gaps.add(gapBadLine, fmt.Sprint("line ", number))
}

// incomplete says what the crawl lacks. What a site refuses, or the user's filters leave out, does not belong to it.
func (c *Crawler) incomplete(stats progress.Stats) (all []Gap) {
	if n := stats.Dropped[extensions.ReasonMaxPages] + stats.SkippedBy[extensions.ReasonMaxPages]; n > 0 {
		limit := fmt.Sprint("--max-pages ", c.cfg.MaxPages)
		if c.cfg.DefaultCap {
			limit = fmt.Sprintf("the default cap of %d pages for a domain", c.cfg.MaxPages)
		}
		text := fmt.Sprintf("URLs left out by %s: %d. --max-pages 0 lifts it.", limit, n)
		if len(c.cfg.HostMaxPages) > 0 {
			text = fmt.Sprintf("URLs left out by a site's max-pages or the general one: %d. A max-pages of 0 lifts it.", n)
		}
		all = append(all, Gap{extensions.ReasonMaxPages, n, text, !c.cfg.DefaultCap})
	}
	add := func(reason, what string, places []string) {
		if len(places) > 0 {
			all = append(all, Gap{Reason: reason, Count: len(places), Message: fmt.Sprintf("%s: %d, such as %s", what, len(places), secret.Hide(places[0]))})
		}
	}
	c.gaps.mu.Lock()
	defer c.gaps.mu.Unlock()
	add(gapSitemap, "Sitemaps that could not be read in full", append(c.queue.SitemapFaults(), c.gaps.places[gapSitemap]...))
	add(gapBadLine, "Lines of --urls that hold no URL", c.gaps.places[gapBadLine])
	add(gapLinks, "Pages with more links than the limit", c.gaps.places[gapLinks])
	return all
}

// ShutOut returns how many URLs failed because their site was down or would not let the crawl in.
func (s Summary) ShutOut() int {
	return s.FailedBy[extensions.ReasonGaveUp] + s.FailedBy[extensions.ReasonBlocked] + s.FailedBy[extensions.ReasonChallenge] + s.FailedBy[reasonLoggedOut]
}
