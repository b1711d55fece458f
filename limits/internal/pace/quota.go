package pace

import "time"

// Quota is what is left of a limit that the site states.
type Quota struct {
	// Remaining allows for the turns in flight. It is negative if they are more than the site has left.
	Remaining int       `json:"remaining"`
	Reset     time.Time `json:"reset"`
	// Asked is how far off Reset was, in the reply to request number Seq, which stated it.
	Asked time.Duration `json:"asked"`
	Seq   uint64        `json:"seq"`
}

func (q Quota) lapsed(now time.Time) bool { return !q.Reset.IsZero() && !now.Before(q.Reset) }

// noteQuota takes the quota from a reply, unless a newer request has already stated one.
// It reports whether that holds the host for less time than the site asked.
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
	if asked == 0 && r.Limit.Spent() {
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
	remaining := r.Limit.Remaining - uncounted
	s.Quota = Quota{Remaining: remaining, Reset: reset, Asked: wait, Seq: t.Seq}
	return remaining <= 0 && wait < asked
}
