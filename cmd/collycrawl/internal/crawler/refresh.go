package crawler

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/progress"
)

// compares reports whether a job's record says what has changed. One that a refresh left for later still does.
func (c *Crawler) compares(p *page) bool { return c.refreshing || p.Data != nil }

func (c *Crawler) hasFile(saved *savedPage) bool {
	return c.pages != nil && !saved.StaleFile && saved.Format == c.cfg.Format.id && c.pages.Has(saved.File, saved.FileSize)
}

// savedCopies is the state as a revalidate.Store. It spares a site the pages that have not changed since they were saved.
type savedCopies struct{ *Crawler }

// Find returns nil if the page is needed in full. deliver reports a state that cannot be read.
func (c savedCopies) Find(req *http.Request) *revalidate.Copy {
	p := pageOf(extensions.TaskIn(req.Context()))
	saved := &p.saved
	if c.recall(p) != nil || saved.Header == nil || c.pages != nil && !c.hasFile(saved) || saved.Agents != c.agents() ||
		!saved.YoungerThan(c.cfg.RefreshMaxAge) || saved.NoFollow && c.cfg.IgnoreNofollow || saved.Format != c.cfg.Format.id {
		return nil
	}
	if c.pages == nil && c.cfg.Format.converts() && saved.Round == c.round.Number {
		return nil // a kill may have lost the record that held its text
	}
	saved.Body = []byte(saved.Meta)
	return &saved.Copy
}

// Trusted goes by the sitemap's lastmod or, without one, by the page's own lifetime.
func (c savedCopies) Trusted(req *http.Request) *revalidate.Copy {
	if !c.cfg.TrustFreshness || c.Find(req) == nil {
		return nil
	}
	p := pageOf(extensions.TaskIn(req.Context()))
	lastmod := c.lastmods.get(c.pageKey(p.at))
	if p.trusted = lastmod == 0 && p.saved.IsFresh() || lastmod != 0 && lastmod == p.saved.Lastmod; !p.trusted {
		return nil
	}
	return &p.saved.Copy
}

// keep completes the record of a page that was read, and saves what the next refresh needs.
func (c *Crawler) keep(p *page, record *Record) error {
	key, saved, next := c.pageKey(p.at), p.saved, p.saved
	if p.unchanged {
		record.Bytes, record.SHA256, record.Title, record.Canonical = &saved.Size, saved.SHA256, saved.Title, saved.Canonical
		record.Status, record.Charset, record.bytesSaved = 0, saved.Charset, saved.Size
		if c.pages != nil {
			record.File = saved.File
		}
		p.Fingerprint = saved.Fingerprint
		if !p.trusted {
			record.Status, next.Copy = http.StatusNotModified, saved.Confirmed(headerToSave(p))
		}
		if saved.NoFollow && !p.signals.NoFollow() {
			next.Fetched = time.Time{} // its links were never taken
		}
	} else {
		next = savedPage{
			Copy: revalidate.NewCopy(headerToSave(p), record.SHA256, len(p.body)), Meta: metaTags(p.signals, p.body), Agents: c.agents(), Fingerprint: p.Fingerprint,
			NoFollow: p.signals.NoFollow() && !c.cfg.IgnoreNofollow, Title: record.Title, Canonical: record.Canonical,
			Lastmod: saved.Lastmod, Charset: record.Charset, Format: c.cfg.Format.id, File: record.File, FileSize: record.fileSize,
		}
		if c.pages == nil { // a file of an earlier run can still be pruned, but is no longer known to be current
			next.File, next.FileSize, next.StaleFile = saved.File, saved.FileSize, saved.StaleFile || saved.SHA256 != record.SHA256 || saved.Format != next.Format
		}
		if p.lists {
			next.Header = nil // a list's entries are wanted each time, for their lastmod and their sitemaps
		}
	}
	if c.compares(p) {
		record.Change = c.changeOfPage(p, saved, next.Copy)
	}
	next.Lastmod, next.Round, next.Change = cmp.Or(c.lastmods.get(key), next.Lastmod), c.round.Number, record.Change
	return c.savePage(key, next)
}

func (c *Crawler) changeOfPage(p *page, saved savedPage, now revalidate.Copy) revalidate.Change {
	last := lastEndOf(p)
	switch {
	case saved.SHA256 == "" && last.Outcome == progress.Read:
		return revalidate.Changed // for all that we know
	case saved.SHA256 == "":
		return revalidate.New
	case saved.Compare(now) == revalidate.Changed, c.hasMoved(p, last):
		return revalidate.Changed
	case saved.Round == c.round.Number:
		return cmp.Or(saved.Change, revalidate.Unchanged)
	}
	return revalidate.Unchanged
}

// hasMoved reports whether a job's redirects end elsewhere than they did.
func (c *Crawler) hasMoved(p *page, last lastEnd) bool {
	before, err := url.Parse(cmp.Or(last.FinalURL, p.URL))
	return last.Outcome != "" && err == nil && c.pageKey(before) != c.pageKey(p.at)
}

// followUp queues the page that a job used to redirect to. Other pages may link to it, and be unchanged.
func (c *Crawler) followUp(p *page, record *Record) {
	last := lastEndOf(p)
	if last.FinalURL == "" || record.Retryable || record.isFiltered() || !c.hasMoved(p, last) {
		return
	}
	if last.Outcome == progress.Read {
		_, _ = c.queue.AddLink(nil, extensions.Link{URL: last.FinalURL, Depth: p.Depth, Bulk: true})
	}
}

// compareUnread completes the record of a URL that gave no page. A failure other than
// a 404 or 410 says nothing of the page, so all that is known of it stays.
func (c *Crawler) compareUnread(p *page, record *Record) error {
	last := lastEndOf(p)
	isGone := record.Outcome == progress.Failed && revalidate.IsGone(record.Status)
	switch {
	case record.Outcome == progress.Failed && !isGone, record.isFiltered():
		return nil
	case record.Reason == extensions.ReasonDuplicate && (last.Outcome != "" && !c.hasMoved(p, last) || p.hops == 0):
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
	return c.withdraw(p, record, isGone)
}

// withdraw forgets a page that is gone or has opted out, and with Prune removes its file.
func (c *Crawler) withdraw(p *page, record *Record, isGone bool) error {
	err := c.recall(p)
	saved := p.saved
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
			c.warn("prune", p.at, "").Msg("the page's file is missing or was edited, and is left alone")
		} else if err := c.pages.Remove(saved.File); err != nil {
			return err
		} else {
			record.Pruned, saved.File = saved.File, ""
		}
	}
	return c.savePage(c.pageKey(p.at), savedPage{File: saved.File, FileSize: saved.FileSize})
}

// recall loads what is known of the page at which a compared job has arrived. A state from
// before refreshes has nothing on it, but its file may tell.
func (c *Crawler) recall(p *page) (err error) {
	if !c.compares(p) || p.savedFor == p.at.String() {
		return nil
	}
	if p.saved, err = c.loadPage(c.pageKey(p.at)); err != nil {
		return err
	}
	if p.savedFor = p.at.String(); p.saved.SHA256 == "" && p.saved.File == "" && c.pages != nil && lastEndOf(p).Outcome == progress.Read {
		if name, body := c.pages.Find(p.at, c.cfg.MaxPageSize); name != "" {
			p.saved.SHA256, p.saved.File, p.saved.FileSize = revalidate.ContentHash(body), name, len(body)
		}
	}
	return nil
}
