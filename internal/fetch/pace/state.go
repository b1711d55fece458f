// Package pace is the policy for one host: how far apart requests go, what a
// reply changes, and when to give up. It is arithmetic on a State with the time
// passed in, so the same code serves one process and a fleet.
package pace

import (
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
	Interval    time.Duration
	Parallel    int
	MaxHold     time.Duration
	GiveUpAfter time.Duration
	Adaptive    bool
	// OutageLimit is how long a sick host is waited for, or 0 for ever.
	OutageLimit time.Duration
	// DomainInterval and DomainParallel are the ceiling on the host's domain. OwnLimits exempts it.
	DomainInterval time.Duration
	DomainParallel int
	OwnLimits      bool
}

// State is what has been learnt about a host. Its JSON form is part of the
// record that a fleet shares.
type State struct {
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
}

// CrawlDelay is the delay that robots.txt asks for, and when it was last stated.
type CrawlDelay struct {
	Delay time.Duration `json:"delay"`
	Seen  time.Time     `json:"seen"`
}

// Hold is a time in which nothing may be sent.
type Hold struct {
	Until  time.Time     `json:"until"`
	Asked  time.Duration `json:"asked"`
	Reason string        `json:"reason"`
}

// Ticket identifies a request that has been sent.
type Ticket struct {
	Seq uint64
	// Alongside is how many others were in flight when it left.
	Alongside int
}

// Interval returns the time from one request's start to the next.
func (s *State) Interval(cfg Config) time.Duration {
	interval := s.fastest(cfg)
	if s.Slowed.Rate > 0 {
		interval = max(interval, Every(s.Slowed.Rate))
	}
	if s.Health.Failed >= failuresToCrawl {
		interval = max(interval, crawlInterval)
	}
	return interval
}

func (s *State) fastest(cfg Config) time.Duration { return max(cfg.Interval, s.CrawlDelay.Delay) }

// Parallel returns how many requests may be in flight.
func (s *State) Parallel(now time.Time, cfg Config) int {
	if s.Quota.lapsed(now) {
		return 1 // one reply must tell the size of the new quota first
	}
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

// Send notes that a request leaves while alongside others are in flight.
func (s *State) Send(alongside int) Ticket {
	s.Sent++
	if s.Quota.Remaining > 0 {
		s.Quota.Remaining--
	}
	return Ticket{Seq: s.Sent, Alongside: alongside}
}

// SetCrawlDelay takes in a Crawl-delay that was stated at d.Seen.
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

// Merge takes in what was learnt apart, keeping the more careful of each part.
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
	s.KeepHealth(other)
}

// KeepHealth takes other's Health if that knows of trouble which s does not. A
// process of the first release drops the field when it writes a shared record.
func (s *State) KeepHealth(other State) {
	if h := other.Health; h.Outages > s.Health.Outages || h.Outages == s.Health.Outages && h.Covered > s.Health.Covered {
		s.Health = other.Health
	}
}

// Shifted returns s as read on a clock that is ahead by offset.
func (s State) Shifted(offset time.Duration) State {
	for _, t := range []*time.Time{
		&s.CrawlDelay.Seen, &s.Hold.Until, &s.Streak.Since, &s.Quota.Reset, &s.Slowed.Since,
		&s.Health.Since, &s.Health.Probed, &s.Health.RestUntil, &s.Scatter.Last, &s.Scatter.Until, &s.Reset,
	} {
		if !t.IsZero() {
			*t = t.Add(offset)
		}
	}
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
