package crawler

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// A finding is all that one job would change in the corpus.
type finding struct {
	entry
	// Saved is set if it read a page, and HasBody if that comes with content for its file or its record.
	Saved   *savedPage `json:"saved,omitempty"`
	HasBody bool       `json:"has_body,omitempty"`
	// NoMatch is set if --select matches nothing on its page.
	NoMatch bool `json:"no_match,omitempty"`
	// IsNew is set if its URL has no entry, and Was if it gave a page before.
	IsNew bool        `json:"is_new,omitempty"`
	Was   *formerPage `json:"was,omitempty"`
}

// formerPage is what the judging of a night needs to know of a page as it was.
type formerPage struct {
	Page frontier.Key  `json:"page"`
	Text sketch.Sketch `json:"text"`
	// OwnDoing is set if the URL gives no page now because the user's flags have changed.
	OwnDoing bool `json:"own_doing,omitempty"`
}

// isPassing reports whether a failure says nothing of the page, so that all that is known of it stays.
func (r *Record) isPassing() bool {
	switch r.Reason {
	case extensions.ReasonHTTPStatus, reasonRedirect, extensions.ReasonTooLarge, reasonNotConverted:
		return r.Retryable
	}
	return r.Outcome == progress.Failed
}

// find compares how a job has ended with what the state knows, and completes its record.
func (c *Crawler) find(p *page, record Record) (f finding, err error) {
	f.entry = entry{Record: record, Job: p.Key, Page: c.pageKey(p.at), Twin: p.twin, Round: c.round.Number}
	f.HasBody, f.NoMatch = p.hasContent, p.noMatch
	if err := c.recall(p); err != nil || c.state == nil {
		return f, err
	}
	if f.Outcome == progress.Read {
		f.Saved = c.nextSaved(p, &f.Record)
	} else if c.compares(p) {
		f.Change = c.changeOfUnread(p, &f.Record)
	}
	if !c.compares(p) {
		return f, nil
	}
	c.queueFormerTarget(p, &f.Record)
	f.IsNew = p.last.Outcome == "" && p.Lane != scheduler.Refresh
	if p.last.Outcome == progress.Read {
		was, err := get[savedPage](c, statedb.Pages, keyText(p.last.Page))
		if was.SHA256 != "" {
			f.Was = &formerPage{p.last.Page, was.Text, c.isOwnDoing(p, &f.Record, &was)}
		}
		return f, err
	}
	return f, nil
}

// nextSaved completes the record of a page that was read, and returns what the next refresh needs.
func (c *Crawler) nextSaved(p *page, record *Record) *savedPage {
	saved, next := p.saved, p.saved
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
			next.Fetched = time.Time{} // the nofollow header has gone, so the next refresh must download the page for its links
		}
	} else {
		next = savedPage{
			Copy: revalidate.NewCopy(headerToSave(p), record.SHA256, len(p.body)), Meta: metaTags(p.signals, p.body), Agents: c.agents(), Fingerprint: p.Fingerprint,
			NoFollow: p.signals.NoFollow() && !c.cfg.IgnoreNofollow, Title: record.Title, Canonical: record.Canonical,
			Lastmod: saved.Lastmod, Charset: record.Charset, Format: c.cfg.For(p.at).Format.id, File: record.File, FileSize: record.fileSize,
			Text: p.text, Source: p.source(), Asker: c.asker(p, p.asked, p.header), Filters: c.filters(), Render: c.cfg.For(p.at).RenderMode,
		}
		if c.pages == nil { // a file of an earlier run can still be pruned, but is no longer known to be current
			next.File, next.FileSize, next.StaleFile = saved.File, saved.FileSize, saved.StaleFile || saved.SHA256 != record.SHA256 || saved.Format != next.Format
		}
		if p.lists || p.rendered {
			next.Header = nil // never ask for a 304: a list's entries are needed in every round, and a shell says nothing of its data
		}
	}
	if c.compares(p) {
		record.Change = c.changeOfPage(p, next.Copy)
	}
	next.Lastmod, next.Round, next.Change = cmp.Or(c.lastmods.get(c.pageKey(p.at)), next.Lastmod), c.round.Number, record.Change
	next.IgnoredRobots = c.ignoresRobots()
	return &next
}

func (c *Crawler) changeOfPage(p *page, now revalidate.Copy) revalidate.Change {
	switch saved := &p.saved; {
	case saved.SHA256 == "" && p.last.Outcome == progress.Read:
		return revalidate.Changed // it was read before, but there is no hash to compare with
	case saved.SHA256 == "":
		return revalidate.New
	case saved.Compare(now) == revalidate.Changed, c.hasMoved(p):
		return revalidate.Changed
	case saved.Round == c.round.Number: // a kill made this round read it twice, so say what was said the first time
		return cmp.Or(saved.Change, revalidate.Unchanged)
	}
	return revalidate.Unchanged
}

// changeOfUnread returns the change for a URL that gave no page.
func (c *Crawler) changeOfUnread(p *page, record *Record) revalidate.Change {
	last, isGone := &p.last, record.Outcome == progress.Failed && revalidate.IsGone(record.Status)
	switch {
	case record.isPassing(), last.Outcome != progress.Read && !isGone && (record.Outcome == progress.Failed || record.isFiltered()):
		return ""
	case record.Reason == extensions.ReasonDuplicate && !p.whole && (last.Outcome != "" && !c.hasMoved(p) || p.hops == 0):
		return revalidate.Unchanged // of two URLs for one page, whichever comes second is the duplicate
	case last.Outcome == "":
		return revalidate.New
	case last.Outcome == record.Outcome && last.Reason == record.Reason:
		return revalidate.Unchanged
	case isGone:
		return revalidate.Gone
	}
	return revalidate.Changed
}

// hasMoved reports whether a job's redirects end elsewhere than they did.
func (c *Crawler) hasMoved(p *page) bool {
	return p.last.Outcome != "" && p.last.Page != c.pageKey(p.at)
}

// queueFormerTarget queues the page that a job used to redirect to, and no longer does. That page has
// no job of its own, and the pages that link to it may answer 304, so it would never be checked again.
func (c *Crawler) queueFormerTarget(p *page, record *Record) {
	if p.last.Outcome == progress.Read && p.last.FinalURL != "" && !record.isPassing() && c.hasMoved(p) {
		_, _ = c.queue.AddLink(nil, extensions.Link{URL: p.last.FinalURL, Depth: p.Depth, Bulk: true})
	}
}

// isOwnDoing reports whether a page that was read before is left out now because of other flags, or another converter.
func (c *Crawler) isOwnDoing(p *page, record *Record, was *savedPage) bool {
	switch record.Reason {
	case extensions.ReasonRobots:
		return was.IgnoredRobots || was.Agents != "" && was.Agents != c.agents()
	case reasonNoContent, reasonNotConverted:
		return was.Format != c.cfg.For(p.at).Format.id && p.text.Words > was.Text.Words/2 // the page itself is not empty
	case reasonContentType:
		return !c.cfg.Accept.allows(cmp.Or(p.last.ContentType, "text/html"))
	case progress.OutOfScope:
		return !c.hasMoved(p)
	case extensions.ReasonTooLarge:
		return was.Size > c.cfg.MaxPageSize
	}
	return record.isFiltered() && (p.hops == 0 || !c.hasMoved(p))
}

func (c *Crawler) ignoresRobots() bool {
	return c.cfg.IgnoreRobots || os.Getenv("COLLYCRAWL_IGNORE_ROBOTS") == "1"
}
