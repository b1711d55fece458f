package progress

import "time"

// timingSamples is about how many recent pages the time a page is a mean of.
const timingSamples = 24

// timing measures how long a host takes for a page. It leaves out holds and
// paces that no longer apply, which say nothing about the pages to come.
type timing struct {
	pace      Pace      // as last seen
	heldUntil time.Time // the end of the latest hold ever seen
	since     time.Time // when the wait for the next page began
	disturbed bool      // that wait is no fair sample
	lastPage  time.Time
	mean      time.Duration
	samples   int
}

func (m *timing) setPace(p Pace) {
	// A mean well above the old interval measured the site, and still holds.
	if p.Interval < m.pace.Interval && m.mean/2 < m.pace.Interval {
		m.mean, m.samples, m.disturbed = 0, 0, true
	}
	if p.HoldUntil.After(m.heldUntil) {
		m.heldUntil = p.HoldUntil
	}
	m.pace = p
}

func (m *timing) pageEnded(now time.Time) {
	if !m.disturbed && !m.heldUntil.After(m.since) {
		m.samples = min(m.samples+1, timingSamples)
		m.mean += (now.Sub(m.since) - m.mean) / time.Duration(m.samples)
	}
	m.disturbed, m.lastPage = false, now
}

// timeFor estimates how long the host needs for so many pages.
func (m *timing) timeFor(pages float64, now time.Time) estimate {
	hold, perPage := max(m.pace.HoldUntil.Sub(now), 0), max(m.pace.Interval, m.mean)
	return estimate{
		seconds: hold.Seconds() + pages*perPage.Seconds(),
		known:   hold > 0 || perPage > 0 || m.samples > 0,
	}
}
