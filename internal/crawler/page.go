package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/internal/neterr"
	"github.com/collycrawl/collycrawl/internal/safetext"
	"github.com/collycrawl/collycrawl/internal/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// crawlPage gives a page one turn.
func (c *Crawler) crawlPage(ctx context.Context, j *job) frontier.Next {
	w := &j.Work
	if w.at == nil {
		var err error
		if w.at, err = url.Parse(j.URL); err != nil {
			return c.end(j, Record{Outcome: progress.Failed, Reason: extensions.ReasonError, Error: "not a valid URL"})
		}
		if reason := c.scope.filters(j.URL, j.Start); reason != "" {
			return c.end(j, Record{Outcome: progress.Skipped, Reason: reason})
		}
	}
	got, err := w.fetch(ctx, c.fetcher)
	if next, again := c.tryAgain(ctx, w, urls.Host(w.at), got.status, err); again {
		return next
	}
	switch {
	case err != nil:
		return c.end(j, errorRecord(got.status, err))
	case got.location() != "":
		return c.redirect(j, &got)
	case !got.ok():
		return c.end(j, Record{
			Outcome: progress.Failed, Reason: extensions.ReasonHTTPStatus, Status: got.status,
			Error:     fmt.Sprint(got.status, " ", http.StatusText(got.status)),
			Retryable: got.status >= 500 || got.status == http.StatusRequestTimeout,
		})
	}
	record := Record{Status: got.status, ContentType: safetext.Clean(mediaType(got.contentType), 128), Signals: got.signals}
	if got.unwanted {
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	} else if c.fail(c.read(j, &got, &record)) {
		return frontier.Next{}
	}
	return c.end(j, record)
}

// tryAgain says where a job goes whose turn did not settle it.
func (c *Crawler) tryAgain(ctx context.Context, w *work, host string, status int, err error) (next frontier.Next, again bool) {
	if err != nil && ctx.Err() != nil {
		return frontier.Next{Host: host}, true
	}
	if _, settled := errors.AsType[*extensions.RobotsError](err); settled {
		return next, false
	}
	paced, _ := errors.AsType[*limits.Error](err)
	switch {
	case errors.Is(err, limits.ErrDeferred):
		// A NotBefore that is never zero keeps the frontier from starting the job at once again.
		return frontier.Next{Host: host, NotBefore: time.Now().Add(max(0, time.Until(paced.RetryAt)))}, true
	case errors.Is(err, limits.ErrThrottled):
		w.throttles++
		paced.Attempts = w.throttles
		again = w.throttles <= c.cfg.Retries
	case neterr.Transient(err), neterr.TransientStatus(status):
		w.transients++
		again = w.transients <= min(transientRetries, c.cfg.Retries)
	}
	if again {
		c.cfg.Log.Debug().Str("event", "retry").Str("host", host).Err(err).Msg("trying again")
	}
	return frontier.Next{Host: host, Back: true}, again
}

func errorRecord(status int, err error) Record {
	record := Record{Status: status}
	if record.Outcome, record.Reason = extensions.Classify(err); record.Outcome == progress.Failed {
		record.Error, record.Retryable = safetext.Clean(err.Error(), 500), extensions.Retryable(err)
	} else if skip, ok := errors.AsType[*extensions.SkipError](err); ok {
		record.Evidence, record.Signals = skip.Evidence, skip.Signals
	}
	if paced, ok := errors.AsType[*limits.Error](err); ok && record.Reason != extensions.ReasonRobotsUnreachable {
		record.Status = paced.StatusCode
	}
	return record
}

// redirect sends a job on to the front of its target's line. A URL that the user
// named is followed anywhere; one that was found must stay in scope.
func (c *Crawler) redirect(j *job, got *response) frontier.Next {
	w := &j.Work
	if w.claimed != "" {
		c.seen.remove(w.claimed) // it is only a stop on the way, where other trails may pass
		w.claimed = ""
	}
	if err := w.follow(got); err != nil {
		return c.end(j, Record{Outcome: progress.Failed, Reason: reasonRedirect, Status: got.status, Error: err.Error()})
	}
	target, host := w.at.String(), urls.Host(w.at)
	reason := c.scope.filters(target, j.Start)
	if !c.scope.contains(host) {
		if j.Named {
			c.once.Event(&c.cfg.Log, "redirect", j.Host, "").Str("url", safetext.URL(w.at)).
				Msg("redirects to a host outside the crawl; name that host to follow its links")
		} else {
			reason = progress.OutOfScope
		}
	}
	if reason == "" && target != j.URL {
		if c.seen.add(target) {
			w.claimed = target
		} else if !w.returned() {
			reason = extensions.ReasonDuplicate
		}
	}
	if reason != "" {
		return c.end(j, Record{Outcome: progress.Skipped, Reason: reason, Status: got.status})
	}
	return frontier.Next{Host: host}
}

// read takes in a page: its file, title and links.
func (c *Crawler) read(j *job, got *response, record *Record) (err error) {
	at := j.Work.at
	record.Outcome, record.Bytes = progress.Read, new(len(got.body))
	if c.pages != nil {
		if record.File, err = c.pages.Save(at, got.contentType, got.body); err != nil {
			return err
		}
	}
	if !isHTML(record.ContentType) {
		return nil
	}
	page := htmlpage.Parse(got.body, got.contentType, at)
	if record.Title = page.Title; got.signals.NoFollow() {
		return nil
	}
	if page.Truncated {
		c.once.Event(&c.cfg.Log, "limit", urls.Host(at), "links").Str("url", safetext.URL(at)).
			Msg("the page has more links than the limit; the rest are ignored")
	}
	for _, link := range page.Links {
		c.admit(link, j.Depth+1, false)
	}
	return nil
}

// end reports a job and then saves its end, so that a kill in between repeats a
// record rather than loses one.
func (c *Crawler) end(j *job, record Record) frontier.Next {
	w := &j.Work
	if record.URL = j.URL; len(w.passed) > 0 {
		record.FinalURL = w.at.String()
	}
	if c.fail(c.records.write(&record)) {
		return frontier.Next{}
	}
	if record.Outcome == progress.Failed && record.Reason != extensions.ReasonRobotsUnreachable {
		c.once.Event(&c.cfg.Log, "fail", j.Host, record.Reason).Str("url", j.URL).Msg(record.Error)
	}
	// These may end differently with other flags, so the next run looks again.
	filtered := record.Reason == reasonExcluded || record.Reason == reasonNotHTTPS || record.Reason == extensions.ReasonPrivateAddress
	requested := len(w.passed) > 0 || !filtered && record.Reason != extensions.ReasonRobots
	if !record.Retryable && !filtered {
		saved := savedURL(j.Item)
		saved.Outcome, saved.Reason, saved.FinalURL, saved.Requested = string(record.Outcome), record.Reason, w.claimed, requested
		c.state.PutURL(saved)
	}
	c.fail(c.state.Sync())

	if signal, wouldSkip := record.Signals.Skip(); wouldSkip && record.Outcome == progress.Read {
		c.tracker.Observe(signal.Name)
	}
	c.tracker.Finish(j.Host, record.Outcome, record.Reason)
	return frontier.Next{Unrequested: !requested}
}
