package pace

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
)

const (
	firstBackOff     = 5 * time.Second
	refusalsToGiveUp = 10
	longestReset     = 24 * time.Hour
)

// Reply is the answer to one request: what its headers say, and what its sender knows.
// After a network error its Status is 0.
type Reply struct {
	rateheader.Reply
	// Trouble is set for a bad answer, Served for a page, and Inconclusive for an answer that is neither good nor bad.
	Trouble              Trouble
	Served, Inconclusive bool
	// Probe is set if the request was a probe, and CanProbe if there is a page to use as one.
	Probe, CanProbe bool
	// Repeated is set if the URL has had a bare 503 before, and Blamed if one of those was taken for the URL's own fault.
	Repeated, Blamed bool
	// EndsURL is set if the URL fails with this answer.
	EndsURL bool
	// Rest is how long to leave the host idle, because the answer was slow.
	Rest time.Duration
}

// Refuses reports whether the reply counts as a refusal, which holds and slows the host.
func (r Reply) Refuses(cfg Config) bool { return r.Throttle || cfg.Adaptive && r.HasRetryAfter }

// Streak is the run of refusals since the last success. Each one holds the host and halves
// its rate, and a streak that is long enough, in number and in time, gives the host up.
type Streak struct {
	Count int       `json:"count,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// Covered is the number of the newest request that had left when the latest refusal came.
	// Requests up to it were sent at the old pace, so their replies neither extend the streak nor end it.
	Covered uint64 `json:"covered,omitzero"`
	GaveUp  bool   `json:"gave_up,omitzero"`
}

// Effect tells what a reply changed.
type Effect struct {
	Held, Halved, Raised, GaveUp bool
	// Cut is set when the site asked for a longer wait than Config.MaxHold.
	Cut bool
	// Sick and Recovered are the two ends of an outage, and StillSick a probe that fails between them.
	Sick, StillSick, Recovered bool
	// Crawling is set when too many URLs in a row have failed.
	Crawling bool
}

// GivenUp reports whether requests should fail rather than wait. Once the hold
// is over, the host gets another chance.
func (s *State) GivenUp(now time.Time) bool { return s.Streak.GaveUp && now.Before(s.Hold.Until) }

// AwaitsReset reports whether r refuses a request that came before the quota's stated
// reset, as one may after the longest hold. That says nothing new of the host.
func (s *State) AwaitsReset(now time.Time, r Reply) bool {
	return r.Throttle && s.Reset.Sub(now) > time.Second
}

// Observe applies the reply to the request that was sent with t.
func (s *State) Observe(now time.Time, cfg Config, t Ticket, r Reply) Effect {
	before, fresh := s.Held(), t.Seq > s.Streak.Covered
	var effect Effect
	switch {
	case s.AwaitsReset(now, r):
		effect.Cut = s.holdFor(now, cfg, max(s.Reset.Sub(now), r.RetryAfter), ReasonQuota)
	case s.Health.isBrokenURL(r): // no reason to hold or slow the host
	case r.Refuses(cfg):
		effect = s.refused(now, cfg, r, fresh)
	default:
		if r.Status/100 == 3 && r.HasRetryAfter {
			effect.Cut = s.holdFor(now, cfg, r.RetryAfter, ReasonRetryAfter)
		}
		effect.Cut = s.noteQuota(now, cfg, t, r) || effect.Cut
		if serverError := r.Status == 0 || r.Status >= 500; fresh && !serverError && r.Trouble == "" {
			s.Streak = Streak{Covered: s.Streak.Covered}
			effect.Raised = cfg.Adaptive && s.Slowed.succeeded(now, 1/s.fastest(cfg).Seconds())
		}
	}
	if r.Limit.Spent() && r.Limit.Reset > cfg.MaxHold && !s.Reset.After(now) {
		s.Reset = now.Add(min(r.Limit.Reset, longestReset))
	} else if r.Served && !r.Limit.Spent() {
		s.Reset = time.Time{}
	}
	s.observeHealth(now, cfg, t, r, &effect)
	after := s.Held()
	effect.Held = after.Until.After(now) && after.Until.After(before.Until)
	return effect
}

// refused holds the host. A fresh refusal, which Streak.Covered does not cover, also slows it.
func (s *State) refused(now time.Time, cfg Config, r Reply, fresh bool) Effect {
	var effect Effect
	if fresh {
		if s.Streak.Count == 0 {
			s.Streak.Since = now
		}
		s.Streak.Count++
		s.Streak.Covered = s.Sent
		switch {
		case cfg.Adaptive && r.Status == http.StatusServiceUnavailable && s.isScattered(now, cfg):
		case r.Unavailable && r.CanProbe && !r.Probe && s.Health.HadBroken:
			s.Health.OwesHalving = true
		default:
			effect.Halved = s.halve(cfg)
		}
		s.Streak.GaveUp = cfg.GiveUpAfter > 0 && s.Streak.Count >= refusalsToGiveUp &&
			now.Sub(s.Streak.Since) >= cfg.GiveUpAfter
		effect.GaveUp = s.Streak.GaveUp
	}
	switch {
	case r.Probe && r.Unavailable:
		s.holdFor(now, cfg, min(backOff(s.Streak.Count, cfg.MaxHold), s.Health.probeWaitLimit(now, cfg)), ReasonBackOff)
	case r.HasRetryAfter && r.RetryAfter == 0 && s.Streak.Count > 1: // "try again at once" has not helped
		s.holdFor(now, cfg, backOff(s.Streak.Count-1, cfg.MaxHold), ReasonBackOff)
	case r.HasRetryAfter:
		s.Quota = Quota{} // Retry-After wins over a stated limit
		effect.Cut = s.holdFor(now, cfg, r.RetryAfter, ReasonRetryAfter)
	case r.Limit.Spent() && r.Limit.Reset > 0:
		effect.Cut = s.holdFor(now, cfg, r.Limit.Reset, ReasonQuota)
	case fresh:
		s.holdFor(now, cfg, backOff(s.Streak.Count, cfg.MaxHold), ReasonBackOff)
	}
	if s.Slowed.Rate > 0 {
		s.Slowed.Since = now.Add(max(0, s.Hold.Until.Sub(now)))
	}
	return effect
}

func (s *State) holdFor(now time.Time, cfg Config, asked time.Duration, reason string) (cut bool) {
	wait := min(asked, cfg.MaxHold)
	s.extendHold(Hold{Until: now.Add(wait), Asked: wait, Reason: reason})
	return wait < asked
}

// backOff is the hold after so many refusals in a row that name no wait.
func backOff(refusals int, limit time.Duration) time.Duration {
	wait := firstBackOff
	for n := 1; n < refusals && wait < min(limit, rateheader.LongestWait); n++ {
		wait *= 3
	}
	return wait
}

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
