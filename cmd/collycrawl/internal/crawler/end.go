package crawler

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// onEnd takes in how a URL has ended, and writes its record.
func (c *Crawler) onEnd(t *extensions.Task) error {
	if t.Reason == extensions.ReasonMaxPages {
		return c.write(&Record{URL: t.URL, Outcome: t.Outcome, Reason: t.Reason})
	}
	p := pageOf(t)
	if p.Named && p.hops > 0 && p.ok() {
		c.adopt(p)
	}
	if p.whole && p.ok() {
		return c.deliver(p)
	}
	if errors.Is(p.Err, extensions.ErrPageTooLarge) && (p.lists || p.ok() && c.wantsList(p) && isNamedSitemap(p.at)) {
		c.queue.AddSitemaps(p.at, p.at.String()) // a sitemap may be larger than a page
	}
	record := p.unread()
	if c.isLoggedOut(p, &record) {
		record = p.loggedOut()
	}
	return c.end(p, record)
}

// unread returns the record of a URL that gave no page.
func (p *page) unread() Record {
	err := cause(p.Err)
	record := Record{Outcome: p.Outcome, Reason: p.Reason, Status: p.status}
	skip, isSkip := errors.AsType[*extensions.SkipError](err)
	switch {
	case p.leftOut != "":
		return Record{Outcome: progress.Skipped, Reason: p.leftOut, Status: p.moved}
	case p.Reason == extensions.ReasonDuplicate:
		record.Status = p.moved
	case p.whole:
		record.Outcome, record.Reason = progress.Failed, extensions.ReasonHTTPStatus
		record.Error, record.Retryable = fmt.Sprint(p.status, " ", http.StatusText(p.status)), extensions.RetryableStatus(p.status)
	case p.Status/100 == 3:
		record.Reason, record.Status, record.Error = reasonRedirect, p.Status, errorText(err)
	case isSkip && p.Outcome == progress.Skipped:
		record.Evidence, record.Signals = skip.Evidence, skip.Signals
	default:
		record.Error, record.Retryable = errorText(err), extensions.Retryable(err)
		if paced, ok := errors.AsType[*extensions.ThrottleError](err); ok && p.Reason != extensions.ReasonRobotsUnreachable {
			record.Status = paced.StatusCode
		}
	}
	return record
}

// adopt takes the place where a named URL's redirects ended for the site itself, if it is in the same domain.
func (c *Crawler) adopt(p *page) {
	host := urls.Host(p.at)
	if c.cfg.needsFolders() && c.scope.folders.move(p.URL, safetext.URL(p.at)) {
		c.note(topicMoved, p.URL+" "+safetext.URL(p.at))
	}
	joins := !c.scope.contains(host)
	if joins {
		if progress.Scope(host) != progress.Scope(p.Host) {
			return
		}
		c.scope.join(host)
		c.note(topicJoined, host)
		c.once.Note(&c.cfg.Log, "redirect", host, "joined").Str("url", c.shown(p.URL)).Msg("redirects to this host, which joins the crawl")
	}
	if c.readsSitemapsOf(p.at) && (joins || !c.sharesSitemaps(p)) {
		c.queue.AddSitemaps(p.at)
	}
}

// end completes a URL's record, and tells the queue what it says. It saves the page and
// writes the record, or stages both for the end of the round.
func (c *Crawler) end(p *page, record Record) error {
	if record.Status == http.StatusForbidden && c.collector.crawl.Limiter().Status(urls.Host(p.at)).Unwell {
		record.Retryable = true // it may be a ban
	}
	record.URL, record.FoundOn, record.Depth = p.URL, p.FoundOn, p.Depth
	if record.Status != 0 {
		record.FetchedAt = time.Now().UTC().Truncate(time.Second)
	}
	record.Rendered = p.rendered
	if p.hops > 0 {
		record.FinalURL = p.at.String()
	}
	if record.Outcome == progress.Failed && record.Reason != extensions.ReasonRobotsUnreachable {
		c.warn("fail", p.first, record.Reason).Msg(record.Error)
	}
	f, err := c.find(p, record)
	if err != nil {
		return err
	}
	stages := c.stages(p)
	if stages {
		err = c.stage(&f, p.content)
	} else {
		err = c.apply(&f, p.content, p.saved.File == "")
	}
	if record = f.Record; err != nil {
		return err
	}
	p.Outcome, p.Reason, p.Error, p.FinalURL = record.Outcome, record.Reason, record.Error, record.FinalURL
	p.Change, p.BytesSaved, p.Again = string(record.Change), record.bytesSaved, record.Retryable || record.isFiltered()
	c.tally.add(p.Result)
	c.saveCounts(time.Second) // a kill loses no more than that
	if stages {
		return nil
	}
	return c.write(&record)
}
