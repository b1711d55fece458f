package fleet

import (
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// step is one change to a host's record.
type step struct {
	member string
	host   *Host
	cfg    pace.Config
	link   linkState
	change func(*pace.Shared, time.Time)
	asked  time.Time

	// The outcome of the latest run.
	record *pace.Shared
	seen   clockSample
	next   string
}

func (s *step) run(data []byte, now time.Time) (result Change, err error) {
	if s.record, err = pace.DecodeShared(data, now); err != nil {
		return Change{}, err
	}
	s.contribute(now)
	s.change(s.record, now)
	if s.next = s.record.Next(now, s.cfg); s.next != s.member {
		result.Wake = s.next
	}
	result.Record, result.Keep, err = s.record.Encode(now, s.cfg)
	return result, err
}

// contribute adds what only this process knows to the record.
func (s *step) contribute(now time.Time) {
	h, record := s.host, s.record
	h.Mu.Lock()
	defer h.Mu.Unlock()
	s.seen = h.seen.next(record.Header, s.asked, now)

	own := h.State.Shifted(s.seen.ahead)
	record.State.SetCrawlDelay(own.CrawlDelay)
	record.State.KeepHealth(own)
	// The process's own last request counts when it left later than its slot.
	last := pace.Latest(h.Slots.Last(), s.link.quietUntil)
	if h.seen.born != record.Born || h.outages != s.link.outages {
		record.State.Merge(own)
		last = pace.Latest(last, h.last)
	}
	if !last.IsZero() {
		record.Started(s.seen.onStore(last))
	}
	if h.seen.lostBefore(s.seen) {
		// The store restarted between two steps. Others may have noticed and be on their own.
		record.Started(time.UnixMicro(record.Born).Add(rejoinQuiet))
	}
}

// mirror makes the record the host's own state, and reports whether that brought
// a hold or a pace that the process did not know of.
func (s *step) mirror() (news bool) {
	h := s.host
	h.Mu.Lock()
	defer h.Mu.Unlock()
	before := *h.State
	*h.State = s.record.State.Shifted(-s.seen.ahead)
	h.State.SetCrawlDelay(before.CrawlDelay) // it may have been set during the step

	h.seen, h.outages = s.seen, s.link.outages
	if !s.record.Last.IsZero() {
		h.last = s.seen.local(s.record.Last)
	}
	if s.next == s.member {
		h.woken = true
		h.Wake()
	}
	held := h.State.Held().Until.After(s.seen.at) && !before.Held().Until.After(s.seen.at)
	return held || h.State.Interval(s.cfg) != before.Interval(s.cfg)
}
