package pace

import "time"

const (
	// A sole host takes a turn in its domain this often, so that the domain's record does not expire.
	soleTime = time.Minute
	// A copied lease lasts until its owner must have renewed it.
	copiedLeaseTime = LeaseTime / 2
)

// Missed is what a Domain has not seen of its sole host.
type Missed struct {
	// SinceLast is the time since its last request. The two records may be on different clocks.
	SinceLast, Interval time.Duration
	Leases              []Claim
}

// MakeSole frees the host from its domain's turns for a while, unless another has joined it.
func (s *Shared) MakeSole(now time.Time) {
	if !s.Joined {
		s.SoleUntil = now.Add(soleTime)
	}
}

// EndSole makes the host take its domain's turns from now on.
func (s *Shared) EndSole(now time.Time, cfg Config) Missed {
	s.SoleUntil, s.Joined = time.Time{}, true
	return Missed{SinceLast: now.Sub(s.Last), Interval: s.State.Interval(cfg), Leases: s.Leases}
}

// SoleOtherThan returns the domain's sole host, or "" if that is host or there is none.
func (d *Domain) SoleOtherThan(host string) string {
	if d.Sole == host {
		return ""
	}
	return d.Sole
}

// EndSole takes in what the sole host did unseen, unless a third host has already brought it.
func (d *Domain) EndSole(now time.Time, missed Missed) {
	if d.Sole == "" {
		return
	}
	d.Left(now.Add(-missed.SinceLast), d.Sole)
	p, side := d.pair(d.Sole)
	p.LastHost, p.Intervals[side] = d.Sole, max(p.Intervals[side], missed.Interval)
	for _, lease := range missed.Leases {
		d.Leases = with(d.Leases, d.Sole+" "+lease.Name, now.Add(copiedLeaseTime))
	}
	d.Sole = ""
}
