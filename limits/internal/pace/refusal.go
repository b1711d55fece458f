package pace

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
)

const (
	firstBackOff, longestBackOff = 5 * time.Second, 5 * time.Minute
	longestReset                 = 24 * time.Hour
	// A quota is waited for however long that takes, unless so many resets in a row have not helped.
	resetsToGiveUp = 10
)

// Reply is the answer to one request: what its headers say, and what its sender knows.
// After a network error its Status is 0.
type Reply struct {
	rateheader.Reply
	// Trouble is set for a bad answer, Served for a page, and Inconclusive for an answer that is neither good nor bad.
	Trouble              Trouble
	Served, Inconclusive bool
	// Pending is set while a page's body is yet to come. Whether the host is well shows in a second Reply, which has AfterBody set.
	Pending, AfterBody bool
	// NewURL is set for a URL's first bad answer, and NoConnection for one that cannot be the URL's fault.
	NewURL, NoConnection bool
	// Key is the request's, Root is set if it was for "/" and got it, and Unpaid if it was asked to pay.
	Key    Key
	Root   Root
	Unpaid Unpaid
	// LostRoot is set if a probe has shown that the Root is not fit to be one.
	LostRoot bool
	// Probe is set if the request was a probe, and CanProbe if the host's Root is known.
	Probe, CanProbe bool
	// Company is set if other requests wait, and so can be probes. Excused is set for a bare 503 from a URL that has proved broken.
	Company, Excused bool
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
// its rate, and a streak that lasts long enough gives the host up.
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
	// KeyHeld is set when a key has spent its quota, and NewRoot when the host's Root has changed.
	KeyHeld, NewRoot bool
}

// GivenUp reports whether requests should fail rather than wait. Once the hold
// is over, the host gets another chance.
func (s *State) GivenUp(now time.Time, cfg Config) bool {
	return s.Streak.GaveUp && now.Before(s.Hold.Until) || s.AsksTooLong(now, cfg)
}

// AsksTooLong reports whether a Retry-After ends later than requests may wait.
func (s *State) AsksTooLong(now time.Time, cfg Config) bool {
	return s.Hold.Reason == ReasonRetryAfter && cfg.WaitLimit > 0 && s.Hold.Until.Sub(now) > cfg.WaitLimit
}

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
	case r.AfterBody:
	case s.holdKey(now, cfg, r):
		effect.KeyHeld = true
	case s.AwaitsReset(now, r):
		effect.Cut = s.holdFor(now, cfg, max(s.Reset.Sub(now), r.RetryAfter), ReasonQuota)
	case s.Health.isBrokenURL(r), r.Excused && s.Streak.Count > 0: // no reason to hold or slow the host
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
	if r.Limit.Spent() && r.Limit.Reset > cfg.MaxHold && !s.Reset.After(now) && !effect.KeyHeld {
		s.Reset = now.Add(min(r.Limit.Reset, longestReset))
	} else if r.Served && !r.Limit.Spent() && !r.AfterBody {
		s.Reset = time.Time{}
	}
	s.observeHealth(now, cfg, t, r, &effect)
	s.observeKnown(now, r, &effect)
	after := s.Held()
	effect.Held = after.Until.After(now) && after.Until.After(before.Until)
	effect.GaveUp = effect.GaveUp || effect.Held && s.AsksTooLong(now, cfg)
	return effect
}

// refused holds the host. A fresh refusal, which Streak.Covered does not cover, also slows it.
func (s *State) refused(now time.Time, cfg Config, r Reply, fresh bool) Effect {
	var effect Effect
	if fresh {
		// Time in which nobody asked says nothing of how long the host has been refusing.
		if s.Streak.Count == 0 || now.Sub(s.Hold.Until) > longestBackOff+s.Interval(cfg) {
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
	}
	switch {
	case r.Probe && r.Unavailable:
		s.holdFor(now, cfg, min(s.backOff(now, cfg, s.Streak.Count), s.Health.probeWaitLimit(now, cfg)), ReasonBackOff)
	case r.HasRetryAfter && r.RetryAfter == 0 && s.Streak.Count > 1: // "try again at once" has not helped
		s.holdFor(now, cfg, s.backOff(now, cfg, s.Streak.Count-1), ReasonBackOff)
	case r.HasRetryAfter:
		s.Quota = Quota{} // Retry-After wins over a stated limit
		reason := ReasonRetryAfter
		if r.Limit.Spent() && r.RetryAfter > cfg.WaitLimit && r.RetryAfter <= r.untilReset()+time.Second {
			reason = ReasonQuota // which is waited for
		}
		effect.Cut = s.holdFor(now, cfg, r.RetryAfter, reason)
	case r.Limit.Spent() && r.Limit.Reset > 0:
		effect.Cut = s.holdFor(now, cfg, r.untilReset(), ReasonQuota)
	case fresh:
		s.holdFor(now, cfg, s.backOff(now, cfg, s.Streak.Count), ReasonBackOff)
	}
	if fresh {
		s.Streak.GaveUp = s.refusedTooLong(now, cfg)
		effect.GaveUp = s.Streak.GaveUp
	}
	if s.Slowed.Rate > 0 {
		s.Slowed.Since = now.Add(max(0, s.Hold.Until.Sub(now)))
	}
	return effect
}

// refusedTooLong reports whether the streak has outlasted the time for which the host is waited for, or will have when its hold ends.
func (s *State) refusedTooLong(now time.Time, cfg Config) bool {
	switch streak := s.Streak; {
	case streak.Count < 2 || cfg.GiveUpAfter == 0:
		return false
	case s.Hold.Reason == ReasonQuota:
		return streak.Count >= resetsToGiveUp && now.Sub(streak.Since) >= cfg.GiveUpAfter
	case s.Hold.Reason == ReasonRetryAfter:
		return s.Hold.Until.Sub(streak.Since) > cfg.GiveUpAfter
	default:
		return now.Sub(streak.Since) >= cfg.BackOffLimit
	}
}

func (s *State) holdFor(now time.Time, cfg Config, asked time.Duration, reason string) (cut bool) {
	wait := min(asked, cfg.MaxHold)
	hold := Hold{Until: now.Add(wait), Asked: wait, Reason: reason}
	if !s.insideStatedWait(now) || hold.Stated() {
		s.extendHold(hold)
	}
	return wait < asked
}

// insideStatedWait is when no hold of our own is set: a new run would drop that, and the site's with it.
func (s *State) insideStatedWait(now time.Time) bool {
	return s.Hold.Stated() && s.Hold.Until.After(now)
}

// backOff is the hold after so many refusals in a row that name no wait. The last one ends
// just when the host would be given up on.
func (s *State) backOff(now time.Time, cfg Config, refusals int) time.Duration {
	wait := firstBackOff
	for n := 1; n < refusals && wait < longestBackOff; n++ {
		wait *= 3
	}
	wait = cfg.Own(min(wait, longestBackOff))
	if left := s.Streak.Since.Add(cfg.BackOffLimit).Sub(now); left > 0 {
		return min(wait, left)
	}
	return wait
}
