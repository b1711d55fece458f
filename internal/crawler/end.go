package crawler

import (
	"errors"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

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
	signal, optedOut := record.Signals.Skip()
	refusedUnseen := record.Outcome == progress.Skipped &&
		(record.Reason == extensions.ReasonRobots || record.Reason == extensions.ReasonDuplicate || signal.Source == optout.SourceRobots)
	requested := len(w.passed) > 0 || !filtered && !refusedUnseen
	if !record.Retryable && !filtered {
		saved := savedURL(j.Item)
		saved.Outcome, saved.Reason, saved.Requested = string(record.Outcome), record.Reason, requested
		if w.tookTarget {
			saved.FinalURL = record.FinalURL
		}
		c.state.PutURL(saved)
	}
	c.fail(c.state.Sync())

	if optedOut && record.Outcome == progress.Read {
		c.tracker.Observe(signal.Name)
	}
	c.tracker.Finish(j.Host, record.Outcome, record.Reason)
	return frontier.Next{Unrequested: !requested}
}

func errorRecord(status int, err error) Record {
	record := Record{Status: status}
	if record.Outcome, record.Reason = extensions.Classify(err); record.Outcome == progress.Failed {
		record.Error, record.Retryable = safetext.Clean(err.Error(), 500), extensions.Retryable(err)
	} else if skip, ok := errors.AsType[*extensions.SkipError](err); ok {
		record.Evidence, record.Signals = skip.Evidence, skip.Signals
	}
	if errors.Is(err, errBadLocation) {
		record.Reason = reasonRedirect
	}
	if paced, ok := errors.AsType[*limits.Error](err); ok && record.Reason != extensions.ReasonRobotsUnreachable {
		record.Status = paced.StatusCode
	}
	return record
}
