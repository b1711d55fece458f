package pace

import (
	"cmp"
	"time"
)

// Trouble is what kind of bad answer a host gives. It is also the reason of the hold that follows.
type Trouble string

// The kinds of trouble.
const (
	Down      Trouble = "down" // a 5xx or a network error
	Blocked   Trouble = "blocked"
	Challenge Trouble = "challenge"
)

const (
	badAnswersToProbe = 2
	firstProbeWait    = time.Second // doubles after each probe that fails
	longestProbeWait  = time.Minute

	// After this many URLs in a row have failed, a host gets one request a second.
	failuresToCrawl = 50
	crawlInterval   = time.Second
)

// Health tells a sick host from a broken URL. A run of bad answers could be either, so the
// host then becomes suspect, and the next request is a probe: a page that it served lately.
// If that fails too, the host is sick, and is held between probes until one passes.
//
// A bare 503 is a throttle as well as a bad answer. If a URL gets another after a probe has
// passed, the URL is broken, and its 503s no longer hold or slow the host.
type Health struct {
	// Bad counts the bad answers in a row, the first of which came at Since.
	Bad   int       `json:"bad,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// Covered is the number of the newest request that had left when the last bad answer
	// came. A success of any request up to it does not show that the host has recovered.
	Covered uint64 `json:"covered,omitzero"`
	// Suspect is set while a probe is due.
	Suspect bool `json:"suspect,omitzero"`

	// Sick is set from a failed probe until one passes. Probes counts those that failed, the last at Probed.
	Sick   Trouble   `json:"sick,omitzero"`
	Probes int       `json:"probes,omitzero"`
	Probed time.Time `json:"probed,omitzero"`
	// Outages counts the times that the host fell sick.
	Outages int `json:"outages,omitzero"`

	// Failed counts the URLs in a row that ended in a bad answer.
	Failed int `json:"failed,omitzero"`
	// Broken is set when a URL proves broken, until a page is served. Broken URLs often
	// come in runs, so meanwhile any bare 503 is taken for its URL's fault.
	Broken bool `json:"broken,omitzero"`
	// HadBroken is set for good by the first broken URL. From then on a bare 503 does not halve
	// the rate, but sets OwesHalving. The next page that is served halves it, unless that 503
	// has since proved to come from a broken URL or an outage.
	HadBroken   bool `json:"had_broken,omitzero"`
	OwesHalving bool `json:"owes_halving,omitzero"`

	// RestUntil keeps a host that has slowed down idle for as long as its last answer took.
	RestUntil time.Time `json:"rest_until,omitzero"`
}

// NeedsProbe reports whether the next request should be a probe.
func (h *Health) NeedsProbe() bool { return h.Suspect || h.Sick != "" }

// SickFor reports whether probes have failed for at least limit. A limit of zero is never reached.
func (h *Health) SickFor(limit time.Duration) bool {
	return h.Sick != "" && limit > 0 && h.Probed.Sub(h.Since) >= limit
}

// isBrokenURL reports whether a bare 503 is taken for its URL's fault, and not for a throttle.
func (h *Health) isBrokenURL(r Reply) bool {
	return r.Unavailable && r.CanProbe && !r.Probe && (r.Repeated || h.Broken)
}

func (s *State) observeHealth(now time.Time, cfg Config, t Ticket, r Reply, effect *Effect) {
	h := &s.Health
	if r.Rest > 0 {
		h.RestUntil = now.Add(r.Rest)
	}
	if r.EndsURL {
		h.Failed++
		effect.Crawling = h.Failed == failuresToCrawl
	}
	if r.Blamed && r.Served { // the URL works, so its 503s were throttles after all
		h.OwesHalving = true
	}
	switch {
	case r.Trouble != "":
		s.badAnswer(now, cfg, r, effect)
	case r.Throttle || r.Inconclusive || t.Seq <= h.Covered: // no sign of recovery
	default:
		effect.Recovered = h.Sick != ""
		if h.Sick == Blocked || h.Sick == Challenge || h.OwesHalving && r.Served {
			effect.Halved, h.OwesHalving = s.halve(cfg), false
			s.Slowed.Since = now
		}
		h.Bad, h.Since, h.Suspect, h.Sick, h.Probes, h.Probed = 0, time.Time{}, false, "", 0, time.Time{}
	}
	if r.Served {
		h.Failed, h.Broken = 0, false
	}
}

// badAnswer makes the host suspect, or after a probe, sick and held until the next one.
func (s *State) badAnswer(now time.Time, cfg Config, r Reply, effect *Effect) {
	h := &s.Health
	if h.Bad == 0 {
		h.Since = now
	}
	h.Bad, h.Covered = h.Bad+1, s.Sent
	if !r.Probe {
		if r.Unavailable && r.Repeated && r.CanProbe {
			h.Broken, h.HadBroken, h.OwesHalving = true, true, false
		}
		h.Suspect = h.Suspect || r.CanProbe && (h.Bad >= badAnswersToProbe || r.Unavailable && !r.Repeated)
		return
	}
	if effect.Sick, effect.StillSick = h.Sick == "", h.Sick != ""; effect.Sick {
		h.Outages++
	}
	gaveUp := h.SickFor(cfg.OutageLimit)
	h.Sick, h.Probed, h.OwesHalving = r.Trouble, now, false
	wait := firstProbeWait << min(h.Probes, 10)
	if h.SickFor(cfg.OutageLimit) {
		wait, effect.GaveUp = longestProbeWait, effect.GaveUp || !gaveUp
	}
	h.Probes++
	wait = max(min(wait, h.probeWaitLimit(now, cfg)), s.Hold.Until.Sub(now))
	s.Hold = Hold{Until: now.Add(wait), Asked: wait, Reason: string(r.Trouble)}
}

// probeWaitLimit is the longest wait for the next probe. It shrinks as OutageLimit
// nears, so that the last probe comes just when the host would be given up on.
func (h *Health) probeWaitLimit(now time.Time, cfg Config) time.Duration {
	limit := min(longestProbeWait, max(cfg.MaxHold, firstProbeWait))
	if left := cmp.Or(h.Since, now).Add(cfg.OutageLimit).Sub(now); left > 0 {
		return min(limit, left)
	}
	return limit
}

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
