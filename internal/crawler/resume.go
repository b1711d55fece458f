package crawler

import (
	"cmp"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/internal/state"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

func savedURL(item frontier.Item) state.URL {
	return state.URL{ID: item.ID, URL: item.URL, Depth: item.Depth, Bulk: item.Bulk, Named: item.Named, Start: item.Start}
}

// resume opens the state and takes up where it left off.
func (c *Crawler) resume() (err error) {
	limiter := c.fetcher.crawl.Limiter()
	var withTotal []string
	done, pending, lastHost := 0, 0, ""
	c.state, err = state.Open(c.cfg.StateDir, state.Loader{
		Host: func(h state.Host) {
			limiter.Restore(limits.HostStatus{
				Host: h.Name, HoldUntil: h.HoldUntil, HoldFor: h.HoldFor, HoldReason: h.HoldReason,
				CrawlDelay: h.CrawlDelay, SlowedRate: h.SlowedRate, RefusedRate: h.RefusedRate,
			})
		},
		Listing: func(l state.Listing) {
			if c.listed[l.Origin] = true; l.Found {
				withTotal = append(withTotal, hostOf(l.Origin))
			}
		},
		URL: func(u state.URL) {
			host := hostOf(u.URL)
			c.restoreURL(host, u)
			if u.Outcome != "" {
				done++
				return
			}
			if pending++; host != lastHost {
				lastHost = host
				limiter.Restore(limits.HostStatus{Host: host}) // the last run may have asked it a moment ago
			}
		},
	})
	if err != nil {
		return err
	}
	if done+pending > 0 {
		c.cfg.Log.Info().Str("event", "resume").Int("done", done).Int("pending", pending).Msg("resuming the saved crawl")
	}
	for _, host := range withTotal {
		c.tracker.Expect(host, 0)
	}
	limiter.Configure(limits.WithObserver(c.savePace))
	return nil
}

func (c *Crawler) restoreURL(host string, u state.URL) {
	c.lastID.Store(u.ID)
	c.seen.add(u.URL)
	if u.Named {
		c.scope.name(host)
	}
	if u.Outcome == "" {
		c.queue(host, frontier.Item{ID: u.ID, URL: u.URL, Depth: u.Depth, Bulk: u.Bulk, Named: u.Named, Start: u.Start})
		return
	}
	if u.FinalURL != "" {
		c.seen.add(u.FinalURL)
	}
	if progress.Outcome(u.Outcome) == progress.Read || u.Reason == reasonContentType {
		c.fetched.add(cmp.Or(u.FinalURL, u.URL))
	}
	if u.Requested {
		c.frontier.Charge(host)
	}
	c.tracker.Restore(host, progress.Outcome(u.Outcome), u.Reason)
}

// savePace writes a change to a host's pace before anything else happens.
func (c *Crawler) savePace(event limits.Event) {
	// Two requests may report at once, and the later state must be the one that stays.
	c.savingPace.Lock()
	now := c.fetcher.crawl.Limiter().Status(event.Host)
	c.state.PutHost(state.Host{
		Name: now.Host, HoldUntil: now.HoldUntil, HoldFor: now.HoldFor, HoldReason: now.HoldReason,
		CrawlDelay: now.CrawlDelay, SlowedRate: now.SlowedRate, RefusedRate: now.RefusedRate,
	})
	c.savingPace.Unlock()
	c.fail(c.state.Sync())
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "invalid"
	}
	return urls.Host(u)
}
