package crawler

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/progress"
)

// A refresh reads a saved crawl again, in three parts:
//
//  1. beginRound queues every job that had ended, each with how it ended then (lastEnd).
//  2. savedCopies gives the library the page's ETag and date from the state (savedPage), so that
//     the site can answer 304. With TrustFreshness it may spare the request altogether.
//  3. keep, for a page that was read, and compareUnread, for any other URL, put in the record
//     what has changed, and bring the state up to date.

// The stages of a round. They are saved, so that the next run goes on where a kill left off.
const (
	stageRequeuing = "requeuing"
	stageRunning   = "running"
)

// round is one refresh of a state, however many runs it takes.
type round struct {
	Number int `json:"number"`
	// Stage is empty once it has run to its end.
	Stage string `json:"stage,omitempty"`
}

func (r round) isOpen() bool { return r.Stage != "" }

// lastEnd is how a job ended in the round before. It is the job's Data.
type lastEnd struct {
	Outcome  progress.Outcome `json:"outcome"`
	Reason   string           `json:"reason,omitempty"`
	FinalURL string           `json:"final_url,omitempty"`
}

// lastEndOf has no Outcome for a job that is new.
func lastEndOf(p *page) (last lastEnd) {
	_ = json.Unmarshal(p.Data, &last)
	return last
}

// beginRound goes on with a refresh that was cut short, or begins one if the user asks for it.
func (c *Crawler) beginRound() error {
	if err := loadNote(c, topicRefresh, noteRound, "the last refresh", &c.round); err != nil {
		return err
	}
	if !c.round.isOpen() && c.cfg.Refresh {
		c.round.Number++
		if err := c.setStage(stageRequeuing); err != nil {
			return err
		}
	}
	if c.round.Stage != stageRequeuing {
		return nil
	}
	err := c.state.Requeue(func(r frontier.Result) []byte {
		data, _ := json.Marshal(lastEnd{r.Outcome, r.Reason, r.FinalURL})
		return data
	})
	if err := cmp.Or(err, c.state.DeleteNotes(topicListings), c.state.DeleteNotes(topicDropped), c.state.DeleteNotes(topicCounts)); err != nil {
		return err
	}
	return c.setStage(stageRunning)
}

func (c *Crawler) setStage(stage string) error {
	c.round.Stage = stage
	note, _ := json.Marshal(c.round)
	return cmp.Or(c.state.PutNote(topicRefresh, noteRound, note), c.state.Sync())
}

// compares reports whether a job's record says what has changed. Besides the jobs of an open round, that is
// one which a refresh could not finish, such as after a timeout, and which a later plain run tries again.
func (c *Crawler) compares(p *page) bool { return c.round.isOpen() || p.Data != nil }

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
			next.Fetched = time.Time{} // the nofollow header has gone, so the next refresh must download the page for its links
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
			next.Header = nil // never ask for a 304: a sitemap's or a feed's entries are needed in every round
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
		return revalidate.Changed // it was read before, but there is no hash to compare with
	case saved.SHA256 == "":
		return revalidate.New
	case saved.Compare(now) == revalidate.Changed, c.hasMoved(p, last):
		return revalidate.Changed
	case saved.Round == c.round.Number: // a kill made this round read it twice, so say what was said the first time
		return cmp.Or(saved.Change, revalidate.Unchanged)
	}
	return revalidate.Unchanged
}

// hasMoved reports whether a job's redirects end elsewhere than they did.
func (c *Crawler) hasMoved(p *page, last lastEnd) bool {
	before, err := url.Parse(cmp.Or(last.FinalURL, p.URL))
	return last.Outcome != "" && err == nil && c.pageKey(before) != c.pageKey(p.at)
}

// queueFormerTarget queues the page that a job used to redirect to, and no longer does. That page has
// no job of its own, and the pages that link to it may answer 304, so it would never be checked again.
func (c *Crawler) queueFormerTarget(p *page, record *Record) {
	last := lastEndOf(p)
	if last.Outcome == progress.Read && last.FinalURL != "" && !record.Retryable && !record.isFiltered() && c.hasMoved(p, last) {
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
		record.Change = revalidate.Unchanged // of two URLs for one page, whichever comes second is the duplicate
	case last.Outcome == "":
		record.Change = revalidate.New
	case last.Outcome == record.Outcome && last.Reason == record.Reason:
		record.Change = revalidate.Unchanged
	case isGone:
		record.Change = revalidate.Gone
	default:
		record.Change = revalidate.Changed
	}
	// A skip has evidence if robots.txt or an opt-out forbids the page, or if it had no content.
	// The last withdraws nothing, or a mistyped --select would prune a whole corpus.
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
