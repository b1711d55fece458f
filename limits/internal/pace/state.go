package pace

import (
	"cmp"
	"math"
	"time"
)

// Why a host is held.
const (
	ReasonRetryAfter = "retry-after"
	ReasonBackOff    = "back-off"
	ReasonQuota      = "quota"
)

// A lower Crawl-delay replaces a higher one only when the higher has not been
// stated for this long: a host's origins may disagree, and the slowest must win.
const crawlDelayMemory = 10 * time.Minute

// Config is what the user chose for a host.
type Config struct {
	Interval time.Duration
	Parallel int
	// MaxHold cuts every hold, and Brief shortens the waits that we choose ourselves.
	MaxHold time.Duration
	Brief   bool
	// These say how long a host is waited for, or are 0 for ever. WaitLimit is for one Retry-After,
	// GiveUpAfter for a run of them, BackOffLimit for a run of refusals that name no wait, and
	// OutageLimit for a sick host. VagueLimit may replace that; see Health.Vague.
	WaitLimit, GiveUpAfter, BackOffLimit, OutageLimit, VagueLimit time.Duration
	// DomainInterval and DomainParallel are the ceiling on the host's domain. OwnLimits exempts it.
	DomainInterval      time.Duration
	DomainParallel      int
	OwnLimits, Adaptive bool
}

// Own returns the length of a wait that we have chosen, and no site has asked for.
func (cfg Config) Own(wait time.Duration) time.Duration {
	if cfg.Brief {
		return wait / 100
	}
	return wait
}

// State is what has been learnt about a host. It is the part of a [Host] that answers change.
type State struct {
	// Sent counts the requests so far, and so is the Seq of the newest.
	Sent       uint64     `json:"sent,omitzero"`
	CrawlDelay CrawlDelay `json:"crawl_delay,omitzero"`
	Hold       Hold       `json:"hold,omitzero"`
	Streak     Streak     `json:"streak,omitzero"`
	Quota      Quota      `json:"quota,omitzero"`
	Slowed     Slowed     `json:"slowed,omitzero"`
	Health     Health     `json:"health,omitzero"`
	Scatter    Scatter    `json:"scatter,omitzero"`
	// Reset is the end of a spent quota, which may lie beyond the longest hold.
	Reset time.Time `json:"reset,omitzero"`
	// Keys is nil unless an API key has spent its quota.
	Keys    *KeyHolds `json:"keys,omitzero"`
	Paywall Paywall   `json:"paywall,omitzero"`
	Known
}

// Known is what a host has shown of itself while it was well.
type Known struct {
	// Served is set once it has given a page.
	Served bool `json:"served,omitzero"`
	Root   Root `json:"root,omitzero"`
}

// Root is the page "/" of a host, once that has answered well. It is the only page that is ever asked for as a probe.
type Root struct {
	URL string `json:"url"`
	// Private is set if it has answered only requests with credentials, which a probe does not have.
	Private bool `json:"private,omitzero"`
}

// CrawlDelay is the delay that robots.txt asks for, and when it was last stated.
type CrawlDelay struct {
	Delay time.Duration `json:"delay"`
	Seen  time.Time     `json:"seen"`
}

// Hold is a time in which nothing may be sent.
type Hold struct {
	Until time.Time `json:"until"`
	// Asked is its whole length, and Reason one of the constants above or a Trouble.
	Asked  time.Duration `json:"asked"`
	Reason string        `json:"reason"`
}

// Stated reports whether the site has asked for the hold. One that gives no reason counts, to be safe.
func (h Hold) Stated() bool {
	return h.Reason == ReasonRetryAfter || h.Reason == ReasonQuota || h.Reason == ""
}

// Interval returns the time from one request's start to the next.
func (s *State) Interval(cfg Config) time.Duration {
	interval := s.fastest(cfg)
	if s.Slowed.Rate > 0 {
		interval = max(interval, Every(s.Slowed.Rate))
	}
	if s.Health.Failed >= failuresToCrawl {
		interval = max(interval, cfg.Own(crawlInterval))
	}
	return interval
}

func (s *State) fastest(cfg Config) time.Duration { return max(cfg.Interval, s.CrawlDelay.Delay) }

// Parallel returns how many requests may be in flight.
func (s *State) Parallel(now time.Time, cfg Config) int {
	if s.Quota.lapsed(now) {
		return 1 // one reply must tell the size of the new quota first
	}
	if s.Paywall.Paid != "" && !s.Served {
		return 1 // each answer decides whether the next request is sent
	}
	// A host that is resting gets one request at a time until an answer has had time to be quick.
	if s.Health.NeedsProbe() || now.Before(s.Health.RestUntil.Add(s.Interval(cfg)+time.Second)) {
		return 1
	}
	return cfg.Parallel
}

// Held returns the latest hold, which may be over.
func (s *State) Held() Hold {
	if s.Quota.Remaining <= 0 && s.Quota.Reset.After(s.Hold.Until) {
		return Hold{Until: s.Quota.Reset, Asked: s.Quota.Asked, Reason: ReasonQuota}
	}
	return s.Hold
}

