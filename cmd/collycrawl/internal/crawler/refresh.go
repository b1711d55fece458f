package crawler

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// compares reports whether a job's record says what has changed. One that a refresh left for later still does.
func (c *Crawler) compares(t *task) bool { return c.refreshing || t.Lane == scheduler.Refresh }

func (c *Crawler) hasFile(saved *savedPage) bool {
	return c.pages != nil && !saved.StaleFile && saved.Format == c.cfg.Format.id && c.pages.Has(saved.File, saved.FileSize)
}

// askIfChanged sets opts to spare the site a page that has not changed since it was saved.
func (c *Crawler) askIfChanged(key frontier.Key, saved *savedPage, opts *getOptions) {
	if saved.Header == nil || c.pages != nil && !c.hasFile(saved) || saved.Agents != c.agents() || !saved.YoungerThan(c.cfg.RefreshMaxAge) ||
		saved.NoFollow && c.cfg.IgnoreNofollow || saved.Format != c.cfg.Format.id {
		return
	}
	if c.pages == nil && c.cfg.Format.converts() && saved.Round == c.round.Number {
		return // a kill may have lost the record that held its text
	}
	opts.stored, opts.storedBody = &saved.Copy, []byte(saved.Meta)
	if lastmod := c.lastmods.get(key); lastmod != 0 {
		opts.trusted = c.cfg.TrustFreshness && lastmod == saved.Lastmod
	} else {
		opts.trusted = c.cfg.TrustFreshness && saved.IsFresh()
	}
}

// keep completes the record of a page that was read, and saves what the next refresh needs.
func (c *Crawler) keep(t *task, got *response, saved savedPage, record *Record) error {
	key, next := c.pageKey(t.Work.URL), saved
	if got.unchanged {
		record.Bytes, record.SHA256, record.Title, record.Canonical = &saved.Size, saved.SHA256, saved.Title, saved.Canonical
		record.Status, record.Charset, record.bytesSaved = 0, saved.Charset, saved.Size
		if c.pages != nil {
			record.File = saved.File
		}
		t.ReadAgain(saved.Fingerprint, got.Signals)
		if !got.trusted {
			record.Status, next.Copy = http.StatusNotModified, saved.Confirmed(headerToSave(got))
		}
		if saved.NoFollow && !got.Signals.NoFollow() {
			next.Fetched = time.Time{} // its links were never taken
		}
	} else {
		next = savedPage{
			Copy: revalidate.NewCopy(headerToSave(got), record.SHA256, len(got.body)), Meta: metaTags(got.Signals, got.body), Agents: c.agents(), Fingerprint: t.Fingerprint(),
			NoFollow: got.Signals.NoFollow() && !c.cfg.IgnoreNofollow, Title: record.Title, Canonical: record.Canonical,
			Lastmod: saved.Lastmod, Charset: record.Charset, Format: c.cfg.Format.id, File: record.File, FileSize: record.fileSize,
		}
		if c.pages == nil { // a file of an earlier run can still be pruned, but is no longer known to be current
			next.File, next.FileSize, next.StaleFile = saved.File, saved.FileSize, saved.StaleFile || saved.SHA256 != record.SHA256 || saved.Format != next.Format
		}
		if got.lists {
			next.Header = nil // a list's entries are wanted each time, for their lastmod and their sitemaps
		}
	}
	if c.compares(t) {
		record.Change = c.changeOfPage(t, saved, next.Copy)
	}
	next.Lastmod, next.Round, next.Change = cmp.Or(c.lastmods.get(key), next.Lastmod), c.round.Number, record.Change
	return c.savePage(key, next)
}

func (c *Crawler) changeOfPage(t *task, saved savedPage, now revalidate.Copy) revalidate.Change {
	last := lastEndOf(t)
	switch {
	case saved.SHA256 == "" && last.Outcome == progress.Read:
		return revalidate.Changed // for all that we know
	case saved.SHA256 == "":
		return revalidate.New
	case saved.Compare(now) == revalidate.Changed, c.hasMoved(t, last):
		return revalidate.Changed
	case saved.Round == c.round.Number:
		return cmp.Or(saved.Change, revalidate.Unchanged)
	}
	return revalidate.Unchanged
}

