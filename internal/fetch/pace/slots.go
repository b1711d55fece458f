package pace

import (
	"time"

	"golang.org/x/time/rate"
)

// Slots spaces one process's requests to a host, with no burst. Only the head
// of the line takes a slot, so a change of pace binds everyone who waits.
type Slots struct {
	limiter  *rate.Limiter
	interval time.Duration
	last     time.Time
}

// Last returns when the last request left, or the zero time.
func (s *Slots) Last() time.Time { return s.last }

// Interval returns what SetInterval set.
func (s *Slots) Interval() time.Duration { return s.interval }

// Next returns the time of the next slot, which may be past.
func (s *Slots) Next() time.Time {
	if s.last.IsZero() {
		return s.last
	}
	slot := s.limiter.ReserveN(s.last, 1)
	defer slot.CancelAt(s.last)
	// Rounding up covers the error of the limiter's floating-point sums.
	return s.last.Add((slot.DelayFrom(s.last) + time.Microsecond - 1).Truncate(time.Microsecond))
}

// Take uses up the slot at the given time, if it is free by then. cancel gives it back.
func (s *Slots) Take(at time.Time) (cancel func(), free bool) {
	before := s.last
	if !s.limiter.AllowN(at, 1) {
		return nil, false
	}
	s.last = at
	return func() {
		s.last = before
		s.restart()
	}, true
}

// MoveLast notes that the last request left later than its slot.
func (s *Slots) MoveLast(to time.Time) {
	if to.After(s.last) {
		s.last = to
		s.restart()
	}
}

// SetInterval changes the time from the last slot to the next.
func (s *Slots) SetInterval(interval time.Duration) {
	if interval != s.interval {
		s.interval = interval
		s.restart()
	}
}

// restart replaces the limiter, since SetLimit would keep what was earned at the old pace.
func (s *Slots) restart() {
	s.limiter = rate.NewLimiter(rate.Every(s.interval), 1)
	if !s.last.IsZero() {
		s.limiter.ReserveN(s.last, 1)
	}
}
