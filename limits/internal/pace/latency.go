package pace

import "time"

const (
	// An answer is slow if it takes this many times the usual, and long enough to matter.
	slowFactor = 4
	slowEnough = 250 * time.Millisecond

	// The usual time is a mean of about usualSamples answers, and needs at least firstSamples.
	firstSamples, usualSamples = 5, 64
	// A slow answer adds one to a score, up to mostSlow, and a quick one takes one off. Rests begin at slowToRest.
	slowToRest, mostSlow = 3, 5
)

// Latency watches how long a host takes to begin its answers. A download's length plays no part.
type Latency struct {
	usual         time.Duration
	samples, slow int32
}

// Observe notes one answer's time, and returns how long the host should now be left idle.
func (l *Latency) Observe(took time.Duration) (rest time.Duration) {
	if l.samples >= firstSamples && took >= max(slowFactor*l.usual, slowEnough) {
		if l.slow = min(l.slow+1, mostSlow); l.slow >= slowToRest {
			return took
		}
		return 0
	}
	l.slow = max(l.slow-1, 0)
	l.samples = min(l.samples+1, usualSamples)
	l.usual += (took - l.usual) / time.Duration(l.samples)
	return 0
}