// hasMoved reports whether a job's redirects end elsewhere than they did.
func (c *Crawler) hasMoved(t *task, last lastEnd) bool {
	before, err := url.Parse(cmp.Or(last.FinalURL, t.URL))
	return last.Outcome != "" && err == nil && c.pageKey(before) != c.pageKey(t.Work.URL)
}

// followUp queues the page that a job used to redirect to. Other pages may link to it, and be unchanged.
func (c *Crawler) followUp(t *task, record *Record) {
	last := lastEndOf(t)
	if last.FinalURL == "" || record.Retryable || record.isFiltered() || !c.hasMoved(t, last) {
		return
	}
	if before, err := url.Parse(last.FinalURL); err == nil && last.Outcome == progress.Read {
		c.addFound(c.foundJob(last.FinalURL, urls.Host(before), frontier.Bulk, t.Depth), false)
	}
}

// compareUnread completes the record of a URL that gave no page. A failure other than
// a 404 or 410 says nothing of the page, so all that is known of it stays.
func (c *Crawler) compareUnread(t *task, record *Record) error {
	last := lastEndOf(t)
	isGone := record.Outcome == progress.Failed && revalidate.IsGone(record.Status)
	switch {
	case record.Outcome == progress.Failed && !isGone, record.isFiltered():
		return nil
	case record.Reason == fetch.ReasonDuplicate && (last.Outcome != "" && !c.hasMoved(t, last) || t.Work.Hops == 0):
		record.Change = revalidate.Unchanged // two URLs of one page may come in either order
	case last.Outcome == "":
		record.Change = revalidate.New
	case last.Outcome == record.Outcome && last.Reason == record.Reason:
		record.Change = revalidate.Unchanged
	case isGone:
		record.Change = revalidate.Gone
	default:
		record.Change = revalidate.Changed
	}
	// All other evidence is of robots.txt or an opt-out. A mistyped selector must not prune a corpus.
	if !isGone && (record.Evidence == "" || record.Reason == reasonNoContent) {
		return nil
	}
	return c.withdraw(t, record, isGone)
}

// withdraw forgets a page that is gone or has opted out, and with Prune removes its file.
func (c *Crawler) withdraw(t *task, record *Record, isGone bool) error {
	at := t.Work.URL
	saved, err := c.recall(t, at)
	if err != nil || saved.SHA256 == "" && saved.File == "" {
		return err
	}
	if isGone && saved.SHA256 != "" {
		record.Change = revalidate.Gone
	} else if saved.SHA256 != "" {
		record.Change = revalidate.Changed
	}
	if c.cfg.Prune && c.pages != nil && saved.File != "" {
		if !c.pages.Has(saved.File, saved.FileSize) {
			c.fetcher.Warn("prune", t.Host, "").Str("url", safetext.URL(at)).Msg("the page's file is missing or was edited, and is left alone")
		} else if err := c.pages.Remove(saved.File); err != nil {
			return err
		} else {
			record.Pruned, saved.File = saved.File, ""
		}
	}
	return c.savePage(c.pageKey(at), savedPage{File: saved.File, FileSize: saved.FileSize})
}

// recall returns what is known of the page at u. A state from before refreshes has nothing on it, but its file may tell.
func (c *Crawler) recall(t *task, u *url.URL) (savedPage, error) {
	saved, err := c.loadPage(c.pageKey(u))
	if err == nil && saved.SHA256 == "" && saved.File == "" && c.pages != nil && lastEndOf(t).Outcome == progress.Read {
		if name, body := c.pages.Find(u, c.cfg.MaxPageSize); name != "" {
			saved.SHA256, saved.File, saved.FileSize = revalidate.ContentHash(body), name, len(body)
		}
	}
	return saved, err
}
