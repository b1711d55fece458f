package limits

import (
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// A record that is gone sooner than this after it was seen did not expire.
const recordKnownFor = 5 * time.Minute

// clockSample is one look at a record, and at the clock of the server that keeps it.
type clockSample struct {
	born  int64
	at    time.Time
	ahead time.Duration // of the store's clock over ours
}

// next returns the clockSample of a record that was asked for at asked and has just
// come, stamped storeTime. The store read its clock between the two, so the
// known offset moves no further than that demands, and a slow answer does not spoil it.
func (s clockSample) next(record pace.Header, asked, storeTime time.Time) clockSample {
	now := time.Now()
	return clockSample{born: record.Born, at: now, ahead: max(storeTime.Sub(now), min(s.ahead, storeTime.Sub(asked)))}
}

// lostBefore reports whether the store lost the record between s and next.
func (s clockSample) lostBefore(next clockSample) bool {
	return s.born != 0 && s.born != next.born && next.at.Sub(s.at) < recordKnownFor
}

func (s clockSample) local(t time.Time) time.Time { return s.at.Add(t.Sub(s.at.Add(s.ahead).Round(0))) }

func (s clockSample) onStore(t time.Time) time.Time {
	return s.at.Add(s.ahead).Round(0).Add(t.Sub(s.at))
}

// step is one change to a host's record.
type step struct {
	member string
	host   *host
	cfg    pace.Config
	link   linkState
	change func(*pace.Shared, time.Time)
	asked  time.Time

	// The outcome of the latest run.
	record *pace.Shared
	seen   clockSample
	next   string
	err    error
}

func (s *step) run(data []byte, now time.Time) (result Change) {
	if s.record, s.err = pace.DecodeShared(data, now); s.err != nil {
		return Change{}
	}
	s.contribute(now)
	s.change(s.record, now)
	if result.Record, result.Keep, s.err = s.record.Encode(now, s.cfg); s.err != nil {
		return Change{}
	}
	if s.next = s.record.Next(now, s.cfg); s.next != s.member {
		result.Wake = s.next
	}
	return ifChanged(data, result)
}

// contribute adds what only this process knows to the record.
func (s *step) contribute(now time.Time) {
	h, record := s.host, s.record
	h.mu.Lock()
	defer h.mu.Unlock()
	view := h.shared
	s.seen = view.seen.next(record.Header, s.asked, now)

	own := h.state.Shifted(s.seen.ahead)
	record.State.SetCrawlDelay(own.CrawlDelay)
	record.State.KeepHealth(own)
	// The process's own last request counts when it left later than its slot.
	last := pace.Latest(h.slots.last, s.link.quietUntil)
	if view.seen.born != record.Born || view.outages != s.link.outages {
		record.State.Merge(own)
		last = pace.Latest(last, view.last)
	}
	if !last.IsZero() {
		record.Started(s.seen.onStore(last))
	}
	if view.seen.lostBefore(s.seen) {
		// The store restarted between two steps. Others may have noticed and be on their own.
		record.Started(time.UnixMicro(record.Born).Add(rejoinQuiet))
	}
}

// mirror makes the record the host's own state, and reports whether that brought
// a hold or a pace that the process did not know of.
func (s *step) mirror() (news bool) {
	h := s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.state
	h.state = s.record.State.Shifted(-s.seen.ahead)
	h.state.SetCrawlDelay(before.CrawlDelay) // it may have been set during the step

	view := h.shared
	view.seen, view.outages = s.seen, s.link.outages
	if !s.record.Last.IsZero() {
		view.last = s.seen.local(s.record.Last)
	}
	if s.next == s.member {
		view.woken = true
		h.wakeHead()
	}
	held := h.state.Held().Until.After(s.seen.at) && !before.Held().Until.After(s.seen.at)
	return held || h.state.Interval(s.cfg) != before.Interval(s.cfg)
}
