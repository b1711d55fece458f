package pace

import "time"

const (
	halvingFloor  = 1.0      // requests a second
	adaptiveFloor = 1.0 / 60 // requests a second

	// The pace rests at this share of the refused rate.
	restingShare = 0.96

	// Trying the refused rate again may cost a few refusals. To keep them rare, the pace first rests
	// for restTime and restSuccesses. A very slow host would take too long, so longestRest is enough.
	restTime      = 3 * time.Minute
	restSuccesses = 500
	longestRest   = 15 * time.Minute

	// Each rate above the refused one is kept for longer than two of the usual 10 s windows, so that a limit can show itself.
	trialTime = 30 * time.Second

	// Every step up needs at least this many successes.
	stepSuccesses = 2
)

// Slowed is the pace that refusals led to. A zero Rate means none.
type Slowed struct {
	Rate float64 `json:"rate"`
	// Refused is the last rate that worked for a while and was then refused.
	Refused float64 `json:"refused"`
	// Since is when Rate came into force, and Successes counts the requests that have passed at it.
	Since     time.Time `json:"since,omitzero"`
	Successes int       `json:"successes,omitzero"`
}

func (s *State) halve(cfg Config) (slower bool) {
	floor := halvingFloor
	if cfg.Adaptive {
		floor = adaptiveFloor
	}
	current := 1 / s.Interval(cfg).Seconds()
	s.Slowed.Successes = 0
	if current <= floor {
		return false
	}
	// Refusals in a row are an outage, which says nothing about the site's limit.
	if s.Streak.Count == 1 || s.Slowed.Refused == 0 {
		s.Slowed.Refused = current
	}
	s.Slowed.Rate = max(current/2, floor)
	return true
}

// succeeded counts a success and raises the rate when the present step has
// proved itself. At ceiling the host is no longer slowed.
func (s *Slowed) succeeded(now time.Time, ceiling float64) (raised bool) {
	if s.Rate == 0 {
		return false
	}
	s.Successes++
	next, ready := s.nextStep(now.Sub(s.Since))
	if !ready || s.Successes < stepSuccesses {
		return false
	}
	*s = Slowed{Rate: next, Refused: s.Refused, Since: now}
	if next >= ceiling*(1-1e-6) {
		*s = Slowed{}
	}
	return true
}

// nextStep returns the next higher rate, and whether the present one, at its age, has lasted long enough.
func (s *Slowed) nextStep(age time.Duration) (rate float64, ready bool) {
	resting := restingShare * s.Refused
	switch {
	case s.Rate < resting:
		// Each step closes half the gap and lasts twice as long as the one before.
		gap := 1 - s.Rate/s.Refused
		return min((s.Rate+s.Refused)/2, 2*s.Rate, resting), age.Seconds() >= 1/gap
	case s.Rate < s.Refused:
		return s.Refused, age >= longestRest || age >= restTime && s.Successes >= restSuccesses
	default:
		// Each trial that passes doubles the distance from the resting rate.
		return 2*s.Rate - resting, age >= trialTime
	}
}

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
