package pace

import "time"

const (
	// A refusal at this share of a rate that the site has sustained cannot be its limit's.
	belowProven = 0.9
	// After this long the adaptive pace takes a lone 503 for a limit again, in case one has come.
	scatterTrust = 30 * time.Minute
)

// Scatter tells 503s that come at random from those of a rate limit, so that they do not wear
// the adaptive pace down. If 10 requests a second got through between two 503s, any limit is
// at least 10. A later 503 at 5 a second therefore cannot come from a limit.
type Scatter struct {
	// Last is when the latest 503 came, and Sent how many requests had left by then.
	Last time.Time `json:"last,omitzero"`
	Sent uint64    `json:"sent,omitzero"`
	// Proven is the highest rate that got through between two 503s.
	Proven float64 `json:"proven,omitzero"`
	// Until ends the time in which 503s are taken to be random.
	Until time.Time `json:"until,omitzero"`
}

// isScattered notes a 503, and reports whether it has nothing to do with the rate.
// On finding that out, it undoes what the earlier ones did to the pace.
func (s *State) isScattered(now time.Time, cfg Config) bool {
	sc := &s.Scatter
	if s.Streak.Count > 1 { // an outage, or a limit after all
		*sc = Scatter{}
		return false
	}
	if !sc.Last.IsZero() && !now.Before(sc.Until) {
		if 1/s.Interval(cfg).Seconds() <= belowProven*sc.Proven {
			*sc, s.Slowed = Scatter{Until: now.Add(scatterTrust)}, Slowed{}
		} else if elapsed := now.Sub(sc.Last).Seconds(); elapsed > 0 {
			sc.Proven = max(sc.Proven, (float64(s.Sent-sc.Sent)-1)/elapsed)
		}
	}
	sc.Last, sc.Sent = now, s.Sent
	return now.Before(sc.Until)
}
