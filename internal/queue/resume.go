package queue

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// The topics of the queue's own notes. docs/state.md describes them.
const (
	topicHosts    = "hosts"
	topicListings = "listings"
	topicReopened = "reopened"
	topicDropped  = "dropped"
	topicKinds    = "kinds"
)

// savedPace is what a restart must not forget about a host.
type savedPace struct {
	HoldUntil   time.Time     `json:"hold_until,omitzero"`
	HoldFor     time.Duration `json:"hold_for_ns,omitempty"`
	HoldReason  string        `json:"hold_reason,omitempty"`
	CrawlDelay  time.Duration `json:"crawl_delay_ns,omitempty"`
	SlowedRate  float64       `json:"slowed_rate,omitempty"`
	RefusedRate float64       `json:"refused_rate,omitempty"`
	Sick        string        `json:"sick,omitempty"`
	ProbeURL    string        `json:"probe_url,omitempty"`
}

// resume takes up where the store left off, and keeps the pace in it from now on.
func (q *Queue) resume() error {
	limiter, tracker := q.crawl.Limiter, q.crawl.Tracker
	var withTotal []string
	done, pending, reopened := 0, 0, map[string]int{}
	err := q.store.Load(frontier.Loader{
		Note: func(topic, name string, value []byte) error {
			switch topic {
			case topicHosts:
				return q.restorePace(name, value)
			case topicKinds:
				host, kind, _ := strings.Cut(name, " ")
				return q.traps.Restore(host, kind, value)
			case topicListings:
				var saved savedListing
				origin, err := url.Parse(name)
				if err := cmp.Or(err, json.Unmarshal(value, &saved)); err != nil {
					return err
				}
				q.listed.Store(name, true)
				q.noteFaults(name, saved.Faults)
				if saved.Files != nil {
					q.scheduler.AddWork(urls.Host(origin), &Task{listing: &listing{name: name, files: saved.Files, faults: saved.Faults, late: true}})
				}
				if saved.Found {
					withTotal = append(withTotal, urls.Host(origin))
				}
			case topicReopened:
				reopened[name], _ = strconv.Atoi(string(value))
			case topicDropped:
				hex, reason, _ := strings.Cut(name, " ")
				if key, err := strconv.ParseUint(hex, 16, 64); err == nil && q.dropped.Add(frontier.Key(key)) {
					tracker.Drop(reason, 1)
				}
			default:
				return q.cfg.Restored.Note(topic, name, value)
			}
			return nil
		},
		Result: func(r frontier.Result) {
			if len(reopened) > 0 && r.Reopened < reopened[keyName(r.Key)] {
				return // its job was queued again since
			}
			done++
			q.failures.add(r, false)
			tracker.Restore(r.Host, r.Outcome, r.Reason)
			q.cfg.Restored.Result(r)
			if r.Change != "" {
				tracker.CountChange(r.Change, r.BytesSaved)
			}
			if r.Content != 0 {
				q.traps.RestoreContent(r.Host, r.URL, r.Content)
			}
			if r.Requested {
				q.scheduler.CountTowardCap(r.Host, 1)
			}
		},
		Lane: func(host, lane string, jobs int) {
			pending += jobs
			limiter.Restore(limits.HostStatus{Host: host}) // the last run may have asked it a moment ago
			for range jobs {
				tracker.Queue(host)
			}
			q.scheduler.Added(host, lane, jobs)
			q.scheduler.SetLast(host, lane, q.traps.GoesLast(host, lane) || q.followsBulk(lane))
		},
	})
	if err != nil {
		return err
	}
	if done+pending > 0 {
		q.crawl.Settings().Log.Info().Str("event", "resume").Int("done", done).Int("pending", pending).Msg("resuming the saved crawl")
	}
	for _, host := range withTotal {
		tracker.Expect(host, 0)
	}
	self := weak.Make(q) // the limiter may outlive many queues
	limiter.Configure(limits.WithObserver(func(event limits.Event) {
		if q := self.Value(); q != nil && q.running() {
			q.savePace(event.Host)
		}
	}))
	return nil
}

func (q *Queue) restorePace(host string, note []byte) error {
	var saved savedPace
	if err := json.Unmarshal(note, &saved); err != nil {
		return err
	}
	q.crawl.Limiter.Restore(limits.HostStatus{
		Host: host, HoldUntil: saved.HoldUntil, HoldFor: saved.HoldFor, HoldReason: saved.HoldReason,
		CrawlDelay: saved.CrawlDelay, SlowedRate: saved.SlowedRate, RefusedRate: saved.RefusedRate, Sick: saved.Sick, ProbeURL: saved.ProbeURL,
	})
	return nil
}

// savePace writes a change to a host's pace before anything else happens.
func (q *Queue) savePace(host string) {
	// Two requests may report at once, and the later state must be the one that stays.
	q.savingPace.Lock()
	now := q.crawl.Limiter.Status(host)
	note, _ := json.Marshal(savedPace{now.HoldUntil, now.HoldFor, now.HoldReason, now.CrawlDelay, now.SlowedRate, now.RefusedRate, now.Sick, now.ProbeURL})
	_ = q.Fail(q.store.PutNote(topicHosts, host, note))
	q.savingPace.Unlock()
	_ = q.Sync()
}