// NotBefore returns when the latest hold or rest ends.
func (s *State) NotBefore() time.Time { return Latest(s.Held().Until, s.Health.RestUntil) }

// Send counts a request that leaves while alongside others are in flight.
func (s *State) Send(alongside int) Ticket {
	s.Sent++
	if !s.Quota.Reset.IsZero() {
		s.Quota.Remaining--
	}
	return Ticket{Seq: s.Sent, Alongside: alongside}
}

// unsend undoes a Send. A quota that was stated since has allowed for that request too.
func (s *State) unsend(t Ticket) {
	if !s.Quota.Reset.IsZero() {
		s.Quota.Remaining++
	}
	if s.Sent == t.Seq { // the next request takes its number, so nothing may refer to that
		s.Sent--
		s.Streak.Covered, s.Health.Covered, s.Scatter.Sent = min(s.Streak.Covered, s.Sent), min(s.Health.Covered, s.Sent), min(s.Scatter.Sent, s.Sent)
	}
}

// Withdrawn reports whether a hold or a rest has begun since a turn was granted.
// That the turn has itself taken the last request of a quota is no such hold.
func (s *State) Withdrawn(now time.Time) bool {
	return Latest(s.Hold.Until, s.Health.RestUntil).After(now) || s.Quota.Remaining < 0 && s.Quota.Reset.After(now)
}

// SetCrawlDelay notes a Crawl-delay that was stated at d.Seen. It may be older than the current one.
func (s *State) SetCrawlDelay(d CrawlDelay) {
	current := s.CrawlDelay
	switch {
	case d.Delay == current.Delay:
		if d.Delay > 0 && d.Seen.After(current.Seen) {
			s.CrawlDelay = d
		}
	case d.Delay > current.Delay && current.Seen.Sub(d.Seen) <= crawlDelayMemory,
		d.Seen.Sub(current.Seen) > crawlDelayMemory:
		s.CrawlDelay = d
	}
}

// Merge adds what was learnt elsewhere: in an earlier run, or while a store was lost.
// Of each part it keeps the one that is gentler on the host.
func (s *State) Merge(other State) {
	s.Sent = max(s.Sent, other.Sent)
	s.SetCrawlDelay(other.CrawlDelay)
	s.extendHold(other.Held())
	if other.Slowed.Rate > 0 && (s.Slowed.Rate == 0 || other.Slowed.Rate < s.Slowed.Rate) {
		s.Slowed = other.Slowed
	}
	if other.Streak.Count > s.Streak.Count {
		s.Streak = other.Streak
	}
	if other.Quota.Reset.After(s.Quota.Reset) {
		s.Quota = other.Quota
	}
	s.Reset = Latest(s.Reset, other.Reset)
	if h := other.Health; h.Outages > s.Health.Outages || h.Outages == s.Health.Outages && h.Covered > s.Health.Covered {
		s.Health = other.Health
	}
	s.Served, s.Root, s.Keys = s.Served || other.Served, cmp.Or(s.Root, other.Root), cmp.Or(s.Keys, other.Keys)
}

// Restart begins a new run. That waits only where the site has asked it to, so it probes a
// sick host at once, and its time until it gives up starts anew.
func (s *State) Restart() {
	if !s.Hold.Stated() {
		s.Hold = Hold{}
	}
	h := &s.Health
	h.Bad, h.URLs, h.Probes, h.Since, h.Probed = 0, 0, 0, time.Time{}, time.Time{}
	s.Streak, s.Paywall, s.Served = Streak{Covered: s.Streak.Covered}, Paywall{}, false
}

// Shifted returns s as read on a clock that is ahead by offset.
func (s State) Shifted(offset time.Duration) State {
	for _, t := range []*time.Time{
		&s.CrawlDelay.Seen, &s.Hold.Until, &s.Streak.Since, &s.Quota.Reset, &s.Slowed.Since,
		&s.Health.Since, &s.Health.Probed, &s.Health.RestUntil, &s.Scatter.Last, &s.Scatter.Until, &s.Reset, &s.Paywall.Last,
	} {
		if !t.IsZero() {
			*t = t.Add(offset)
		}
	}
	s.Keys = s.Keys.shifted(offset)
	return s
}

func (s *State) extendHold(h Hold) {
	if h.Until.After(s.Hold.Until) {
		s.Hold = h
	}
}

// Every returns the interval of a rate in requests a second, rounded up.
func Every(rate float64) time.Duration {
	return time.Duration(math.Ceil(float64(time.Second) / rate))
}

// Slack is how late a request may leave and still be charged to the slot that
// it waited for. Without it every late timer would slow the host for good.
func Slack(interval time.Duration) time.Duration { return min(interval/10, 10*time.Millisecond) }

// Latest returns the latest of some times.
func Latest(latest time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
}
