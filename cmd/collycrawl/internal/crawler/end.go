package crawler

import (
	"errors"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// end writes a job's record.
func (c *Crawler) end(t *task, record Record) (engine.End, error) {
	record.URL, record.FoundOn, record.Depth = t.URL, t.FoundOn, t.Depth
	if record.Status != 0 {
		record.FetchedAt = time.Now().UTC().Truncate(time.Second)
	}
	if t.Work != nil && t.Work.Hops > 0 {
		record.FinalURL = t.Work.URL.String()
	}
	if record.Outcome == progress.Failed && record.Reason != fetch.ReasonRobotsUnreachable {
		c.fetcher.Warn("fail", t.Host, record.Reason).Str("url", t.URL).Msg(record.Error)
	}
	if c.compares(t) && t.Work != nil {
		c.followUp(t, &record)
		if record.Outcome != progress.Read {
			if err := c.compareUnread(t, &record); err != nil {
				return engine.End{}, err
			}
		}
	}
	c.ends.add(frontier.Result{Job: *t.Job, Outcome: record.Outcome, Reason: record.Reason, Error: record.Error, FinalURL: record.FinalURL})
	c.saveCounts(saveCountsEvery)
	return engine.End{
		Result: fetch.Result{Outcome: record.Outcome, Reason: record.Reason}, Error: record.Error, FinalURL: record.FinalURL,
		Change: string(record.Change), BytesSaved: record.bytesSaved, Again: record.Retryable || record.isFiltered(),
	}, c.records.write(&record)
}

func (c *Crawler) endAsDuplicate(t *task) (engine.End, error) {
	return c.end(t, Record{Outcome: progress.Skipped, Reason: fetch.ReasonDuplicate, Status: t.Work.Status})
}

func errorRecord(status int, err error) Record {
	result := fetch.Classify(err)
	record := Record{Status: status, Outcome: result.Outcome, Reason: result.Reason}
	if skip, ok := errors.AsType[*fetch.Skip](err); ok && record.Outcome == progress.Skipped {
		record.Evidence, record.Signals = skip.Evidence, skip.Signals
		return record
	}
	record.Error, record.Retryable = errorText(err), fetch.Retryable(err)
	if paced, ok := errors.AsType[*limits.Error](err); ok && record.Reason != fetch.ReasonRobotsUnreachable {
		record.Status = paced.StatusCode
	}
	return record
}
