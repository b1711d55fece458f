package pace

import (
	"cmp"
	"net/http"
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
	urlsToFallSick    = 4
	// Without a Root, a host that is back after fewer failed probes than this may only have had a run of broken URLs.
	probesToShowABan = 4
	firstProbeWait   = time.Second // doubles after each probe that fails
	longestProbeWait = time.Minute

	// After this many URLs in a row have failed, a host gets one request a second.
	failuresToCrawl = 50
	crawlInterval   = time.Second
)

// Health tells a sick host from a broken URL. A run of bad answers could be either, so the
// host then becomes suspect, and the next request is a probe: one for its [Root].
// If that fails too, the host is sick, and is held between probes until one passes.
//
// Without a Root, the host is sick once four different URLs in a row have failed, and the
// requests that wait for it are the probes.
//
// A bare 503 is a throttle as well as a bad answer. If a URL gets another after a probe has
// passed, the URL is broken, and its 503s no longer hold or slow the host.
type Health struct {
	// Bad counts the bad answers in a row, the first of which came at Since.
	Bad   int       `json:"bad,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// URLs counts the different URLs among them, and Spells such runs of bad answers.
	URLs   int `json:"urls,omitzero"`
	Spells int `json:"spells,omitzero"`
	// Covered is the number of the newest request that had left when the last bad answer
	// came. A success of any request up to it does not show that the host has recovered.
	Covered uint64 `json:"covered,omitzero"`
	// Suspect is set while a probe is due.
	Suspect bool `json:"suspect,omitzero"`

	// Sick is set from a failed probe until one passes. Probes counts those that failed, the last at Probed.
	Sick   Trouble   `json:"sick,omitzero"`
	Probes int       `json:"probes,omitzero"`
	Probed time.Time `json:"probed,omitzero"`
	// Vague is set if the last of them was an answer that broken URLs often give.
	Vague bool `json:"vague,omitzero"`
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

// Unwell reports whether the latest bad answer may have been the host's fault, and not its URL's.
func (h *Health) Unwell() bool { return h.Bad >= badAnswersToProbe || h.Sick != "" }

// Vague reports whether a bad answer says little of its host, since single URLs often give it.
func (r Reply) Vague() bool {
	return r.Trouble == Blocked || r.Trouble == Down && (r.Status == http.StatusInternalServerError || r.Status == http.StatusNotImplemented)
}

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
	if r.Pending {
		return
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
		banned := (h.Sick == Blocked || h.Sick == Challenge) && (r.CanProbe || h.Probes >= probesToShowABan)
		if banned || h.OwesHalving && r.Served {
			effect.Halved, h.OwesHalving = s.halve(cfg), false
			s.Slowed.Since = now
		}
		h.Bad, h.Since, h.Suspect, h.Sick, h.Probes, h.Probed = 0, time.Time{}, false, "", 0, time.Time{}
		h.URLs, h.Vague = 0, false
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
		h.Spells++
	}
	h.Bad, h.Covered = h.Bad+1, s.Sent
	if r.NewURL {
		h.URLs++
	}
	showsSickness := r.NewURL && h.URLs >= urlsToFallSick || r.NoConnection && h.Bad >= badAnswersToProbe ||
		r.Unavailable && r.Company && min(h.URLs, s.Streak.Count) >= 2 // each has cost a hold, so there is no time for four
	if !r.Probe && (r.CanProbe || !showsSickness) {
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
	h.Sick, h.Vague, h.Probed, h.OwesHalving = r.Trouble, r.Vague(), now, false
	wait := cfg.Own(firstProbeWait << min(h.Probes, 10))
	if h.SickFor(cfg.OutageLimit) {
		wait, effect.GaveUp = cfg.Own(longestProbeWait), effect.GaveUp || !gaveUp
	}
	h.Probes++
	if s.insideStatedWait(now) {
		return
	}
	wait = max(min(wait, h.probeWaitLimit(now, cfg)), s.Hold.Until.Sub(now))
	s.Hold = Hold{Until: now.Add(wait), Asked: wait, Reason: string(r.Trouble)}
}

// probeWaitLimit is the longest wait for the next probe. It shrinks as OutageLimit
// nears, so that the last probe comes just when the host would be given up on.
func (h *Health) probeWaitLimit(now time.Time, cfg Config) time.Duration {
	limit := cfg.Own(min(longestProbeWait, max(cfg.MaxHold, firstProbeWait)))
	if left := cmp.Or(h.Since, now).Add(cfg.OutageLimit).Sub(now); left > 0 {
		return min(limit, left)
	}
	return limit
}

// observeKnown notes a page that was served, or one that must be paid for.
func (s *State) observeKnown(now time.Time, r Reply, effect *Effect) {
	root := s.Root
	switch {
	case r.Unpaid.Folder != "":
		s.Paywall.add(now, r.Unpaid)
		if r.Unpaid.IsRoot {
			s.Known = Known{}
		}
	case r.LostRoot:
		s.Root, s.Health.Suspect = Root{}, false
	case r.Served && !r.Pending || r.Root.URL != "":
		s.Served, s.Paywall = true, Paywall{}
		if r.Root.URL != "" && (root.URL == "" || root.Private) {
			s.Root = r.Root
		}
	}
	effect.NewRoot = s.Root.URL != root.URL
}
