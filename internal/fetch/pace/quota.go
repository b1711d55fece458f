package pace

import "time"

// Quota is what is left of a limit that the site states.
type Quota struct {
	Remaining int           `json:"remaining"`
	Reset     time.Time     `json:"reset"`
	Asked     time.Duration `json:"asked"`
	// Seq is the request whose reply stated it.
	Seq uint64 `json:"seq"`
}

func (q Quota) lapsed(now time.Time) bool { return !q.Reset.IsZero() && !now.Before(q.Reset) }

func (s *State) noteQuota(now time.Time, cfg Config, t Ticket, r Reply) (cut bool) {
	if t.Seq < s.Quota.Seq {
		return false
	}
	if !r.Limit.Stated {
		if s.Quota.lapsed(now) {
			s.Quota = Quota{}
		}
		return false
	}
	asked := r.Limit.Reset
	if asked < 0 {
		asked = firstBackOff
	}
	if asked == 0 && r.Limit.spent() {
		asked = time.Second // less than a second, rounded down
	}
	wait := min(asked, cfg.MaxHold)
	reset := now.Add(wait)
	// Sites round the reset to whole seconds, some of them down. The latest
	// of one window's statements is the safe one.
	if ahead := s.Quota.Reset.Sub(reset); ahead > 0 && ahead <= time.Second {
		reset = s.Quota.Reset
	}
	// Requests that travelled beside this one may not have been counted yet.
	uncounted := t.Alongside + int(max(s.Sent, t.Seq)-t.Seq)
	remaining := max(0, r.Limit.Remaining-uncounted)
	s.Quota = Quota{Remaining: remaining, Reset: reset, Asked: wait, Seq: t.Seq}
	return remaining == 0 && wait < asked
}
